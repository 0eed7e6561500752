#include "base/locks.h"

bool arx_threaded;
pthread_rwlock_t arx_tables_lock = PTHREAD_RWLOCK_INITIALIZER;
