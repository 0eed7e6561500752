/* This module reports which RDMA devices the node has, and how much memory this process has pinned
 * and may pin. No function opens a device, so all of them may be called before MPI starts. */
#pragma once

#include "base/compiler.h"

/* Returns whether the node has an active InfiniBand or RoCE port, or a Slingshot card. */
bool arx_has_rdma_device(void);

int arx_active_verbs_ports(void);
bool arx_has_mlx5_card(void);
bool arx_has_slingshot(void);

/* Returns the number of bytes that are pinned in this process. The result is 0 unless MPI uses an
 * RDMA device. */
size_t arx_pinned_bytes(void);

/* Returns the limit on pinned memory (ulimit -l) in bytes. Returns SIZE_MAX if this process is
 * exempt from the limit, or if the limit is at least the node's physical memory. */
size_t arx_pin_limit(void);
