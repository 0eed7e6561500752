/* This file decides when the profile is reported. The summary table is printed when the library
 * stops. The profile's file is written then too, and also from time to time during the run, at
 * barriers of the world group, so that a job that is killed still leaves a profile.
 *
 * Saving is collective, so all ranks must agree on the barrier at which to save. Only rank 0
 * watches the clock. When a save is due, rank 0 sets a flag in every rank's memory before it enters
 * the barrier, and each rank reads its own flag after the barrier. Barriers without a save
 * therefore need no extra messages. Two flags are used in turn, because rank 0 may set the flags
 * for the next barrier before a slow rank has read its flag for the current barrier. */
#include "runtime/profiling.h"

#include "base/settings.h"
#include "malloc/malloc.h"
#include "profile/file.h"
#include "profile/summary.h"
#include "runtime/mode.h"
#include "sync/barrier.h"
#include "transfer/atomics.h"
#include "transfer/fence.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#define FIRST_SAVE_SECONDS 1.0 /* the first save is due this long after start-up */

/* After the profile has been saved, the next save waits until the run time has grown by half, and
 * for at least 50 times as long as the last save took. Saving therefore takes about 2% of the run
 * at most. */
#define PAUSE_PER_SECOND_RUN 0.5
#define PAUSE_PER_SECOND_WRITING 50

static struct {
    struct arx_profile_output output;
    /* Two longs on each rank, which say that a save is due. */
    const struct arx_allocation *flags;
    size_t flag_index; /* which of the two flags the next barrier uses, 0 or 1 */
    double next_save;  /* when the next save is due, in seconds since start-up */
    bool has_warned;
} reporter;

void arx_profile_start(void)
{
    if (!arx_settings[ARX_PROFILE])
        return;
    reporter = (__typeof__(reporter)){.next_save = FIRST_SAVE_SECONDS};
    /* Check now that the profile's file can be written, so that the user does not lose the profile
     * of a long run to a mistyped file name. */
    if (arx_world.rank == 0 && arx_profile_file != NULL)
        reporter.output = arx_profile_output_find(arx_profile_file);
    reporter.flags = arx_memory_allocate_internal_or_fail(2 * sizeof(long), "the profile");
    arx_waits_recorded = true;
    arx_profile_take_baseline(arx_router_server_load());
    arx_profile_counting_start();
}

/* Writes the profile's file. On rank 0, the function returns errno if the file could not be
 * written. In all other cases it returns 0. This call is collective. */
static int write_profile_file(const struct arx_profile_summary *summary,
                              const struct arx_traffic *traffic)
{
    FILE *file = reporter.output.path != NULL ? arx_profile_output_open(&reporter.output) : NULL;
    int error = file == NULL && reporter.output.path != NULL ? errno : 0;
    int is_open = file != NULL;

    ARX_MPI_COLLECTIVE(MPI_Bcast, &is_open, 1, MPI_INT, 0, arx_world.comm);
    if (is_open)
        arx_profile_write_json(file, summary, traffic);
    if (file != NULL && !arx_profile_output_close(&reporter.output, file))
        error = errno;
    return error;
}

/* Saves the profile. A failure causes only a warning, because the program's results matter more
 * than its profile. The profile normally goes to a temporary file, which is then renamed. If the
 * rename fails for the final profile, the profile is written again, directly to its file. This call
 * is collective. */
static void save_or_warn(const struct arx_profile_summary *summary,
                         const struct arx_traffic *traffic)
{
    const bool was_replaceable = reporter.output.is_replaceable;
    int error = write_profile_file(summary, traffic);
    int needs_writing_in_place = was_replaceable && !reporter.output.is_replaceable;

    if (summary->is_final) {
        ARX_MPI_COLLECTIVE(MPI_Bcast, &needs_writing_in_place, 1, MPI_INT, 0, arx_world.comm);
        error = needs_writing_in_place ? write_profile_file(summary, traffic) : error;
    }
    if (error != 0 && (summary->is_final || !reporter.has_warned)) {
        arx_warn("cannot save the profile%s in \"%s\": %s", summary->is_final ? "" : " so far",
                 reporter.output.path, strerror(error));
        reporter.has_warned = true;
    }
}

static void report_profile(bool is_final)
{
    struct arx_profile_record mine;
    struct arx_profile_summary summary = {.is_final = is_final,
                                          .mode = arx_mode(),
                                          .mode_description = arx_mode_description(),
                                          .window_kind = arx_window_kind_name(arx_arenas.kind)};
    /* Switch to the C locale while writing, because JSON needs decimal points whatever the
     * application's locale is. */
    locale_t c_locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    locale_t previous_locale = uselocale(c_locale);

    arx_profile_copy_record(&mine);
    struct arx_rank_report caller =
        arx_profile_describe_caller(&mine.totals, arx_mode_own_server());

    caller.load = arx_router_server_load();
    /* Wait until every rank has received the load figures that it has just requested from its
     * server. At the end of the run the server threads have stopped, so the ranks that hosted them
     * answer those requests while they wait in this barrier. */
    arx_barrier(arx_world.group);
    arx_profile_gather(&mine, caller, &summary);
    if (is_final && arx_world.rank == 0)
        arx_profile_print_table(&summary);
    save_or_warn(&summary, mine.traffic);
    arx_profile_summary_free(&summary);
    free(mine.traffic);
    uselocale(previous_locale);
    freelocale(c_locale);
}

void arx_profile_stop(void)
{
    if (!arx_profile_is_on)
        return;
    report_profile(true);
    arx_profile_counting_stop();
    free(reporter.output.path);
}

static void set_save_flags_if_due(void)
{
    if (!reporter.output.is_replaceable || arx_profile_elapsed() < reporter.next_save)
        return;
    for (int rank = 0; rank < arx_world.size; rank++) {
        const struct arx_region region = arx_region_of(reporter.flags, rank);

        arx_atomic_add(&region, reporter.flag_index * sizeof(long), 1);
    }
}

static void save_if_flagged(void)
{
    long *flag = (long *)arx_allocation_base(reporter.flags, arx_world.rank) + reporter.flag_index;

    reporter.flag_index ^= 1;
    if (*flag == 0)
        return;
    *flag = 0;
    const double began = arx_profile_elapsed();
    report_profile(false);
    const double ended = arx_profile_elapsed();
    const double pause_for_run = PAUSE_PER_SECOND_RUN * ended;
    const double pause_for_writing = PAUSE_PER_SECOND_WRITING * (ended - began);
    reporter.next_save =
        ended + (pause_for_run > pause_for_writing ? pause_for_run : pause_for_writing);
}

void arx_profile_world_barrier(void)
{
    const double began = arx_profile_begin_activity(ARX_ACTIVITY_BARRIER);

    ARX_PROFILED_FENCE(arx_fence_all());
    set_save_flags_if_due();
    arx_barrier(arx_world.group);
    arx_profile_count_activity(began);
    save_if_flagged();
}
