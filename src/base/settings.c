#include "base/settings.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MICROSECONDS_PER_SECOND 1e6

const struct arx_setting arx_setting_table[ARX_SETTING_COUNT] = {
    [ARX_VERBOSE] = {"ARMCI_VERBOSE", ARX_SWITCH, false, "off", NULL,
                     "Rank 0 prints the MPI, the nodes, the mode and the settings at start-up."},
    [ARX_PROFILE] = {"ARMCI_PROFILE", ARX_SWITCH_OR_FILE, true, "off", NULL,
                     "Rank 0 prints a profile at the end, and saves it as JSON if given a file."},
    [ARX_TIMEOUT] = {"ARMCI_TIMEOUT", ARX_SECONDS, false, "0", NULL,
                     "A rank that has waited this long says what for, and ends the job. With 0, it "
                     "waits for ever."},
    [ARX_SHM] = {"ARMCI_SHM", ARX_SWITCH, true, "on", NULL,
                 "The ranks of a node reach each other through shared memory."},
    [ARX_TOPOLOGY] = {"ARMCI_TOPOLOGY", ARX_CHOICE, true, "node", "node flat",
                      "With flat, the program is told that each rank is a node of its own."},
    [ARX_ORDERING] = {"ARMCI_ORDERING", ARX_CHOICE, false, "default", "default strict",
                      "With strict, even two accumulates to one rank arrive in order."},
    [ARX_PROGRESS_THREAD] =
        {"ARMCI_PROGRESS_THREAD", ARX_SWITCH_OR_AUTO, true, "auto", NULL,
         "Server threads answer the requests of other nodes. With off, no such threads run."},
    [ARX_PROGRESS_CPUS] = {"ARMCI_PROGRESS_CPUS", ARX_PROCESSORS, false, "auto", NULL,
                           "The processors on which server threads poll, instead of sleeping."},
    [ARX_PROGRESS_RANKS] = {"ARMCI_PROGRESS_RANKS", ARX_NUMBER_OR_OFF, true, "0", NULL,
                            "The number of MPI ranks on each node that answer the requests of "
                            "other nodes, and do not run your program."},
    [ARX_PROGRESS_USLEEP] = {"ARMCI_PROGRESS_USLEEP", ARX_MICROSECONDS_OR_AUTO, false, "auto", NULL,
                             "The longest that a server thread sleeps while it is idle."},
    [ARX_RANKS_PER_THREAD] = {"ARMCI_RANKS_PER_THREAD", ARX_POSITIVE_NUMBER, true, "16", NULL,
                              "The largest number of ranks that one server thread serves."},
    [ARX_HARDWARE_RMA] =
        {"ARMCI_HARDWARE_RMA", ARX_SWITCH_OR_AUTO, true, "auto", NULL,
         "Whether the network completes puts and gets without the target's processor."},
    [ARX_MEMGET_HEAP] = {"ARMCI_MEMGET_HEAP", ARX_SIZE, true, "1M", NULL,
                         "The size of the heap on each rank from which ARMCI_Memget draws."},
    [ARX_USE_WIN_ALLOCATE] = {"ARMCI_USE_WIN_ALLOCATE", ARX_SWITCH_OR_AUTO, true, "auto", NULL,
                              "In pure RMA, memory comes from MPI_Win_allocate if that works."},
    [ARX_STRIDED_METHOD] = {"ARMCI_STRIDED_METHOD", ARX_CHOICE, false, "auto", "auto direct iov",
                            "In pure RMA, strided transfers use MPI's derived datatypes always "
                            "(direct) or never (iov)."},
    [ARX_IOV_METHOD] = {"ARMCI_IOV_METHOD", ARX_CHOICE, false, "auto", "auto direct consrv batched",
                        "In pure RMA, vector transfers use MPI's derived datatypes always (direct) "
                        "or never (consrv, batched)."},
    [ARX_WORKAROUNDS] = {"ARMCI_WORKAROUNDS", ARX_SWITCH, true, "on", NULL,
                         "With off, the library stops guarding against MPI's wrong data. Use it "
                         "only to test an MPI."},
};

