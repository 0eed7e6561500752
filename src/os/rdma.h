/* What Linux says about the node's RDMA devices, and about the memory that they pin. Nothing here
 * opens a device, so every function may be called before MPI starts. */
#pragma once

#include "base/compiler.h"

/* Whether the node has an active InfiniBand or RoCE port, or a Slingshot card. */
bool arx_has_rdma_device(void);

int arx_active_verbs_ports(void);
bool arx_has_mlx5_card(void);
bool arx_has_slingshot(void);

/* The memory that is pinned in this process. It is 0 unless MPI uses an RDMA device. */
size_t arx_pinned_bytes(void);

/* ulimit -l in bytes. It is SIZE_MAX if this process is exempt, or if memory would run out first.
 */
size_t arx_pin_limit(void);
