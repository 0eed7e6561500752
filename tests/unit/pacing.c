/* When a polling thread keeps out of MPI, given made-up times of its polls. */
#include "server/pacing.h"
#include "expect.h"

#define QUIET 400e-9

static struct arx_pacing pacing;

/* Gives the last pause. Times vary by a third. */
static double poll(int rounds, double seconds)
{
    double pause = 0;

    for (; rounds > 0; rounds--)
        pause = arx_pacing_pause(&pacing, seconds * (1 + (double)random_below(100) / 300));
    return pause;
}

static void expect_no_pause(double seconds)
{
    for (int round = 0; round < 1000; round++)
        EXPECT_EQ(poll(1, seconds), 0);
}

int main(void)
{
    random_seed(1);
    expect_no_pause(QUIET);

    /* An interrupt. */
    EXPECT_EQ(poll(1, 100 * QUIET), 0);
    expect_no_pause(QUIET);

    /* The host uses MPI, and some rounds slip through between its calls. */
    poll(10, 10 * QUIET);
    for (int round = 0; round < 1000; round++) {
        const double pause = poll(1, round % 20 == 0 ? QUIET : 10 * QUIET);

        EXPECT(pause > ARX_MAX_POLL_PAUSE_SECONDS / 4 && pause <= ARX_MAX_POLL_PAUSE_SECONDS);
    }
    poll(10, QUIET);
    expect_no_pause(QUIET);

    /* Polls become slower for good, or one round was far quicker than any can be. */
    poll(200, 3 * QUIET);
    expect_no_pause(3 * QUIET);
    poll(1, QUIET / 20);
    poll(400, 3 * QUIET);
    expect_no_pause(3 * QUIET);
    return report_success(expectations_met);
}
