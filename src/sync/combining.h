/* Combining the fetch-and-adds that the ranks of one node make on the same remote word.
 *
 * A task counter is a word that every rank of the job adds to, and one core has to answer them all.
 * While one rank of a node has a request in flight, its neighbours queue their adds in shared
 * memory. The next of them sends the sum of the queue as one request, and gives each rank the value
 * that it would have got if the adds had arrived one after the other. */
#pragma once

#include "memory/region.h"
#include "shape/op.h"

/* Starting is collective over the world. */
void arx_combining_start(void);
void arx_combining_stop(void);

/* A blocking fetch-and-add that cannot be made by load and store. Returns the old value. */
long arx_combined_add(const struct arx_region *region, size_t offset, struct arx_rmw rmw);
