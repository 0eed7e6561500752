/* The parts of armci-bench. They use only calls that every ARMCI has. */
#ifndef ROWS_H
#define ROWS_H

#include "harness.h"

#include <armci.h>
#include <message.h>

#define SPACE (8 * MIB)

/* SPACE bytes on each rank. Plain MPI has as many where it serves as a limit; elsewhere its window
 * is MPI_WIN_NULL. */
extern void **space;
extern MPI_Win plain_window;
extern bool mpi_makes_windows;

/* Collective. */
void allocate_space(void);
void clear_space(void);
void free_space(void);

/* Adds a packed tile of doubles, of NWChem's usual size, to a matrix in that rank's space. */
#define TILE_SIDE 24
#define MATRIX_SIDE 480
void accumulate_tile(double *tile, double *corner, int rank);

void run_transfer_rows(void);
void run_synchronisation_rows(void);
void run_sleeping_rank_rows(void);
void run_wire_rows(void);
void run_task_rows(void);
void run_allocation_rows(void);
void run_collective_rows(void);
void run_sweep_rows(void);

/* Fixed rows that the sweep includes too. */
void measure_fetch_and_add(void);
void measure_lock(void);
void measure_task_without_computing(void);

/* Collective over MPI_COMM_WORLD, before ARMCI starts; run_wire_rows reports it. */
void time_plain_mpi(void);

/* The wall time that 50 ms of computing takes, on every rank at once. */
double time_computing(void);
void run_busy_target_rows(double undisturbed);

#endif