#ifndef ARX_DEFAULT_PROGRESS
#define ARX_DEFAULT_PROGRESS "auto"
#endif
/* MPI-PR is the progress-rank runtime of Global Arrays. This library also accepts its environment
 * variables. */
#define GA_PROGRESS_RANKS_VARIABLE "GA_NUM_PROGRESS_RANKS_PER_NODE"
#define GA_DISTRIBUTION_VARIABLE_PREFIX "GA_PROGRESS_RANKS_DISTRIBUTION_"

const char *arx_default_progress = ARX_DEFAULT_PROGRESS;

/* These settings choose how servers run. If the user has set none of them, and the default that was
 * chosen at configure time equals an entry's `site_default`, then that entry's setting gets
 * `value`. */
static const struct {
    enum arx_setting_id id;
    const char *site_default, *value;
} progress_settings[] = {{ARX_PROGRESS_THREAD, "thread", "on"},
                         {ARX_PROGRESS_CPUS, "spare", "spare"},
                         {ARX_PROGRESS_RANKS, "ranks", "1"}};

long long arx_settings[ARX_SETTING_COUNT];
char *arx_profile_file;

bool arx_setting_parse(const struct arx_setting *setting, const char *text, long long *value)
{
    switch (setting->kind) {
    case ARX_SWITCH:
        return arx_text_parse_switch(text, value);
    case ARX_SWITCH_OR_AUTO:
        *value = ARX_AUTO;
        return arx_text_position_in_list(text, "auto") == 0 || arx_text_parse_switch(text, value);
    case ARX_SWITCH_OR_FILE:
        if (!arx_text_parse_switch(text, value))
            *value = ARX_ON;
        return true;
    case ARX_PROCESSORS:
        *value = ARX_CPUS_LISTED;
        if (isdigit((unsigned char)*text))
            return arx_text_parse_processors(text, &(cpu_set_t){{0}});
        *value = arx_text_position_in_list(text, "off spare auto");
        return *value >= 0 || arx_text_parse_switch(text, value);
    case ARX_CHOICE:
        *value = arx_text_position_in_list(text, setting->choices);
        return *value >= 0;
    case ARX_NUMBER_OR_OFF:
        return isdigit((unsigned char)*text) ? arx_text_parse_number(text, value)
                                             : arx_text_parse_switch(text, value);
    case ARX_POSITIVE_NUMBER:
        return arx_text_parse_number(text, value) && *value > 0;
    case ARX_SIZE:
        return arx_text_parse_bytes(text, value);
    case ARX_SECONDS:
        *value = 0;
        return arx_text_position_in_list(text, "off no none false never") >= 0 ||
               arx_text_parse_microseconds(text, MICROSECONDS_PER_SECOND, value);
    case ARX_MICROSECONDS_OR_AUTO:
        *value = -1;
        return arx_text_position_in_list(text, "auto") == 0 ||
               arx_text_parse_microseconds(text, 1, value);
    }
    return false;
}

void arx_setting_describe(const struct arx_setting *setting, char *text, size_t size)
{
    static const char *const descriptions[] = {
        [ARX_SWITCH] = "on or off",
        [ARX_SWITCH_OR_AUTO] = "on, off or auto",
        [ARX_SWITCH_OR_FILE] = "on, off or a file name",
        [ARX_PROCESSORS] = "auto, spare, a list such as 63,127 or 60-63, or off",
        [ARX_CHOICE] = "one of: ",
        [ARX_NUMBER_OR_OFF] = "a number of up to 9 digits, or off",
        [ARX_POSITIVE_NUMBER] = "a number above 0",
        [ARX_SIZE] = "a size such as 4096 or 64M",
        [ARX_SECONDS] = "seconds, or a time such as 5min",
        [ARX_MICROSECONDS_OR_AUTO] = "microseconds, a time such as 2ms, or auto",
    };

    snprintf(text, size, "%s%s", descriptions[setting->kind],
             setting->choices ? setting->choices : "");
}

