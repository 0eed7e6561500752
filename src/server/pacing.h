/* Pauses for a server thread that never sleeps. The thread and its host rank compete for MPI's
 * internal lock, and a thread that polls without pause makes the host's own messages slow.
 *
 * Idle polls all take about the same time, unless they have to wait for that lock. So when polls
 * become slow, the thread concludes that its host is using MPI, and pauses between polls for
 * longer and longer. Times are in seconds. */
#pragma once

#define ARX_LONGEST_PAUSE 40e-6

/* All zeros is the state before the first poll. */
struct arx_pacing {
    double quickest; /* the shortest time that a round has taken recently */
    double pause;
};

/* Takes the time that a round of idle polls took, and returns how long to pause before the next
 * round. */
static inline double arx_pacing_pause(struct arx_pacing *pacing, double took)
{
    /* The shortest time is slowly forgotten, because polls can also become slower for good:
     * another hardware thread of the core starts to compute, or MPI connects to more ranks. */
    const double aged = pacing->quickest * (1 + 1.0 / 64);

    pacing->quickest = aged > 0 && aged < took ? aged : took;
    pacing->pause =
        took < 2 * pacing->quickest ? pacing->pause / 2 : 2 * pacing->pause + pacing->quickest;
    if (pacing->pause > ARX_LONGEST_PAUSE)
        pacing->pause = ARX_LONGEST_PAUSE;
    /* A single slow round may have been an interrupt, so it causes no pause yet. */
    return pacing->pause > 2 * pacing->quickest ? pacing->pause - 2 * pacing->quickest : 0;
}
