/* This file defines the public calls that start the library, stop it, or end the job. */
#include "api/entry.h"

#include "procs/messages.h"
#include "runtime/lifecycle.h"

static int thread_level_argument(int level)
{
    if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED &&
        level != MPI_THREAD_SERIALIZED && level != MPI_THREAD_MULTIPLE)
        arx_fail("mpi_level is %d, but must be one of MPI_THREAD_*", level);
    return level;
}

static int start_on_default_world(int *argc, char ***argv, int level)
{
    if (!arx_world.running)
        arx_prepare_mpi(argc, argv, level);
    arx_start(arx_default_world(), ARX_START_PLAIN);
    return 0;
}

static bool start_on_comm(MPI_Comm comm, int level, enum arx_start_kind kind)
{
    if (comm == MPI_COMM_NULL)
        return false;
    /* Start MPI, if necessary, only when `comm` is a predefined communicator. Any other
     * communicator that exists before MPI_Init comes from an MPI session. A program that uses
     * sessions does not expect MPI_Init to be called, and would never call MPI_Finalize. */
    if (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF)
        arx_prepare_mpi(NULL, NULL, level);
    return arx_start(comm, kind);
}

int PARMCI_Init(void)
{
    ARX_ENTER();
    return start_on_default_world(NULL, NULL, MPI_THREAD_SINGLE);
}

int PARMCI_Init_args(int *argc, char ***argv)
{
    ARX_ENTER();
    return start_on_default_world(argc, argv, MPI_THREAD_SINGLE);
}

int PARMCI_Init_thread(int mpi_level)
{
    ARX_ENTER();
    return start_on_default_world(NULL, NULL, thread_level_argument(mpi_level));
}

int PARMCI_Init_mpi_comm(MPI_Comm comm)
{
    ARX_ENTER();
    return start_on_comm(comm, MPI_THREAD_SINGLE, ARX_START_RETURNING);
}

int PARMCI_Init_thread_comm(int mpi_level, MPI_Comm comm)
{
    ARX_ENTER();
    if (!start_on_comm(comm, thread_level_argument(mpi_level), ARX_START_ON_COMM))
        arx_fail("comm is MPI_COMM_NULL");
    return 0;
}

int PARMCI_Initialized(void)
{
    return arx_world.running;
}

int PARMCI_Finalize(void)
{
    ARX_ENTER();
    arx_stop();
    return 0;
}

void PARMCI_Cleanup(void)
{
}

void PARMCI_Error(const char *msg, int code)
{
    ARX_ENTER();
    arx_warn("%s (code %d)", msg != NULL ? msg : "", code);
    arx_abort(code);
}

void parmci_msg_init(int *argc, char ***argv)
{
    ARX_ENTER();
    arx_set_default_world(argc, argv, MPI_COMM_NULL);
}

void parmci_msg_init_comm(MPI_Comm comm)
{
    ARX_ENTER();
    if (comm == MPI_COMM_NULL)
        arx_fail("comm is MPI_COMM_NULL");
    arx_set_default_world(NULL, NULL, comm);
}

void parmci_msg_finalize(void)
{
    ARX_ENTER();
    arx_messages_discard();
    arx_end_mpi();
}

void parmci_msg_abort(int code)
{
    ARX_ENTER();
    arx_warn("the program ends the job (code %d)", code);
    arx_abort(code);
}

ARX_DEFINE_PUBLIC_NAMES(ARX_LIFECYCLE_CALLS)
