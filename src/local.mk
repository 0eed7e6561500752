include_HEADERS = include/armci.h include/armcix.h include/message.h include/parmci.h

# The unit tests link this one, whose internal names are still visible.
noinst_LTLIBRARIES = src/libinternal.la
src_libinternal_la_LDFLAGS =
src_libinternal_la_SOURCES = \
	src/api/calls.h \
	src/api/collectives.c \
	src/api/completion.c \
	src/api/entry.h \
	src/api/groups.c \
	src/api/lifecycle.c \
	src/api/local.c \
	src/api/memory.c \
	src/api/messages.c \
	src/api/mutexes.c \
	src/api/queries.c \
	src/api/topology.c \
	src/api/transfers.c \
	src/api/words.c \
	src/base/alloc.c src/base/alloc.h \
	src/base/clock.h \
	src/base/compiler.h \
	src/base/counters.c src/base/counters.h \
	src/base/fail.c src/base/fail.h \
	src/base/lists.h \
	src/base/locks.c src/base/locks.h \
	src/base/reason.c src/base/reason.h \
	src/base/settings.c src/base/settings.h \
	src/base/text.c src/base/text.h \
	src/base/ticker.c src/base/ticker.h \
	src/base/trees.h \
	src/base/waits.c src/base/waits.h \
	src/channel/client/client.c src/channel/client/client.h \
	src/channel/client/coalescing.h \
	src/channel/client/commands.c src/channel/client/commands.h \
	src/channel/client/connection.c src/channel/client/connection.h \
	src/channel/client/directory.c src/channel/client/directory.h \
	src/channel/client/message.c src/channel/client/message.h \
	src/channel/client/protocol.h \
	src/channel/handle.h \
	src/channel/rma/aggregate.c \
	src/channel/rma/channel.c \
	src/channel/rma/datatypes.c src/channel/rma/datatypes.h \
	src/channel/rma/flush.c \
	src/channel/rma/internal.h \
	src/channel/rma/issue.c \
	src/channel/rma/rma.h \
	src/channel/rma/segments.c \
	src/channel/rma/shapes.c \
	src/channel/rma/submit.c \
	src/channel/rma/tracking.c \
	src/channel/rma/warm_up.c src/channel/rma/warm_up.h \
	src/channel/router.c src/channel/router.h \
	src/channel/shm/shm.c src/channel/shm/shm.h \
	src/channel/staging.c src/channel/staging.h \
	src/channel/ticket.h \
	src/channel/transfer.h \
	src/malloc/freed_groups.c src/malloc/freed_groups.h \
	src/malloc/malloc.c src/malloc/malloc.h \
	src/malloc/memget.c src/malloc/memget.h \
	src/memory/admission.c src/memory/admission.h \
	src/memory/allocation.h \
	src/memory/allocator.c src/memory/allocator.h \
	src/memory/arena.c src/memory/arena.h \
	src/memory/extents.c src/memory/extents.h \
	src/memory/lookup.c src/memory/lookup.h \
	src/memory/node_memory.c src/memory/node_memory.h \
	src/memory/pools.c src/memory/pools.h \
	src/memory/region.h \
	src/memory/region_cache.c src/memory/region_cache.h \
	src/memory/sizing.h \
	src/memory/sparse.c src/memory/sparse.h \
	src/memory/window.c src/memory/window.h \
	src/os/descriptors.c src/os/descriptors.h \
	src/os/host_lock.c src/os/host_lock.h \
	src/os/kernel_files.c src/os/kernel_files.h \
	src/os/libraries.c src/os/libraries.h \
	src/os/limits.c src/os/limits.h \
	src/os/liveness.c src/os/liveness.h \
	src/os/pages.c src/os/pages.h \
	src/os/processors.c src/os/processors.h \
	src/os/rdma.c src/os/rdma.h \
	src/os/shared_mappings.c src/os/shared_mappings.h \
	src/procs/environment.c src/procs/environment.h \
	src/procs/finalize.c src/procs/finalize.h \
	src/procs/group.c src/procs/group.h \
	src/procs/hosts_lock.c src/procs/hosts_lock.h \
	src/procs/messages.c src/procs/messages.h \
	src/procs/mode.h \
	src/procs/mpi_calls.c src/procs/mpi_calls.h \
	src/procs/mpi_family.c src/procs/mpi_family.h \
	src/procs/polling.c src/procs/polling.h \
	src/procs/quirks.c src/procs/quirks.h \
	src/procs/registrations.c src/procs/registrations.h \
	src/procs/shared_files.c src/procs/shared_files.h \
	src/procs/world.c src/procs/world.h \
	src/profile/advice.c \
	src/profile/file.c src/profile/file.h \
	src/profile/json.c \
	src/profile/record.c src/profile/record.h \
	src/profile/summary.c src/profile/summary.h \
	src/profile/table.c \
	src/profile/tallies.h \
	src/runtime/hardware_rma.c src/runtime/hardware_rma.h \
	src/runtime/hint.c src/runtime/hint.h \
	src/runtime/lifecycle.c src/runtime/lifecycle.h \
	src/runtime/mode.c src/runtime/mode.h \
	src/runtime/mpi_finalize.c src/runtime/mpi_finalize.h \
	src/runtime/profiling.c src/runtime/profiling.h \
	src/runtime/self_test.c src/runtime/self_test.h \
	src/server/attachments.c src/server/attachments.h \
	src/server/bulk.c src/server/bulk.h \
	src/server/execute.c src/server/execute.h \
	src/server/hidden_ranks.c src/server/hidden_ranks.h \
	src/server/pacing.h \
	src/server/pending.c src/server/pending.h \
	src/server/placement.c src/server/placement.h \
	src/server/receive_ring.c src/server/receive_ring.h \
	src/server/server.c src/server/server.h \
	src/server/thread.c src/server/thread.h \
	src/server/waiters.c src/server/waiters.h \
	src/shape/cache.c src/shape/cache.h \
	src/shape/kernel_set.h \
	src/shape/kernels.c src/shape/kernels.h \
	src/shape/op.h \
	src/shape/scale.h \
	src/shape/segments.c src/shape/segments.h \
	src/shape/shape.c src/shape/shape.h \
	src/sync/barrier.c src/sync/barrier.h \
	src/sync/combining.c src/sync/combining.h \
	src/sync/compare_swap.c src/sync/compare_swap.h \
	src/sync/mutex.c src/sync/mutex.h \
	src/sync/notify.c src/sync/notify.h \
	src/sync/reductions.c src/sync/reductions.h \
	src/transfer/atomics.c src/transfer/atomics.h \
	src/transfer/fence.h \
	src/transfer/progress.c src/transfer/progress.h \
	src/transfer/transfer.c src/transfer/transfer.h \
	src/transfer/vectors.c

lib_LTLIBRARIES = libarmci.la
libarmci_la_SOURCES = src/runtime/pmpi_finalize.c
libarmci_la_LIBADD = src/libinternal.la
# MPI_Finalize calls back into the library, so dlclose must leave it loaded. A release that only adds
# calls raises the first and last numbers of -version-info, which keeps the soname libarmci.so.1.
libarmci_la_LDFLAGS = -version-info 3:0:2 -Wl,--version-script=$(srcdir)/src/libarmci.map -Wl,-z,nodelete
EXTRA_libarmci_la_DEPENDENCIES = src/libarmci.map
EXTRA_DIST += src/libarmci.map

# It holds a choice of configure's.
src/base/settings.lo: config.status
