#include "channel/rma/contacts.h"

#include "procs/polling.h"

#include <stdlib.h>

#define MAX_CONTACTS_UNDER_WAY 64

enum contact_state { UNTRIED, UNDER_WAY, MADE };

struct arx_contacts {
    const struct arx_allocation *allocation;
    uint8_t *states; /* by world rank */
    struct {
        int proc;
        char byte;
        MPI_Request request;
    } gets[MAX_CONTACTS_UNDER_WAY]; /* a rank's is at its number modulo their count */
};

struct arx_contacts *arx_contacts_create(const struct arx_allocation *allocation)
{
    struct arx_contacts *contacts = arx_new(1, sizeof *contacts);

    contacts->allocation = allocation;
    contacts->states = arx_table_new((size_t)arx_world.size, sizeof *contacts->states);
    for (int i = 0; i < MAX_CONTACTS_UNDER_WAY; i++)
        contacts->gets[i].request = MPI_REQUEST_NULL;
    return contacts;
}

static bool has_come_back(MPI_Request *get)
{
    int done;

    ARX_MPI(MPI_Test, get, &done, MPI_STATUS_IGNORE);
    return done;
}

/* Not by MPI_Wait: the server thread has ended, and the target may be waiting for its work. */
void arx_contacts_destroy(struct arx_contacts *contacts)
{
    for (__auto_type get = contacts->gets; get < contacts->gets + MAX_CONTACTS_UNDER_WAY; get++)
        ARX_TEST_UNTIL(has_come_back(&get->request), "a first contact", get->proc);
    arx_table_free(contacts->states);
    free(contacts);
}

bool arx_contact_is_made(struct arx_contacts *contacts, int proc)
{
    __auto_type get = &contacts->gets[proc % MAX_CONTACTS_UNDER_WAY];

    if (contacts->states[proc] != MADE && get->request != MPI_REQUEST_NULL &&
        has_come_back(&get->request))
        contacts->states[get->proc] = MADE;
    if (contacts->states[proc] == UNTRIED && get->request == MPI_REQUEST_NULL) {
        const struct arx_region region = arx_region_of(contacts->allocation, proc);

        contacts->states[proc] = UNDER_WAY;
        get->proc = proc;
        ARX_MPI_WITH(proc, MPI_Rget, &get->byte, 1, MPI_BYTE, region.member,
                     arx_region_displacement(&region), 1, MPI_BYTE, region.window->rma,
                     &get->request);
        arx_counter_add(ARX_RMA_OPERATIONS, 1);
    }
    return contacts->states[proc] == MADE;
}
