/* The profile's advice on made-up jobs: the cure for each mode, and the limits of each rule. */
#include "expect.h"
#include "profile/summary.h"

#include <string.h>

enum { RANKS = 8, SERVERS = 2 };

#define SECOND 1000000000L

static struct arx_rank_summary ranks[RANKS];
static struct arx_traffic targets[RANKS];
static struct arx_server_summary servers[SERVERS];
static struct arx_profile_summary job;

/* Ten seconds on two nodes, with no problem. */
static void start_job(enum arx_mode mode)
{
    const bool has_servers = arx_mode_has_threads(mode) || mode == ARX_HIDDEN_RANKS;

    job = (struct arx_profile_summary){.rank_count = RANKS,
                                       .node_count = SERVERS,
                                       .server_count = has_servers ? SERVERS : 0,
                                       .seconds = 10,
                                       .mode = mode,
                                       .ranks = ranks,
                                       .targets = targets,
                                       .servers = servers};
    for (int rank = 0; rank < RANKS; rank++) {
        ranks[rank] = (struct arx_rank_summary){.node = rank / 4, .server = rank / 4};
        targets[rank] = (struct arx_traffic){.all = {.bytes = MIB}};
    }
    for (int server = 0; server < SERVERS; server++)
        servers[server] = (struct arx_server_summary){4 * server, 4, 4000, 0.1};
}

/* 8,000 calls of 1,000 bytes, and the waits for them, take this long on all ranks together. */
static void spend(enum arx_op op, enum arx_distance distance, long seconds)
{
    job.totals.transfers[op][distance] = (struct arx_tally){8000, 8000000, 0, seconds * SECOND};
    for (int rank = 0; rank < RANKS; rank++)
        ranks[rank].library_seconds += (double)seconds / RANKS;
}

static bool says_only(const char *text)
{
    const struct arx_advice advice = arx_profile_advise(&job);

    snprintf(test_context, sizeof test_context, "%d lines: %.200s", advice.count, advice.lines[0]);
    return advice.count == 1 && strstr(advice.lines[0], text) != NULL;
}

static bool is_silent(void)
{
    return arx_profile_advise(&job).count == 0;
}

static void test_pure_rma(void)
{
    start_job(ARX_PURE_RMA);
    spend(ARX_GET, ARX_DISTANCE_NETWORK, 7);
    EXPECT(is_silent());
    spend(ARX_GET, ARX_DISTANCE_NETWORK, 20);
    EXPECT(says_only("25% of the run. No servers run"));
    EXPECT(says_only("ARMCI_PROGRESS_RANKS=1"));
    /* No server makes so many bytes, or so many calls, much quicker. */
    job.totals.transfers[ARX_GET][ARX_DISTANCE_NETWORK].bytes = 10000 * MIB;
    EXPECT(is_silent());
    job.totals.transfers[ARX_GET][ARX_DISTANCE_NETWORK] =
        (struct arx_tally){2000000, 0, 20 * SECOND, 0};
    EXPECT(is_silent());

    spend(ARX_GET, ARX_DISTANCE_NODE, 20);
    EXPECT(is_silent());
    spend(ARX_ACC, ARX_DISTANCE_NODE, 20);
    EXPECT(says_only("No servers run"));
    job.node_count = 1;
    EXPECT(is_silent());
}

static void test_sleeping_threads(void)
{
    start_job(ARX_SERVER_THREADS);
    spend(ARX_ACC, ARX_DISTANCE_NODE, 20);
    EXPECT(is_silent());
    spend(ARX_RMW, ARX_DISTANCE_NETWORK, 20);
    EXPECT(says_only("ARMCI_PROGRESS_CPUS=spare"));
}

static void test_overload(void)
{
    start_job(ARX_HIDDEN_RANKS);
    servers[1].busy_seconds = 8;
    EXPECT(is_silent());
    spend(ARX_ACC, ARX_DISTANCE_NETWORK, 20);
    EXPECT(says_only("Double ARMCI_PROGRESS_RANKS"));
    job.mode = ARX_POLLING_THREADS;
    EXPECT(says_only("twice as many processors in ARMCI_PROGRESS_CPUS"));
    servers[1].busy_seconds = 3;
    EXPECT(is_silent());
    servers[1].busy_seconds = 8;
    targets[5].all.bytes = 100 * MIB;
    EXPECT(is_silent());
}

static void test_crowded_node(void)
{
    start_job(ARX_PURE_RMA);
    job.has_oversubscribed_node = true;
    EXPECT(is_silent());
    spend(ARX_GET, ARX_DISTANCE_NODE, 20);
    EXPECT(says_only("more ranks than processors, and the library's calls take 25%"));
    spend(ARX_GET, ARX_DISTANCE_NETWORK, 20);
    EXPECT_EQ(arx_profile_advise(&job).count, 2);
    job.seconds = 0.1;
    EXPECT(is_silent());
}

int main(void)
{
    for (enum arx_mode mode = ARX_SHARED_MEMORY; mode <= ARX_HIDDEN_RANKS; mode++) {
        start_job(mode);
        EXPECT(is_silent());
    }
    test_pure_rma();
    test_sleeping_threads();
    test_overload();
    test_crowded_node();
    return report_success(expectations_met);
}
