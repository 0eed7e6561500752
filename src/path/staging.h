/* The pooled buffer that scaled, packed and gathered data pass through. Needs arx_rma_lock. */
#ifndef ARX_STAGING_H
#define ARX_STAGING_H

#include "base/compiler.h"

#define ARX_STAGING_BYTES (8 * ARX_MIB)

/* The most that one operation stages; several fit, so that one travels while the next is filled. */
#define ARX_STAGING_PIECE ARX_MIB

/* Room for one operation, valid until that is flushed. It may flush earlier ones, so take it just
 * before noting the operation. */
void *arx_staging_take(size_t bytes);

void arx_staging_stop(void);

#endif
