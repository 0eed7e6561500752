#include "base/text.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

struct unit {
    const char *names; /* the unit's spellings, separated by spaces */
    double multiplier; /* the unit's size in bytes or microseconds */
};

static const char *trim_spaces(const char *text, size_t *length)
{
    for (; *length > 0 && isspace((unsigned char)*text); --*length)
        text++;
    while (*length > 0 && isspace((unsigned char)text[*length - 1]))
        --*length;
    return text;
}

char *arx_text_trim(const char *text)
{
    size_t length = strlen(text);

    text = trim_spaces(text, &length);
    /* Remove a pair of surrounding quotes. A shell would have removed them, but environment files,
     * such as Docker's, pass them on as part of the value. */
    if (length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text) {
        length -= 2;
        text = trim_spaces(text + 1, &length);
    }
    return memcpy(arx_new(length + 1, 1), text, length);
}

int arx_text_position_in_list(const char *word, const char *list)
{
    for (int position = 0; *list != '\0'; position++) {
        const size_t length = strcspn(list, " ");

        if (length == strlen(word) && strncasecmp(word, list, length) == 0)
            return position;
        list += length + (list[length] == ' ');
    }
    return -1;
}

size_t arx_text_edit_distance(const char *word, const char *other)
{
    const size_t length = strnlen(other, ARX_MAX_WORD_LENGTH);
    /* distances[i] is the edit distance between the part of `word` that has been read so far and
     * the first i characters of `other`. */
    size_t distances[ARX_MAX_WORD_LENGTH + 1];

    for (size_t i = 0; i <= length; i++)
        distances[i] = i;
    for (; *word != '\0'; word++) {
        size_t diagonal = distances[0]++;

        for (size_t i = 1; i <= length; i++) {
            const size_t substitution_cost = diagonal + (strncasecmp(word, &other[i - 1], 1) != 0);

            diagonal = distances[i];
            distances[i] = arx_min(substitution_cost, arx_min(distances[i], distances[i - 1]) + 1);
        }
    }
    return distances[length];
}

bool arx_text_parse_number(const char *text, long long *number)
{
    const size_t length = strlen(text);

    *number = strtoll(text, NULL, 10);
    return length > 0 && length <= 9 && strspn(text, DIGITS) == length;
}

bool arx_text_parse_switch(const char *text, long long *on)
{
    const size_t length = strlen(text);

    /* Treat any positive number as "on", because other implementations of ARMCI accept a numeric
     * level for some of the same variables. */
    if (length > 0 && strspn(text, DIGITS) == length) {
        *on = strspn(text, "0") < length;
        return true;
    }
    *on = arx_text_position_in_list(text, "y yes t true on enable enabled") >= 0;
    return *on || arx_text_position_in_list(text, "n no none f false off disable disabled") >= 0;
}

/* Parses one processor number into `*processor`. Returns a pointer past the number and any spaces
 * after it, or NULL if there is no valid processor number. */
static const char *read_processor(const char *text, size_t *processor)
{
    char *rest;

    text += strspn(text, " \t");
    *processor = strtoul(text, &rest, 10);
    return isdigit((unsigned char)*text) && *processor < CPU_SETSIZE ? rest + strspn(rest, " \t")
                                                                     : NULL;
}

bool arx_text_parse_processors(const char *text, cpu_set_t *set)
{
    CPU_ZERO(set);
    do {
        size_t first;

        text = read_processor(text + (*text == ',' && CPU_COUNT(set) > 0), &first);
        size_t last = first;
        if (text != NULL && *text == '-')
            text = read_processor(text + 1, &last);
        if (text == NULL || last < first)
            return false;
        for (; first <= last; first++)
            CPU_SET(first, set);
    } while (*text != '\0');
    return true;
}

void arx_text_format_processors(const cpu_set_t *set, char *text, size_t size)
{
    size_t length = 0;

    *text = '\0';
    for (size_t first = 0, last; first < CPU_SETSIZE; first = last + 1) {
        for (last = first; CPU_ISSET(last, set) && CPU_ISSET(last + 1, set);)
            last++;
        if (!CPU_ISSET(first, set))
            continue;
        if (length + sizeof ",1022-1023..." > size) {
            snprintf(text + length, size - length, "...");
            return;
        }
        length +=
            (size_t)snprintf(text + length, size - length, length > 0 ? ",%zu" : "%zu", first);
        if (last > first)
            length += (size_t)snprintf(text + length, size - length, "-%zu", last);
    }
}

/* Parses a decimal number such as 1.5, and returns a pointer past it, or NULL if there is no digit.
 * strtod is not used, because it expects a decimal comma in some locales. */
static const char *read_decimal(const char *text, double *value)
{
    bool any_digit = false;

    for (*value = 0; isdigit((unsigned char)*text); any_digit = true)
        *value = *value * 10 + (*text++ - '0');
    if (*text == '.') {
        double weight = 1;

        for (text++; isdigit((unsigned char)*text); any_digit = true) {
            weight /= 10;
            *value += weight * (*text++ - '0');
        }
    }
    return any_digit ? text : NULL;
}

static bool read_quantity(const char *text, double bare_unit, const struct unit *units,
                          long long *result)
{
    double value;
    const char *rest = read_decimal(text, &value);

    if (rest == NULL)
        return false;
    rest += strspn(rest, " \t");
    while (units->names != NULL && arx_text_position_in_list(rest, units->names) < 0)
        units++;
    if (*rest != '\0' && units->names == NULL)
        return false;
    value *= *rest == '\0' ? bare_unit : units->multiplier;
    if (value >= 0x1p60)
        return false;
    *result = (long long)(value + 0.5);
    return true;
}

bool arx_text_parse_bytes(const char *text, long long *bytes)
{
    static const struct unit units[] = {
        {"b byte bytes", 1},  {"k kb kib", 0x1p10}, {"m mb mib", 0x1p20},
        {"g gb gib", 0x1p30}, {"t tb tib", 0x1p40}, {NULL, 0},
    };

    return read_quantity(text, 1, units, bytes);
}

bool arx_text_parse_microseconds(const char *text, double bare_unit, long long *microseconds)
{
    static const struct unit units[] = {
        {"us usec microseconds", 1},        {"ms msec milliseconds", 1e3},
        {"s sec secs second seconds", 1e6}, {"m min mins minute minutes", 60e6},
        {"h hr hour hours", 3600e6},        {NULL, 0},
    };

    return read_quantity(text, bare_unit, units, microseconds);
}
