/* This module parses values that a user has typed. It accepts any letter case, spaces and units.
 * The results do not depend on the program's locale. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

/* Returns a copy of `text` without surrounding spaces or quotes. The caller frees the copy. */
char *arx_text_trim(const char *text);

/* Returns the position of `word` in the space-separated `list`, counting from 0 and ignoring case.
 * Returns -1 if the word is not in the list. */
int arx_text_position_in_list(const char *word, const char *list);

/* arx_text_edit_distance returns the edit distance between two words: the number of characters that
 * must be inserted, deleted or replaced to turn `word` into `other`. It ignores case, and considers
 * only the first ARX_MAX_WORD_LENGTH characters of `other`. */
#define ARX_MAX_WORD_LENGTH 63
size_t arx_text_edit_distance(const char *word, const char *other);

/* Each of the next four functions parses `text`, which must already be trimmed, and stores the
 * value through its second argument. It returns false if the text is not valid. */
bool arx_text_parse_switch(const char *text, long long *on);
bool arx_text_parse_number(const char *text, long long *number); /* accepts at most 9 digits */
bool arx_text_parse_bytes(const char *text, long long *bytes);
bool arx_text_parse_processors(const char *text, cpu_set_t *set); /* accepts a list like 3,60-63 */

/* Writes a set of processors into `text` as a list such as 3,60-63. If the list does not fit, it is
 * cut short and ends with "...". */
void arx_text_format_processors(const cpu_set_t *set, char *text, size_t size);

/* Parses a time such as "5min" into microseconds, and returns false if the text is not valid. A
 * number without a unit is multiplied by `bare_unit`, which is the default unit in microseconds. */
bool arx_text_parse_microseconds(const char *text, double bare_unit, long long *microseconds);
