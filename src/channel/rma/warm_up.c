#include "channel/rma/warm_up.h"

#include "procs/polling.h"

#include <stdlib.h>

#define MAX_GETS_IN_FLIGHT 64

enum peer_state { UNTRIED, CONNECTING, CONNECTED };

/* The get of one byte that opens the RMA connection to `proc`. */
struct first_get {
    int proc;
    char byte;
    MPI_Request request;
};

struct arx_warm_up {
    const struct arx_allocation *allocation;
    int peers_left;  /* how many more ranks may be connected */
    uint8_t *states; /* the peer_state of each world rank */
    /* The get for target rank r is at index r % MAX_GETS_IN_FLIGHT. */
    struct first_get gets[MAX_GETS_IN_FLIGHT];
};

struct arx_warm_up *arx_warm_up_create(const struct arx_allocation *allocation, int max_peers)
{
    struct arx_warm_up *warm_up = arx_new(1, sizeof *warm_up);

    warm_up->allocation = allocation;
    warm_up->peers_left = max_peers;
    warm_up->states = arx_table_new((size_t)arx_world.size, sizeof *warm_up->states);
    for (int i = 0; i < MAX_GETS_IN_FLIGHT; i++)
        warm_up->gets[i].request = MPI_REQUEST_NULL;
    return warm_up;
}

static bool get_has_completed(struct first_get *get)
{
    int done;

    ARX_MPI(MPI_Test, &get->request, &done, MPI_STATUS_IGNORE);
    return done;
}

/* This function polls instead of calling MPI_Wait. The server thread has ended by now, so this rank
 * has to answer requests itself while it waits, and the target of a get may be waiting for such an
 * answer. */
void arx_warm_up_destroy(struct arx_warm_up *warm_up)
{
    for (struct first_get *get = warm_up->gets; get < warm_up->gets + MAX_GETS_IN_FLIGHT; get++)
        ARX_TEST_UNTIL(get_has_completed(get), "a first get by RMA", get->proc);
    arx_table_free(warm_up->states);
    free(warm_up);
}

bool arx_warm_up_is_connected(struct arx_warm_up *warm_up, int proc)
{
    struct first_get *get = &warm_up->gets[proc % MAX_GETS_IN_FLIGHT];

    if (warm_up->states[proc] != CONNECTED && get->request != MPI_REQUEST_NULL &&
        get_has_completed(get))
        warm_up->states[get->proc] = CONNECTED;
    if (warm_up->states[proc] == UNTRIED && get->request == MPI_REQUEST_NULL &&
        warm_up->peers_left > 0) {
        const struct arx_region region = arx_region_of(warm_up->allocation, proc);

        warm_up->peers_left--;
        warm_up->states[proc] = CONNECTING;
        get->proc = proc;
        ARX_MPI_WITH(proc, MPI_Rget, &get->byte, 1, MPI_BYTE, region.member,
                     arx_region_displacement(&region), 1, MPI_BYTE, region.window->rma,
                     &get->request);
        arx_counter_add(ARX_RMA_OPERATIONS, 1);
    }
    return warm_up->states[proc] == CONNECTED;
}
