/* Stands in for MPI's communicators, so that one process is rank 0 of a world of any size. The
 * other ranks are taken to do what it does. */
#pragma once

#include <stddef.h>

#define SIMULATED_NODE_SIZE 128

/* What the members ask for: the same, a little less, or every other one nothing. */
extern enum simulated_sizes { SIZES_EVEN, SIZES_UNEVEN, SIZES_LOPSIDED } simulated_sizes;

/* What each rank has contributed to all-gathers. */
extern size_t simulated_gather_bytes;

/* From here on, MPI_COMM_WORLD has this many ranks. */
void simulation_start(int size);

/* What a member asks for, and where its part lies, given rank 0's. */
size_t simulated_size(size_t own, int member);
size_t simulated_address(size_t own, int member);
