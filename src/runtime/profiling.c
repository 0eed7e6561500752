/* When the profile is reported: at the end, and before that at some of the world's barriers, so
 * that a job which is killed leaves a file.
 *
 * Rank 0 alone watches the clock. When a rewrite is due, it raises a flag on every rank before it
 * enters the barrier, and each rank looks at its own flag afterwards. So any other barrier costs a
 * clock reading and a load, and no message. Barriers take two flags in turn, because rank 0 may be
 * one barrier ahead of a rank that has yet to look. */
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

#define FIRST_REWRITE 1.0

/* The pause after a rewrite: a part of the run so far, and a multiple of what the rewrite took. */
#define PAUSE_PER_SECOND_RUN 0.5
#define PAUSE_PER_SECOND_WRITING 50

static struct {
    struct arx_profile_output output;
    const struct arx_allocation *flags;
    size_t turn;
    double next_rewrite; /* in seconds of the run */
    bool has_warned;
} reporter;

void arx_profile_start(void)
{
    if (!arx_settings[ARX_PROFILE])
        return;
    reporter = (__typeof__(reporter)){.next_rewrite = FIRST_REWRITE};
    /* Better to learn of a bad name now than after the run. */
    if (arx_world.rank == 0 && arx_profile_file != NULL)
        reporter.output = arx_profile_output_find(arx_profile_file);
    reporter.flags = arx_memory_require(2 * sizeof(long), "the profile");
    arx_waits_recorded = true;
    arx_profile_take_baseline(arx_router_server_load());
    arx_profile_counting_start();
}

/* Collective. Returns rank 0's errno, or 0. */
static int save(const struct arx_profile_summary *summary, const struct arx_traffic *traffic)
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

/* Collective. A profile that cannot be saved does not spoil the run that it describes. */
static void save_or_warn(const struct arx_profile_summary *summary,
                         const struct arx_traffic *traffic)
{
    const bool was_replaceable = reporter.output.is_replaceable;
    int error = save(summary, traffic);
    int needs_writing_in_place = was_replaceable && !reporter.output.is_replaceable;

    if (summary->is_final) {
        ARX_MPI_COLLECTIVE(MPI_Bcast, &needs_writing_in_place, 1, MPI_INT, 0, arx_world.comm);
        error = needs_writing_in_place ? save(summary, traffic) : error;
    }
    if (error != 0 && (summary->is_final || !reporter.has_warned)) {
        arx_warn("cannot save the profile%s in \"%s\": %s", summary->is_final ? "" : " so far",
                 reporter.output.path, strerror(error));
        reporter.has_warned = true;
    }
}

static void report(bool is_final)
{
    struct arx_profile_record mine;
    struct arx_profile_summary summary = {.is_final = is_final,
                                          .mode = arx_mode(),
                                          .mode_description = arx_mode_description(),
                                          .window_kind = arx_window_kind_name(arx_arenas.kind)};
    /* JSON needs decimal points, whatever the application's locale. */
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);

    arx_profile_copy_record(&mine);
    struct arx_rank_report caller =
        arx_profile_describe_caller(&mine.totals, arx_mode_own_server());

    caller.load = arx_router_server_load();
    /* At the end the server threads have gone, and their hosts serve only in a barrier. */
    arx_barrier(arx_world.group);
    arx_profile_gather(&mine, caller, &summary);
    if (is_final && arx_world.rank == 0)
        arx_profile_print_table(&summary);
    save_or_warn(&summary, mine.traffic);
    arx_profile_summary_free(&summary);
    free(mine.traffic);
    uselocale(before);
    freelocale(plain);
}

void arx_profile_stop(void)
{
    if (!arx_profile_is_on)
        return;
    report(true);
    arx_profile_counting_stop();
    free(reporter.output.path);
}

static void raise_flags_if_due(void)
{
    if (!reporter.output.is_replaceable || arx_profile_elapsed() < reporter.next_rewrite)
        return;
    const struct arx_counts before = arx_profile_read_counters();

    for (int rank = 0; rank < arx_world.size; rank++) {
        const struct arx_region region = arx_region_of(reporter.flags, rank);

        arx_atomic_add(&region, reporter.turn * sizeof(long), 1);
    }
    arx_profile_exclude_since(before);
}

static void rewrite_if_flagged(void)
{
    long *flag = (long *)arx_allocation_base(reporter.flags, arx_world.rank) + reporter.turn;

    reporter.turn ^= 1;
    if (*flag == 0)
        return;
    *flag = 0;
    const double began = arx_profile_elapsed();
    const struct arx_counts before = arx_profile_read_counters();
    report(false);
    arx_profile_exclude_since(before);
    const double ended = arx_profile_elapsed();
    const double for_run = PAUSE_PER_SECOND_RUN * ended;
    const double for_writing = PAUSE_PER_SECOND_WRITING * (ended - began);
    reporter.next_rewrite = ended + (for_run > for_writing ? for_run : for_writing);
}

void arx_profile_world_barrier(bool fences)
{
    const double began = arx_profile_begin_activity(ARX_BARRIER);

    if (fences)
        ARX_CHARGED(arx_fence_all());
    raise_flags_if_due();
    arx_barrier(arx_world.group);
    arx_profile_count_activity(began);
    rewrite_if_flagged();
}
