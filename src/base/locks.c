#include "base/locks.h"

bool arx_threaded;

/* By default readers go first, and busy threads would keep Malloc and Free waiting for ever. */
pthread_rwlock_t arx_tables_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