void arx_setting_format(const struct arx_setting *setting, long long value, char *text, size_t size)
{
    const char *words = setting->choices ? setting->choices : "off on auto";

    if (setting->kind == ARX_SECONDS) {
        snprintf(text, size, "%g", (double)value / MICROSECONDS_PER_SECOND);
    } else if (setting->kind == ARX_PROCESSORS && value == ARX_CPUS_LISTED) {
        const cpu_set_t listed = arx_settings_listed_cpus();

        arx_text_format_processors(&listed, text, size);
    } else if (setting->kind == ARX_PROCESSORS && value == ARX_CPUS_SPARE) {
        snprintf(text, size, "spare");
    } else if (value < 0) {
        snprintf(text, size, "auto");
    } else if (setting->kind > ARX_CHOICE) {
        snprintf(text, size, "%lld", value);
    } else {
        for (; value > 0; value--)
            words += strcspn(words, " ") + 1;
        snprintf(text, size, "%.*s", (int)strcspn(words, " "), words);
    }
}

const char *arx_settings_variable_or_empty(const char *name)
{
    const char *value = getenv(name);

    return value != NULL ? value : "";
}

/* Returns a trimmed copy of an environment variable's value, or an empty string if the variable is
 * not set. The caller frees the result. */
static char *copy_variable_text(const char *variable)
{
    return arx_text_trim(arx_settings_variable_or_empty(variable));
}

static bool is_set(const char *variable)
{
    char *text = copy_variable_text(variable);
    const bool has_text = *text != '\0';

    free(text);
    return has_text;
}

static bool has_armci_progress_setting(void)
{
    bool any_is_set = false;

    for (size_t i = 0; i < ARX_COUNT_OF(progress_settings); i++)
        any_is_set |= is_set(arx_setting_table[progress_settings[i].id].name);
    return any_is_set;
}

bool arx_settings_user_chose_progress(void)
{
    return has_armci_progress_setting() || is_set(GA_PROGRESS_RANKS_VARIABLE);
}

const char *arx_settings_variable_of(enum arx_setting_id id)
{
    return id == ARX_PROGRESS_RANKS && !has_armci_progress_setting() ? GA_PROGRESS_RANKS_VARIABLE
                                                                     : arx_setting_table[id].name;
}

bool arx_settings_follow_mpi_pr(void)
{
    return !has_armci_progress_setting() && is_set(GA_PROGRESS_RANKS_VARIABLE);
}

static bool is_on(const char *variable)
{
    char *text = copy_variable_text(variable);
    long long value = ARX_OFF;

    if (*text != '\0' && !arx_text_parse_switch(text, &value))
        arx_fail("%s is \"%s\", but takes on or off", variable, text);
    free(text);
    return value == ARX_ON;
}

bool arx_settings_mpi_pr_is_cyclic(void)
{
    return arx_settings_follow_mpi_pr() && is_on(GA_DISTRIBUTION_VARIABLE_PREFIX "CYCLIC") &&
           !is_on(GA_DISTRIBUTION_VARIABLE_PREFIX "PACKED");
}

/* Returns the text that the user gave for a setting, or the default text if the user gave none. The
 * caller frees the result. */
static char *copy_setting_text(enum arx_setting_id id)
{
    const char *default_text = arx_setting_table[id].default_text;

    if (is_set(arx_settings_variable_of(id)))
        return copy_variable_text(arx_settings_variable_of(id));
    for (size_t i = 0; i < ARX_COUNT_OF(progress_settings); i++)
        if (progress_settings[i].id == id && !arx_settings_user_chose_progress() &&
            strcmp(progress_settings[i].site_default, arx_default_progress) == 0)
            default_text = progress_settings[i].value;
    return arx_text_trim(default_text);
}

static void read_setting(enum arx_setting_id id)
{
    const struct arx_setting *setting = &arx_setting_table[id];
    char *text = copy_setting_text(id);
    long long as_switch;

    if (!arx_setting_parse(setting, text, &arx_settings[id])) {
        char accepted_values[96];

        arx_setting_describe(setting, accepted_values, sizeof accepted_values);
        arx_fail("%s is \"%s\", but takes %s", arx_settings_variable_of(id), text, accepted_values);
    }
    if (setting->kind == ARX_SWITCH_OR_FILE && !arx_text_parse_switch(text, &as_switch))
        arx_profile_file = text;
    else
        free(text);
}

