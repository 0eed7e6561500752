/* This module decides how long a server thread that never sleeps should pause between polls. The
 * thread competes for MPI's internal lock with its host, the rank in whose process it runs. A
 * thread that polled without pause would slow down the host's own messages.
 *
 * Polls that find no work all take about the same time, unless they have to wait for MPI's lock. So
 * when polls become slow, the thread concludes that its host is using MPI, and makes longer and
 * longer pauses. All times are in seconds. */
#pragma once

#define ARX_MAX_POLL_PAUSE_SECONDS 40e-6

/* The pacing state of one thread. Set it to zero before the first poll. */
struct arx_pacing {
    double quickest; /* the shortest time that a round of polls has taken recently */
    double pause;    /* grows after each slow round, and halves after each quick round */
};

/* Returns how long to pause before the next round of polls. `round_seconds` is the duration of the
 * last round, which found no work. */
static inline double arx_pacing_pause(struct arx_pacing *pacing, double round_seconds)
{
    /* Let the recorded shortest time grow a little in each round, because polls can also become
     * permanently slower. That happens when another hardware thread of the core starts to compute,
     * or when MPI connects to more ranks. */
    const double aged_quickest = pacing->quickest * (1 + 1.0 / 64);

    pacing->quickest =
        aged_quickest > 0 && aged_quickest < round_seconds ? aged_quickest : round_seconds;
    pacing->pause = round_seconds < 2 * pacing->quickest ? pacing->pause / 2
                                                         : 2 * pacing->pause + pacing->quickest;
    if (pacing->pause > ARX_MAX_POLL_PAUSE_SECONDS)
        pacing->pause = ARX_MAX_POLL_PAUSE_SECONDS;
    /* Subtract a margin, so that a single slow round causes no pause. An interrupt may have caused
     * that round's delay. */
    return pacing->pause > 2 * pacing->quickest ? pacing->pause - 2 * pacing->quickest : 0;
}
