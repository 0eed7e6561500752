/* A named lock among the processes of one job on one host. It needs no communicator, leaves no file
 * behind, and is released if its holder dies. */
#pragma once

#include "base/compiler.h"

struct arx_host_lock {
    int socket; /* -1 unless the caller holds it */
};

#define ARX_NO_HOST_LOCK ((struct arx_host_lock){.socket = -1})

/* Returns false only if another process of this user holds or wants the lock. Where sockets are
 * forbidden, or other users have taken all the lock's names, it returns true without locking. Call
 * arx_host_unlock whatever the result. */
bool arx_host_try_lock(struct arx_host_lock *lock, const char *name, uint64_t host);
void arx_host_unlock(struct arx_host_lock *lock);
