/* This module prints one line of advice if a job has fallen back to pure RMA (it has no servers)
 * and is losing time as a result. The line is printed during the run, because a job that is killed
 * at its time limit never reaches ARMCI_Finalize.
 *
 * A few ranks measure how long they wait for other nodes. A rank that has waited too long sends a
 * message to rank 0, which prints the advice once. No rank waits for these messages during the
 * run. */
#pragma once

/* Both functions are collective. No advice is printed if the user has chosen the job's mode
 * explicitly. */
void arx_slow_rma_hint_start(void);
void arx_slow_rma_hint_stop(void);
