/* Preloaded into every test, to make MPICH bearable on simulated nodes. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

unsigned ucp_worker_progress(void *worker);

/* MPICH never yields while it waits, so with more ranks than cores each step would last a whole
 * time slice. Yielding is not enough, since its launcher puts each rank in a scheduling group of
 * its own. */
unsigned ucp_worker_progress(void *worker)
{
    static _Thread_local unsigned (*progress)(void *);
    static _Thread_local unsigned idle;
    static _Thread_local int crowded;

    if (progress == NULL) {
        /* Open MPI loads UCX privately, where RTLD_NEXT does not look. */
        *(void **)&progress = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
        crowded = getenv("TEST_CROWDED") != NULL;
    }
    const unsigned events = progress(worker);
    idle = events > 0 ? 0 : idle + 1;
    if (crowded && idle > 0 && idle % 32 == 0)
        usleep(1);
    return events;
}

static void leave(int signal_number)
{
    static const char note[] = "simulation: MPI_Finalize hung inside MPI\n";

    (void)signal_number;
    _exit(write(STDERR_FILENO, note, sizeof note - 1) > 0 ? 0 : 1);
}

/* MPICH 4.0 can hang while closing TCP connections, with no ARMCI involved. This attribute is the
 * first to be set and so the last to be deleted: it runs when every library has finished, and can
 * hide no hang of theirs. */
static int before_mpi_closes(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    PMPI_Barrier(MPI_COMM_WORLD);
    usleep(200000);
    signal(SIGALRM, leave);
    alarm(3);
    return MPI_SUCCESS;
}

static int guard_finalize(int code)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    const char *nodes = getenv("TEST_NODES");
    int length;
    int key;

    PMPI_Get_library_version(version, &length);
    if (nodes != NULL && strcmp(nodes, "1") != 0 && strncmp(version, "MPICH", 5) == 0) {
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, before_mpi_closes, &key, NULL);
        PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        PMPI_Comm_free_keyval(&key);
    }
    return code;
}

int MPI_Init(int *argc, char ***argv)
{
    return guard_finalize(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return guard_finalize(PMPI_Init_thread(argc, argv, required, provided));
}
