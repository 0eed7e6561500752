/* This module provides a named lock among the processes of one job on one host. The lock needs no
 * communicator, leaves no file behind, and is released if its holder dies. */
#pragma once

#include "base/compiler.h"

struct arx_host_lock {
    int socket; /* the socket that represents the lock, or -1 after unlocking */
};

#define ARX_NO_HOST_LOCK ((struct arx_host_lock){.socket = -1})

/* Tries to take the lock without waiting. Returns false if another process of the same user seems
 * to hold the lock or to be trying to take it. If the system forbids sockets, or other users occupy
 * all the socket names that the lock can use, the function returns true without excluding anyone.
 * The caller must call arx_host_unlock afterwards, whatever the result. */
bool arx_host_try_lock(struct arx_host_lock *lock, const char *name, uint64_t host);
void arx_host_unlock(struct arx_host_lock *lock);
