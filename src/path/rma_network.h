/* Finding out what the network does without the target. */
#ifndef ARX_RMA_NETWORK_H
#define ARX_RMA_NETWORK_H

#include "memory/place.h"

/* Whether a put and a get on `target` complete while that rank stays out of MPI. Rank 0 and the
 * target call it; only the target's result counts, and only a true one is certain. `words` is an
 * allocation of the world with two longs on the target. */
bool arx_rma_completes_alone(const struct arx_allocation *words, int target);

/* Some MPIs connect at the first operation, and need the target's help for that even on a network
 * that needs none later. So a one-byte get goes ahead, and nobody waits for it. */
struct arx_contacts;

/* `allocation` is one of the world with a byte on every rank, and outlives the contacts. */
struct arx_contacts *arx_contacts_create(const struct arx_allocation *allocation);

/* Needs all ranks to be in MPI. */
void arx_contacts_destroy(struct arx_contacts *contacts);

/* Starts the contact if need be. Never waits. */
bool arx_contact_is_made(struct arx_contacts *contacts, int proc);

#endif
