#include "procs/mpi_calls.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

void arx_mpi_fail(int code, const char *function)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;

    if (MPI_Error_string(code, text, &length) != MPI_SUCCESS)
        arx_fail("%s failed with code %d", function, code);
    arx_fail("%s failed: %s", function, text);
}

bool arx_mpi_is_running(void)
{
    int started = 0;
    int ended = 0;

    return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&ended) == MPI_SUCCESS &&
           started && !ended;
}

void arx_mpi_init(int *argc, char ***argv, int level)
{
    int ended = 0;
    int provided;

    if (arx_mpi_is_running())
        return;
    ARX_MPI(MPI_Finalized, &ended);
    if (ended)
        arx_fail("called after MPI_Finalize");
    /* If no thread support is needed, call plain MPI_Init, so that MPI's own environment variables
     * can still choose the thread level. */
    if (level == MPI_THREAD_SINGLE)
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Init, argc, argv);
    else
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Init_thread, argc, argv, level, &provided);
}

MPI_Comm arx_mpi_private_comm_dup(MPI_Comm comm)
{
    MPI_Comm copy;

    ARX_MPI_COLLECTIVE(MPI_Comm_dup, comm, &copy);
    ARX_MPI(MPI_Comm_set_errhandler, copy, MPI_ERRORS_RETURN);
    return copy;
}

struct arx_counted_comm *arx_counted_comm_new(MPI_Comm comm)
{
    struct arx_counted_comm *counted = arx_table_new(1, sizeof *counted);

    counted->comm = comm;
    return arx_counted_comm_hold(counted);
}

struct arx_counted_comm *arx_counted_comm_hold(struct arx_counted_comm *counted)
{
    if (counted != NULL)
        counted->users++;
    return counted;
}

void arx_counted_comm_release(struct arx_counted_comm *counted)
{
    if (counted == NULL || --counted->users > 0)
        return;
    ARX_MPI(MPI_Comm_free, &counted->comm);
    arx_table_free(counted);
}

bool arx_mpi_all(bool holds, MPI_Comm comm)
{
    int all = holds;

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, comm);
    return all;
}

void arx_mpi_fail_together(MPI_Comm comm, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    int rank;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ARX_MPI(MPI_Comm_rank, comm, &rank);
    /* All ranks but rank 0 sleep first. Rank 0's abort normally ends them during the sleep, so that
     * the message is printed only once. */
    if (rank != 0)
        arx_clock_sleep(5);
    arx_fail("%s", text);
}
