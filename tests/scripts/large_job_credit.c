/* Flow control with the credit of a job of 128,000 ranks. Rank 0 makes a server channel of its own,
 * and counts its messages to the last rank's server. It needs hidden ranks. */
#include "channel/client/client.h"
#include "channel/client/connection.h"
#include "job.h"
#include "memory/lookup.h"
#include "server/hidden_ranks.h"

#include <unistd.h>

enum { RANKS = 128000, PREFETCHES = 16, PREFETCHED_BYTES = 3000, PUTS = 10000 };

static struct arx_client *client;
static arx_call_id last_call;
static long acknowledgements;

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    acknowledgements += client != NULL && comm == client->directory->replies;
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

static void start(enum arx_op op, void *local, char *remote, size_t bytes, bool is_blocking)
{
    const struct arx_region *region =
        arx_region_find(nproc - 1, remote, arx_byte_range_of_row(bytes),
                        &(struct arx_address_argument){"remote", true});
    struct arx_transfer transfer;
    struct arx_shape row;

    arx_shape_set_row(&row, bytes);
    arx_transfer_init(&transfer, op, region, arx_region_offset(region, remote), local);
    transfer.shape = &row;
    transfer.call_id = ++last_call;
    transfer.is_blocking = is_blocking;
    arx_client_add(client, &transfer);
    arx_client_end_call(client, &transfer);
    while (is_blocking && !arx_client_test(client, ARX_ALL_RANKS, last_call, true))
        continue;
}

static void fence(void)
{
    arx_client_start_fence(client, ARX_ALL_RANKS, last_call);
    while (!arx_client_test_fence(client, ARX_ALL_RANKS, last_call, last_call))
        continue;
}

static void test_prefetches_all_leave(char *remote)
{
    static char blocks[PREFETCHES][PREFETCHED_BYTES];
    const long long before = ARMCIX_Counter("server_requests");

    for (int i = 0; i < PREFETCHES; i++)
        start(ARX_GET, blocks[i], remote, PREFETCHED_BYTES, false);
    EXPECT_EQ(ARMCIX_Counter("server_requests") - before, PREFETCHES);
    fence();
}

/* Returns the number of requests that left before the wait. */
static long long start_short_gets_and_wait(char *remote, bool computes)
{
    static long words[PREFETCHES];
    const long long before = ARMCIX_Counter("server_requests");

    for (int i = 0; i < PREFETCHES; i++)
        start(ARX_GET, &words[i], remote, sizeof(long), false);
    if (computes)
        usleep(1000);
    const long long sent = ARMCIX_Counter("server_requests") - before;

    while (!arx_client_test(client, ARX_ALL_RANKS, last_call, true))
        continue;
    return sent;
}

static void test_short_gets_share_messages_only_if_awaited_at_once(char *remote)
{
    for (int i = 0; i < 4 * ARX_PROMPT_WAITS_BEFORE_HOLDING; i++)
        EXPECT_EQ(start_short_gets_and_wait(remote, true), PREFETCHES);
    /* An interruption by the operating system looks like a pause, so this may take many runs. */
    int runs = 1;

    while (start_short_gets_and_wait(remote, false) > 1 && runs < PUTS)
        runs++;
    EXPECT(runs > ARX_PROMPT_WAITS_BEFORE_HOLDING && runs < PUTS);
    start_short_gets_and_wait(remote, true);
    EXPECT_EQ(start_short_gets_and_wait(remote, true), PREFETCHES);
}

static void test_small_puts_need_few_acknowledgements(char *remote)
{
    acknowledgements = 0;
    for (long i = 1; i <= PUTS; i++)
        start(ARX_PUT, &i, remote, sizeof i, true);
    fence();
    printf("MEASURED %d small puts took %ld acknowledgements\n", PUTS, acknowledgements);
    EXPECT(acknowledgements >= 1 && acknowledgements <= PUTS / 8);
}

int main(void)
{
    job_start();
    void **bases = shared_new(PREFETCHED_BYTES);

    client = arx_client_create(arx_hidden_ranks_directory());
    client->initial_credit = arx_initial_credit(RANKS);
    EXPECT(client->initial_credit < ARX_MAX_CREDIT);
    if (me == 0) {
        test_prefetches_all_leave(bases[nproc - 1]);
        test_short_gets_share_messages_only_if_awaited_at_once(bases[nproc - 1]);
        test_small_puts_need_few_acknowledgements(bases[nproc - 1]);
    }
    arx_client_destroy(client);
    client = NULL;
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(bases[nproc - 1], nproc - 1), PUTS);
    shared_free(bases);
    return job_finish();
}
