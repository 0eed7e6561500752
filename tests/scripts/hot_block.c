/* Many callers accumulate into one block at once, and most find no buffer at the server. Their data
 * must not stay in MPI's queue of unexpected messages, which every new receive would have to walk.
 * One process plays both ends. */
#include "job.h"
#include "server/bulk.h"

enum { WRITERS = 1000, CELLS = 8192, KEY = 1 << 22 };

static _Alignas(ARX_CACHE_LINE) long block[CELLS + ARX_WINDOW_TAIL_BYTES / sizeof(long)];
static long ones[CELLS];
static MPI_Request sends[WRITERS], replies[WRITERS];

int main(void)
{
    struct arx_attachment attachment = {ARX_ATTACHMENT_ATTACHED, KEY, .memory = (char *)block,
                                        .size = sizeof ones};
    struct arx_command_context state = {.attachments = {.table = &attachment, .count = 1}};
    struct {
        struct arx_command command;
        long factor;
    } request = {{ARX_COMMAND_SHAPE, ARX_LONG, .stripe_shift = 16, .key = KEY, .bytes = sizeof ones,
                  .op = ARX_ACC},
                 1};
    struct arx_bulk bulk;
    int is_unexpected;

    job_start();
    arx_bulk_init(&bulk, job_world, 1);
    for (int cell = 0; cell < CELLS; cell++)
        ones[cell] = 1;
    for (int i = 0; i < WRITERS; i++) {
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, ARX_TAG_REPLY + i, job_world, &replies[i]);
        MPI_Isend(ones, sizeof ones, MPI_BYTE, 0, ARX_TAG_BULK_DATA + i, job_world, &sends[i]);
        MPI_Probe(0, ARX_TAG_BULK_DATA + i, job_world, MPI_STATUS_IGNORE);
        arx_bulk_accept(&bulk, &state,
                        (struct arx_request){0,
                                             {(unsigned)i, ARX_ANSWER_BULK, ARX_CALLER_WAITS},
                                             (char *)&request,
                                             (char *)(&request + 1)});
    }
    EXPECT(bulk.parked_count > WRITERS / 3);
    EXPECT(bulk.staging.bytes_in_use <= 32 * MIB);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job_world, &is_unexpected, MPI_STATUS_IGNORE);
    EXPECT(!is_unexpected);

    while (bulk.running.count > 0)
        arx_bulk_poll(&bulk, &state);
    for (int i = 0; i < WRITERS; i++) {
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
        MPI_Wait(&replies[i], MPI_STATUS_IGNORE);
    }
    EXPECT(block[0] == WRITERS && block[CELLS - 1] == WRITERS && attachment.users == 0);
    arx_bulk_free(&bulk);
    return job_finish();
}