/* Returns whether `cpus`, a value of ARMCI_PROGRESS_CPUS, assigns processors to the server threads.
 * The library assumes that a user who assigns processors wants server threads. */
static bool assigns_processors(long long cpus)
{
    return cpus == ARX_CPUS_SPARE || cpus == ARX_CPUS_LISTED;
}

void arx_settings_read(void)
{
    free(arx_profile_file);
    arx_profile_file = NULL;
    for (enum arx_setting_id id = 0; id < ARX_SETTING_COUNT; id++)
        read_setting(id);
    if (assigns_processors(arx_settings[ARX_PROGRESS_CPUS]) &&
        arx_settings[ARX_PROGRESS_THREAD] == ARX_AUTO)
        arx_settings[ARX_PROGRESS_THREAD] = ARX_ON;
}

long long arx_settings_peek(enum arx_setting_id id)
{
    char *text = copy_setting_text(id);
    long long value;
    const bool is_valid = arx_setting_parse(&arx_setting_table[id], text, &value);

    free(text);
    return is_valid ? value : 0;
}

bool arx_settings_ask_for_threads(void)
{
    const long long thread_setting = arx_settings_peek(ARX_PROGRESS_THREAD);

    return arx_settings_peek(ARX_PROGRESS_RANKS) == 0 &&
           (thread_setting == ARX_ON || (thread_setting == ARX_AUTO &&
                                         assigns_processors(arx_settings_peek(ARX_PROGRESS_CPUS))));
}

bool arx_settings_allow_default_threads(void)
{
    return arx_settings_peek(ARX_PROGRESS_RANKS) == 0 &&
           arx_settings_peek(ARX_PROGRESS_THREAD) == ARX_AUTO &&
           (arx_settings_user_chose_progress() || strcmp(arx_default_progress, "none") != 0);
}

cpu_set_t arx_settings_listed_cpus(void)
{
    char *text = copy_setting_text(ARX_PROGRESS_CPUS);
    cpu_set_t listed;

    arx_text_parse_processors(text, &listed);
    free(text);
    return listed;
}

static bool is_used_variable(const char *name)
{
    bool found =
        strcmp(name, arx_settings_variable_of(ARX_PROGRESS_RANKS)) == 0 ||
        (arx_settings_follow_mpi_pr() &&
         arx_text_position_in_list(name, GA_DISTRIBUTION_VARIABLE_PREFIX
                                   "CYCLIC " GA_DISTRIBUTION_VARIABLE_PREFIX "PACKED") >= 0);

    for (int id = 0; id < ARX_SETTING_COUNT; id++)
        found |= strcmp(name, arx_setting_table[id].name) == 0;
    return found;
}

static bool is_for_another_armci(const char *name)
{
    static const char *const prefixes[] = {"ARMCI_", "COMEX_", "GA_PROGRESS_",
                                           GA_PROGRESS_RANKS_VARIABLE};
    bool found = false;

    for (size_t i = 0; i < ARX_COUNT_OF(prefixes); i++)
        found |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    return found;
}

/* Returns the name of the setting that is most similar to `name`, or NULL if every setting's name
 * is more than two inserted, deleted or replaced characters away from `name`. */
static const char *setting_meant_by(const char *name)
{
    const char *nearest = NULL;
    size_t fewest_errors = 3;

    for (int id = 0; id < ARX_SETTING_COUNT; id++) {
        const size_t errors = arx_text_edit_distance(name, arx_setting_table[id].name);

        if (errors < fewest_errors) {
            nearest = arx_setting_table[id].name;
            fewest_errors = errors;
        }
    }
    return nearest;
}

void arx_settings_warn_of_ignored_variables(void)
{
    for (char **entry = environ; *entry != NULL; entry++) {
        char name[ARX_MAX_WORD_LENGTH + 1];

        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (is_used_variable(name))
            continue;
        if (setting_meant_by(name) != NULL)
            arx_warn("%s is no setting, and is ignored; did you mean %s?", name,
                     setting_meant_by(name));
        else if (is_for_another_armci(name))
            arx_warn("%s is ignored; doc/migration.md says why", name);
    }
}

const char *arx_settings_job_name(void)
{
    return arx_settings_variable_or_empty("PMIX_NAMESPACE");
}
