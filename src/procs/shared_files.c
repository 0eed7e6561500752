#include "procs/shared_files.h"

#include "procs/mpi_calls.h"
#include "procs/quirks.h"

#include <limits.h>

/* These control variables of Open MPI name the folders for the files behind shared windows. The
 * library reads them through MPI_T and not from the environment, because they may also be set in
 * Open MPI's parameter files. */
static const char *const folder_variables[ARX_SHARED_FILE_FOLDERS] = {"osc_sm_backing_directory",
                                                                      "osc_rdma_backing_directory"};

static char folders[ARX_SHARED_FILE_FOLDERS][PATH_MAX];

/* Reads the MPI_T control variable `name` into `text`. If this MPI has no such variable, `text` is
 * left unchanged. */
static void read_variable(const char *name, char *text, int size)
{
#if MPI_VERSION > 3 || MPI_SUBVERSION > 0
    MPI_T_cvar_handle handle;
    int index;
    int length;

    if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) != MPI_SUCCESS)
        return;
    if (length <= size)
        MPI_T_cvar_read(handle, text);
    MPI_T_cvar_handle_free(&handle);
#else
    (void)name, (void)text, (void)size;
#endif
}

static void read_folders(void)
{
    int level;
    int provided;

    /* Ask for the thread level that MPI has already, because Open MPI 4 applies the level of the
     * tool interface (MPI_T) to all of MPI. */
    ARX_MPI(MPI_Query_thread, &level);
    if (MPI_T_init_thread(level, &provided) != MPI_SUCCESS)
        return;
    for (int i = 0; i < ARX_SHARED_FILE_FOLDERS; i++)
        read_variable(folder_variables[i], folders[i], sizeof folders[i]);
    MPI_T_finalize();
}

const char *arx_shared_file_folder(int index)
{
    static bool are_known;

    if (!are_known && arx_quirks.mpi_t_reports_window_folders)
        read_folders();
    are_known = true;
    return folders[index][0] != '\0' ? folders[index] : "/dev/shm";
}
