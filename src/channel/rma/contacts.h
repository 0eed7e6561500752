/* Some MPIs connect at the first operation, and need the target's help for that even on a network
 * that needs none later. So a one-byte get goes ahead, and nobody waits for it. */
#pragma once

#include "memory/region.h"

struct arx_contacts;

/* `allocation` is one of the world with a byte on every rank, and outlives the contacts. */
struct arx_contacts *arx_contacts_create(const struct arx_allocation *allocation);

/* Needs all ranks to be in MPI. */
void arx_contacts_destroy(struct arx_contacts *contacts);

/* Starts the contact if need be. Never waits. */
bool arx_contact_is_made(struct arx_contacts *contacts, int proc);
