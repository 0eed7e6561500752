/* The parts of armci-bench. They use only calls that every ARMCI has. */
#ifndef ROWS_H
#define ROWS_H

#include "harness.h"

#include <armci.h>
#include <message.h>

#define SPACE (8 * MIB)

/* SPACE bytes on each rank, from ARMCI and, where the target is on another node, from plain MPI. */
extern void **space;
extern MPI_Win plain_window;

void run_transfer_rows(void);
void run_synchronisation_rows(void);
void run_allocation_rows(void);

/* The wall time that 50 ms of computing takes, on every rank at once. */
double time_computing(void);
void run_busy_target_rows(double undisturbed);

#endif
