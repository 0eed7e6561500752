/* Keeping MPI going for the ranks whose operations are aimed at this one. */
#ifndef ARX_PROGRESS_H
#define ARX_PROGRESS_H

#include "procs/polling.h"

/* Whether the job uses RMA at all. */
ARX_EXTERN bool arx_progress_is_needed;
ARX_EXTERN ARX_THREAD_LOCAL unsigned arx_calls_without_mpi;

/* A rank that spins on its own memory through the library must not starve those writing to it. */
static inline void arx_progress_now_and_then(void)
{
    if (arx_progress_is_needed && ++arx_calls_without_mpi % 64 == 0)
        arx_poll();
}

void arx_progress_start(bool job_uses_rma);
void arx_progress_stop(void);
bool arx_progress_has_thread(void);

#endif
