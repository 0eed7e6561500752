/* This module reads the library's settings from environment variables. One table gives the accepted
 * values and the default of each setting.
 *
 * A value may be written in any letter case, and with spaces or units. An invalid value ends the
 * job with a message that says which values the variable accepts. Other modules read the
 * environment only through this module. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

/* Each id stands for the environment variable of the same name, with ARMCI_ in place of ARX_. */
enum arx_setting_id {
    ARX_VERBOSE,
    ARX_PROFILE,
    ARX_TIMEOUT,
    ARX_SHM,
    ARX_TOPOLOGY,
    ARX_ORDERING,
    ARX_PROGRESS_THREAD,
    ARX_PROGRESS_CPUS,
    ARX_PROGRESS_RANKS,
    ARX_PROGRESS_USLEEP,
    ARX_RANKS_PER_THREAD,
    ARX_HARDWARE_RMA,
    ARX_MEMGET_HEAP,
    ARX_USE_WIN_ALLOCATE,
    ARX_STRIDED_METHOD,
    ARX_IOV_METHOD,
    ARX_WORKAROUNDS,
    ARX_SETTING_COUNT
};

/* The following constants are values in arx_settings. A switch is ARX_OFF, ARX_ON or ARX_AUTO. The
 * value of a setting of kind ARX_CHOICE is the position of the chosen word in the setting's
 * `choices`. */
enum { ARX_OFF, ARX_ON, ARX_AUTO };
enum { ARX_CPUS_SPARE = ARX_ON, ARX_CPUS_LISTED = ARX_AUTO + 1 };
enum { ARX_TOPOLOGY_NODE, ARX_TOPOLOGY_FLAT };
enum { ARX_ORDERING_DEFAULT, ARX_ORDERING_STRICT };
/* ARX_METHOD_PLAIN and all higher values mean that MPI's derived datatypes are not used. */
enum { ARX_METHOD_AUTO, ARX_METHOD_DIRECT, ARX_METHOD_PLAIN };

enum arx_setting_kind {
    ARX_SWITCH, /* on or off */
    ARX_SWITCH_OR_AUTO,
    ARX_SWITCH_OR_FILE,
    ARX_PROCESSORS, /* a list of processors, or off, spare or auto */
    ARX_CHOICE,     /* all kinds after this one have numeric values */
    ARX_NUMBER_OR_OFF,
    ARX_POSITIVE_NUMBER,
    ARX_SIZE,                 /* the value is stored in bytes */
    ARX_SECONDS,              /* the value is stored in microseconds */
    ARX_MICROSECONDS_OR_AUTO, /* "auto" is stored as a negative number */
};

struct arx_setting {
    const char *name;
    enum arx_setting_kind kind;
    bool collective;          /* if true, every rank uses rank 0's value */
    const char *default_text; /* the default, as a user would type it */
    const char *choices;      /* the words that ARX_CHOICE accepts, separated by spaces */
    const char *effect;       /* the description of the setting in the manual */
};

ARX_EXTERN const struct arx_setting arx_setting_table[ARX_SETTING_COUNT];
ARX_EXTERN long long arx_settings[ARX_SETTING_COUNT];

/* This is the file name given in ARMCI_PROFILE, or NULL if the variable names no file. */
ARX_EXTERN char *arx_profile_file;

/* arx_default_progress is the default way to run servers, as chosen with configure's option
 * --with-default-progress. The default applies unless arx_settings_user_chose_progress returns
 * true, which means that the user has set ARMCI_PROGRESS_THREAD, ARMCI_PROGRESS_CPUS,
 * ARMCI_PROGRESS_RANKS or GA_NUM_PROGRESS_RANKS_PER_NODE. */
ARX_EXTERN const char *arx_default_progress;
bool arx_settings_user_chose_progress(void);

/* Returns whether the user's settings, or the default chosen at configure time, ask for server
 * threads. This function may be called before arx_settings_read. */
bool arx_settings_ask_for_threads(void);
/* Returns whether the settings leave the library free to start server threads on its own, without
 * being asked. This function may be called before arx_settings_read. */
bool arx_settings_allow_default_threads(void);

/* Returns whether the number of server ranks comes from GA_NUM_PROGRESS_RANKS_PER_NODE instead of
 * from ARMCI_PROGRESS_RANKS. The GA_ variable belongs to MPI-PR, the progress-rank runtime of
 * Global Arrays. */
bool arx_settings_follow_mpi_pr(void);
/* Returns whether the environment variables of MPI-PR (the progress-rank runtime of Global Arrays)
 * ask for a node's ranks to be assigned to servers round-robin, instead of in consecutive
 * blocks. */
bool arx_settings_mpi_pr_is_cyclic(void);

/* Returns the name of the environment variable that a setting is read from. This is the setting's
 * own name, except that ARX_PROGRESS_RANKS is read from GA_NUM_PROGRESS_RANKS_PER_NODE if none of
 * ARMCI_PROGRESS_THREAD, _CPUS and _RANKS is set. */
const char *arx_settings_variable_of(enum arx_setting_id id);

/* Reads every setting into arx_settings. */
void arx_settings_read(void);

/* Reads one setting straight from the environment and returns its value, or 0 if the value is
 * invalid. Code that runs before arx_settings_read, such as before main, uses this function. */
long long arx_settings_peek(enum arx_setting_id id);

/* Returns the processors that ARMCI_PROGRESS_CPUS lists. The set is empty if the variable's value
 * is not a list. */
cpu_set_t arx_settings_listed_cpus(void);

/* Prints a warning for each environment variable that looks like a misspelt setting, or that is
 * meant for another implementation of ARMCI. */
void arx_settings_warn_of_ignored_variables(void);

/* Returns the name that a PMIx launcher has given to this job, or "" if there is no such name. */
const char *arx_settings_job_name(void);

/* Returns the value of an environment variable that belongs to MPI, the launcher or the scheduler.
 * Returns "" if the variable is not set. */
const char *arx_settings_variable_or_empty(const char *name);

/* Parses `text`, which must already be trimmed, into `*value`. Returns false if the setting does
 * not accept the text. */
bool arx_setting_parse(const struct arx_setting *setting, const char *text, long long *value);

/* Writes a human-readable description of the values that a setting accepts into `text`. */
void arx_setting_describe(const struct arx_setting *setting, char *text, size_t size);
/* Writes `value` into `text` in human-readable form, such as "on" or "auto". */
void arx_setting_format(const struct arx_setting *setting, long long value, char *text,
                        size_t size);
