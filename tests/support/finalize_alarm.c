/* Preloaded into every test. MPICH on UCX, before 4.2, can hang while it closes its connections
 * (see src/procs/finalize.c). An alarm that spans just that step ends such a run, and says so. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

void *ucp_disconnect_nb(void *endpoint);
void ucp_cleanup(void *context);

static void *ucx_function(const char *name)
{
    return dlsym(dlopen("libucp.so.0", RTLD_LAZY), name);
}

static int mpi_may_hang(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    PMPI_Get_library_version(text, &length);
    const char *release = text + strcspn(text, "0123456789");
    return strncmp(text, "MPICH", 5) == 0 && strverscmp(release, "4.2") < 0;
}

static void leave(int signal_number)
{
    static const char note[] = "simulation: MPI_Finalize hung inside MPI\n";

    (void)signal_number;
    _exit(write(STDERR_FILENO, note, sizeof note - 1) > 0 ? 1 : 2);
}

void *ucp_disconnect_nb(void *endpoint)
{
    void *(*real)(void *);

    if (mpi_may_hang()) {
        signal(SIGALRM, leave);
        alarm(PATIENCE_SECONDS);
    }
    *(void **)&real = ucx_function("ucp_disconnect_nb");
    return real(endpoint);
}

void ucp_cleanup(void *context)
{
    void (*real)(void *);

    alarm(0);
    *(void **)&real = ucx_function("ucp_cleanup");
    real(context);
}
