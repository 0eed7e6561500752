#include "path/rma_network.h"

#include "base/clock.h"
#include "procs/polling.h"
#include "procs/world.h"

#include <stdlib.h>

/* A hundred times what three operations take on a network that completes them by itself. */
#define TIME_AWAY 2e-3

#define MOST_CONTACTS_UNDER_WAY 64

static MPI_Aint displacement_of(const struct arx_place *place)
{
    return arx_place_owner(place)->displacement + (MPI_Aint)arx_place_start(place);
}

/* Puts `value` in the first word, reads it back, and puts what it read in the second. */
static void echo(const struct arx_place *place, long value)
{
    MPI_Win window = arx_place_window(place)->rma;
    const MPI_Aint first = displacement_of(place);
    const int member = place->member;
    long seen = 0;

    ARX_MPI_WITH(place->proc, MPI_Put, &value, 1, MPI_LONG, member, first, 1, MPI_LONG, window);
    ARX_MPI_WITH(place->proc, MPI_Win_flush, member, window);
    ARX_MPI_WITH(place->proc, MPI_Get, &seen, 1, MPI_LONG, member, first, 1, MPI_LONG, window);
    ARX_MPI_WITH(place->proc, MPI_Win_flush_local, member, window);
    ARX_MPI_WITH(place->proc, MPI_Put, &seen, 1, MPI_LONG, member, first + (MPI_Aint)sizeof(long),
                 1, MPI_LONG, window);
    ARX_MPI_WITH(place->proc, MPI_Win_flush, member, window);
    arx_counter_add(ARX_RMA_OPERATIONS, 3);
    arx_counter_add(ARX_FLUSHES, 2);
    arx_counter_add(ARX_LOCAL_FLUSHES, 1);
}

bool arx_rma_completes_alone(const struct arx_allocation *words, int target)
{
    const struct arx_place place = arx_place_of(words, target);
    MPI_Comm comm = arx_world.group->comm;

    if (arx_world.rank == 0) {
        /* The first echo makes contact. */
        echo(&place, 1);
        ARX_MPI_WITH(target, MPI_Sendrecv, NULL, 0, MPI_BYTE, target, 0, NULL, 0, MPI_BYTE, target,
                     0, comm, MPI_STATUS_IGNORE);
        /* On a core that the two share, the target might otherwise still be inside MPI. */
        arx_clock_sleep(TIME_AWAY / 10);
        echo(&place, 2);
        return false;
    }
    const atomic_long *echoed = (const atomic_long *)arx_place_pointer(&place, sizeof(long));

    ARX_MPI_WITH(0, MPI_Recv, NULL, 0, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    ARX_MPI_WITH(0, MPI_Send, NULL, 0, MPI_BYTE, 0, 0, comm);
    if (atomic_load(echoed) == 2)
        return false;
    const double deadline = arx_clock_now() + TIME_AWAY;
    while (atomic_load(echoed) != 2 && arx_clock_now() < deadline)
        arx_clock_sleep(TIME_AWAY / 20);
    return atomic_load(echoed) == 2;
}

enum contact_state { UNTRIED, UNDER_WAY, MADE };

struct arx_contacts {
    const struct arx_allocation *allocation;
    uint8_t *states; /* by world rank */
    struct {
        int proc;
        char byte;
        MPI_Request request;
    } gets[MOST_CONTACTS_UNDER_WAY]; /* a rank's is at its number modulo their count */
};

struct arx_contacts *arx_contacts_create(const struct arx_allocation *allocation)
{
    struct arx_contacts *contacts = arx_new(1, sizeof *contacts);

    contacts->allocation = allocation;
    contacts->states = arx_table_new((size_t)arx_world.size, sizeof *contacts->states);
    for (int i = 0; i < MOST_CONTACTS_UNDER_WAY; i++)
        contacts->gets[i].request = MPI_REQUEST_NULL;
    return contacts;
}

void arx_contacts_destroy(struct arx_contacts *contacts)
{
    for (int i = 0; i < MOST_CONTACTS_UNDER_WAY; i++)
        ARX_MPI_WITH(contacts->gets[i].proc, MPI_Wait, &contacts->gets[i].request,
                     MPI_STATUS_IGNORE);
    arx_table_free(contacts->states);
    free(contacts);
}

bool arx_contact_is_made(struct arx_contacts *contacts, int proc)
{
    __auto_type get = &contacts->gets[proc % MOST_CONTACTS_UNDER_WAY];

    if (contacts->states[proc] != MADE && get->request != MPI_REQUEST_NULL) {
        int done;

        ARX_MPI(MPI_Test, &get->request, &done, MPI_STATUS_IGNORE);
        if (done)
            contacts->states[get->proc] = MADE;
    }
    if (contacts->states[proc] == UNTRIED && get->request == MPI_REQUEST_NULL) {
        const struct arx_place place = arx_place_of(contacts->allocation, proc);

        contacts->states[proc] = UNDER_WAY;
        get->proc = proc;
        ARX_MPI_WITH(proc, MPI_Rget, &get->byte, 1, MPI_BYTE, place.member, displacement_of(&place),
                     1, MPI_BYTE, arx_place_window(&place)->rma, &get->request);
        arx_counter_add(ARX_RMA_OPERATIONS, 1);
    }
    return contacts->states[proc] == MADE;
}
