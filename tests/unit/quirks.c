/* Choosing rows of the MPI table by version string. */
#include "procs/quirks.h"
#include "expect.h"

#include <string.h>

int main(void)
{
    struct arx_quirks mpi = arx_quirks_of("MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx\n", 400);
    EXPECT(strcmp(mpi.library, "MPICH Version: 4.0.2") == 0);
    EXPECT(mpi.local_flush_unreliable_after_put && mpi.sends_at_once &&
           !mpi.can_query_allocated_window);
    EXPECT(mpi.has_two_rma_routes && !mpi.concurrent_windows_collide && mpi.finalize_hangs);
    EXPECT(!mpi.flush_misses_puts);
    EXPECT(!arx_quirks_of("MPICH Version: 4.2.0\nMPICH Device: ch4:ucx", 401).finalize_hangs);
    EXPECT(!arx_quirks_of("MPICH Version: 4.0.2\nMPICH Device: ch4:ofi", 400).finalize_hangs);

    mpi = arx_quirks_of("MPICH Version:      5.0.1\nMPICH Device: ch4:ucx ofi\n", 500);
    EXPECT(mpi.flush_misses_puts && mpi.max_piece_bytes == 32 * KIB);
    EXPECT(mpi.can_query_allocated_window && mpi.max_blocks == 256 &&
           mpi.message_queue_component == NULL);
    EXPECT(mpi.any_source_receives_miss_messages);
    EXPECT(!arx_quirks_of("MPICH Version: 4.2.3\nMPICH Device: ch4:ucx", 401)
                .any_source_receives_miss_messages);

    EXPECT(!arx_quirks_of("MPICH Version: 4.2.0\nMPICH Device: ch3:nemesis", 401).sends_at_once);

    mpi = arx_quirks_of("Open MPI v4.0.7, package: Open MPI", 301);
    EXPECT(strcmp(mpi.library, "Open MPI v4.0.7") == 0 && !mpi.derived_type_accumulates_work);

    mpi = arx_quirks_of("Open MPI v4.1.4, package: Debian OpenMPI", 301);
    EXPECT(mpi.derived_type_accumulates_work && !mpi.local_flush_unreliable_after_put &&
           !mpi.prefers_rget);
    EXPECT(!mpi.has_two_rma_routes && mpi.concurrent_windows_collide);
    EXPECT(mpi.reads_debian_parameters);
    EXPECT(!arx_quirks_of("Open MPI v4.1.6, package: Open MPI", 301).reads_debian_parameters);
    EXPECT(strcmp(mpi.message_queue_component, "pt2pt") == 0 &&
           strstr(mpi.window_failure_advice, "pt2pt") != NULL);

    mpi = arx_quirks_of("Open MPI v5.0.11, package: Open MPI", 301);
    EXPECT(mpi.message_queue_component == NULL &&
           strstr(mpi.window_failure_advice, "pt2pt") == NULL);
    EXPECT(!mpi.concurrent_windows_collide && mpi.mpi_t_reports_window_folders);

    EXPECT(!mpi.win_allocate_crashes && mpi.window_attempt_prints_errors && !mpi.mixes_atomics);
    EXPECT(arx_quirks_of("Open MPI v6.1.0a1, package: Open MPI", 401).win_allocate_crashes);
    EXPECT(arx_quirks_of("MPICH Version: 4.1.2\nMPICH Device: ch4:ofi", 400).mixes_atomics);

    static const char *const like_ch4[] = {
        "Intel(R) MPI Library 2021.17 for Linux* OS\n",
        "MVAPICH Version:        4.1\nMVAPICH Device:         ch4:ucx ofi\n",
        "MPI VERSION    : CRAY MPICH version 8.1.28.15 (ANL base 3.4a2)\n"};
    for (int i = 0; i < COUNT_OF(like_ch4); i++) {
        mpi = arx_quirks_of(like_ch4[i], 301);
        EXPECT(mpi.sends_at_once && mpi.flush_misses_puts && mpi.max_piece_bytes == 32 * KIB);
        EXPECT(!mpi.mpi_t_reports_window_folders && mpi.notices_madvise);
    }
    static const char *const like_old_open_mpi[] = {
        "FUJITSU MPI Library 4.0.0 (4.0.1fj4.0.0)",
        "Open MPI v10.3.1.03rtm0, package: IBM Spectrum MPI"};
    for (int i = 0; i < COUNT_OF(like_old_open_mpi); i++) {
        mpi = arx_quirks_of(like_old_open_mpi[i], 301);
        EXPECT(mpi.concurrent_windows_collide && !mpi.derived_type_accumulates_work &&
               mpi.message_queue_component != NULL);
        EXPECT(!mpi.win_allocate_crashes);
    }

    EXPECT(!arx_quirks_of("MVAPICH2 Version      :\t2.3.7\nMVAPICH2 Device:\tch3:mrail", 301)
                .notices_madvise);

    /* A stranger gets the cautious choices. */
    mpi = arx_quirks_of("Some MPI", 300);
    EXPECT(mpi.local_flush_unreliable_after_put && !mpi.sends_at_once && mpi.max_blocks == 256);
    EXPECT(mpi.flush_misses_puts && mpi.concurrent_windows_collide &&
           mpi.message_queue_component != NULL);
    return report_success(expectations_met);
}
