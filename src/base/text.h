/* Reading values as people type them, in any letter case and with spaces or units. The results do
 * not depend on the program's locale. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

/* A copy of `text` without its surrounding spaces or quotes, for the caller to free. */
char *arx_text_trim(const char *text);

/* The position of `word` in the space-separated `list`, or -1. */
int arx_text_position(const char *word, const char *list);

/* How many letters must be added, dropped or changed to turn one word into the other, ignoring
 * case. Only the first ARX_LONGEST_WORD letters of `other` count. */
#define ARX_LONGEST_WORD 63
size_t arx_text_distance(const char *word, const char *other);

/* Each of these parses trimmed text, and returns false if it is not a value of that kind. */
bool arx_text_switch(const char *text, long long *on);
bool arx_text_number(const char *text, long long *number); /* of at most 9 digits */
bool arx_text_bytes(const char *text, long long *bytes);
bool arx_text_processors(const char *text, cpu_set_t *set); /* such as 3,60-63 */

/* Writes a set of processors in that form. A list that does not fit ends with "...". */
void arx_text_list_processors(const cpu_set_t *set, char *text, size_t size);

/* Parses a time such as 5min. A number with no unit is a multiple of `bare_unit` microseconds. */
bool arx_text_microseconds(const char *text, double bare_unit, long long *microseconds);
