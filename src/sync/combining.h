/* This module combines the fetch-and-adds that the ranks of one node make on the same remote word.
 *
 * A task counter is a word that every rank of the job adds to, so the one core that serves it can
 * become a bottleneck. While one rank of a node has an add in flight, the other ranks of that node
 * queue their adds in shared memory. One of the waiting ranks then sends the sum of the queued adds
 * as a single request. It gives each rank the old value that the rank would have got if the adds
 * had arrived one after the other. */
#pragma once

#include "memory/region.h"
#include "shape/op.h"

/* These calls set up and tear down the module. arx_combining_start is collective over the world. */
void arx_combining_start(void);
void arx_combining_stop(void);

/* Carries out a blocking fetch-and-add on a word that the caller cannot update by loads and stores,
 * and returns the old value. The add may be combined with the adds of other ranks. */
long arx_combined_add(const struct arx_region *region, size_t offset, struct arx_rmw rmw);
