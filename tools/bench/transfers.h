/* Describes a put, get or accumulate, for the fixed rows and for the sweep. */
#ifndef TRANSFERS_H
#define TRANSFERS_H

#include "elements.h"

#include <stdbool.h>

/* The most contiguous segments that a pattern may have, counting all of its calls. */
#define MAX_SEGMENTS 8192
#define MAX_DEPTH 64

enum verb { PUT, GET, ACC, VERBS };

enum form {
    CONTIGUOUS,
    STRIDED,
    SCATTERED,  /* one vector call */
    STREAM,     /* one of many blocking calls that share a fence */
    AGGREGATED, /* one call for each segment, on an aggregate handle */
    BURST,      /* `depth` blocking calls, and then one fence */
    NONBLOCKING /* `depth` non-blocking calls, then their waits, and then one fence */
};

struct pattern {
    const char *name;
    enum form form;
    int extent[4];                 /* of the patch, in elements, fastest first */
    int leading[3];                /* of the remote array */
    const struct element *element; /* doubles with scale 1, unless given */
    int local_skip, remote_skip;   /* elements before the first, to spoil the alignment */
    int depth;                     /* the calls of BURST and NONBLOCKING, on separate patches */
    bool to_self;
};

/* Checks, times and reports one transfer. Only rank 0 calls it, and no other rank takes part. */
void measure_transfer_alone(const struct pattern *pattern, enum verb verb);

#endif
