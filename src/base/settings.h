/* The library's environment variables: one table says what each takes, and gives its default.
 *
 * Values are read as people type them, and one that makes no sense ends the job with a message that
 * says what the variable takes. Nothing else in the library reads the environment. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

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

/* The values of switches. The value of a choice is its position in the setting's list. */
enum { ARX_OFF, ARX_ON, ARX_AUTO };
enum { ARX_CPUS_SPARE = ARX_ON, ARX_CPUS_LISTED = ARX_AUTO + 1 };
enum { ARX_TOPOLOGY_NODE, ARX_TOPOLOGY_FLAT };
enum { ARX_ORDERING_DEFAULT, ARX_ORDERING_STRICT };
enum { ARX_METHOD_AUTO, ARX_METHOD_DIRECT, ARX_METHOD_PLAIN /* and above: no derived datatypes */ };

enum arx_setting_kind {
    ARX_SWITCH,
    ARX_SWITCH_OR_AUTO,
    ARX_SWITCH_OR_FILE,
    ARX_PROCESSORS,
    ARX_CHOICE, /* the kinds below hold numbers */
    ARX_NUMBER_OR_OFF,
    ARX_POSITIVE_NUMBER,
    ARX_SIZE,
    ARX_SECONDS,              /* held in microseconds */
    ARX_MICROSECONDS_OR_AUTO, /* auto is held as a negative number */
};

struct arx_setting {
    const char *name;
    enum arx_setting_kind kind;
    bool collective;     /* rank 0's value holds for the whole job */
    const char *preset;  /* the default, as a user would type it */
    const char *choices; /* for ARX_CHOICE, separated by spaces */
    const char *effect;  /* the text in the manual's table */
};

ARX_EXTERN const struct arx_setting arx_setting_table[ARX_SETTING_COUNT];
ARX_EXTERN long long arx_settings[ARX_SETTING_COUNT];

/* The file that ARMCI_PROFILE names, or NULL. */
ARX_EXTERN char *arx_profile_file;

/* The site's choice of servers, from configure's --with-default-progress. It holds unless the user
 * has set one of the progress variables, ours or MPI-PR's. */
ARX_EXTERN const char *arx_default_progress;
bool arx_settings_user_chose_progress(void);

/* Whether the user or the site has asked for server threads. This works before
 * arx_settings_read. */
bool arx_settings_ask_for_threads(void);
/* Whether the job may have server threads although nobody has asked for them. This works before
 * arx_settings_read. */
bool arx_settings_allow_default_threads(void);

/* Whether the hidden ranks were asked for through the variable of MPI-PR, the progress-rank runtime
 * of Global Arrays, instead of through ours. */
bool arx_settings_follow_mpi_pr(void);
/* Whether MPI-PR would assign a node's ranks to its servers round-robin, instead of in consecutive
 * blocks. */
bool arx_settings_mpi_pr_is_cyclic(void);

/* The variable that a setting is read from: its own, or MPI-PR's in its place. */
const char *arx_settings_variable_of(enum arx_setting_id id);

/* Reads every setting into arx_settings. */
void arx_settings_read(void);

/* Reads one setting, for use before main. A value that makes no sense gives 0. */
long long arx_settings_peek(enum arx_setting_id id);

/* The processors that ARMCI_PROGRESS_CPUS lists; empty if its value is not a list. */
cpu_set_t arx_settings_listed_cpus(void);

/* Warns of each variable that looks like a misspelt setting, or is meant for another ARMCI. */
void arx_settings_warn_of_ignored(void);

/* What a PMIx launcher calls this job, or "". */
const char *arx_settings_job_name(void);

/* The value of a variable of MPI, the launcher or the scheduler, or "" if it is not set. */
const char *arx_settings_foreign(const char *name);

/* Returns false if the trimmed `text` is not a value of the setting. */
bool arx_setting_parse(const struct arx_setting *setting, const char *text, long long *value);

/* Writes into `text`, for people to read, which values a setting accepts. */
void arx_setting_describe(const struct arx_setting *setting, char *text, size_t size);
/* Writes one value of a setting into `text`, for people to read. */
void arx_setting_format(const struct arx_setting *setting, long long value, char *text,
                        size_t size);
