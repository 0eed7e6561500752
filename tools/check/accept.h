/* armci-check --accept: starts armci-check and armci-bench in each mode through the site's
 * launcher, recommends a mode, and writes one report. This process never starts MPI itself. */
#ifndef ACCEPT_H
#define ACCEPT_H

#include <stdbool.h>
#include <stdio.h>

struct acceptance {
    /* A shell command, in which {per-node} and {total} stand for numbers of ranks. */
    const char *launcher;
    const char *report_path;
    int ranks_per_node; /* not counting a hidden rank */
    double limit;       /* the seconds that one run may take */
    bool quick;
};

/* == accept.c == */

/* Returns whether every mode was right and the report was saved. */
bool accept_cluster(const struct acceptance *options, FILE *report);

/* == launch.c == */

struct run {
    char *output; /* both streams together; the caller frees it */
    int status;   /* as a shell gives it */
    bool timed_out;
};

/* Removes the variables that would choose a mode for the runs. */
void prepare_environment(void);

/* Runs a tool that is installed beside this one, on two nodes and under the time limit, and copies
 * its command and output to the report. The shell splits `settings` and `tool` into words. */
struct run launch(const struct acceptance *options, int ranks_per_node, const char *settings,
                  const char *tool, FILE *report);

#endif
