/* Small transfers on aggregate handles, collected to leave as one vector transfer. All but
 * arx_bundles_are_open need the router's lock. */
#ifndef ARX_BUNDLES_H
#define ARX_BUNDLES_H

#include "engine/router.h"

struct arx_bundles *arx_bundles_create(void);
void arx_bundles_destroy(struct arx_bundles *bundles);

bool arx_bundles_are_open(const struct arx_bundles *bundles);

/* Returns false for a move that is better sent by itself. */
bool arx_bundles_add(struct arx_router *router, const struct arx_move *move);

void arx_bundles_send(struct arx_router *router, struct arx_ranks ranks);

#endif
