include_HEADERS = include/armci.h include/armcix.h include/message.h include/parmci.h

# The unit tests link this one, whose internal names are still visible.
noinst_LTLIBRARIES = src/libinternal.la
src_libinternal_la_LDFLAGS =
src_libinternal_la_SOURCES = \
	src/base/alloc.c \
	src/base/alloc.h \
	src/base/clock.h \
	src/base/compiler.h \
	src/base/counters.c \
	src/base/counters.h \
	src/base/fail.c \
	src/base/fail.h \
	src/base/locks.c \
	src/base/locks.h \
	src/base/settings.c \
	src/base/settings.h \
	src/base/text.c \
	src/base/text.h \
	src/base/ticker.c \
	src/base/ticker.h \
	src/base/waits.c \
	src/base/waits.h \
	src/shape/cache.c \
	src/shape/cache.h \
	src/shape/kernel_set.h \
	src/shape/kernels.c \
	src/shape/kernels.h \
	src/shape/scale.h \
	src/shape/segments.c \
	src/shape/segments.h \
	src/shape/shape.c \
	src/shape/shape.h \
	src/procs/collectives.c \
	src/procs/collectives.h \
	src/procs/finalize.c \
	src/procs/finalize.h \
	src/procs/group.c \
	src/procs/group.h \
	src/procs/messages.c \
	src/procs/messages.h \
	src/procs/mpi_calls.c \
	src/procs/mpi_calls.h \
	src/procs/mpi_family.c \
	src/procs/mpi_family.h \
	src/procs/polling.c \
	src/procs/polling.h \
	src/procs/quirks.c \
	src/procs/quirks.h \
	src/procs/world.c \
	src/procs/world.h \
	src/memory/allocation.c \
	src/memory/allocation.h \
	src/memory/arena.c \
	src/memory/arena.h \
	src/memory/descriptors.c \
	src/memory/descriptors.h \
	src/memory/host_lock.c \
	src/memory/host_lock.h \
	src/memory/intervals.c \
	src/memory/intervals.h \
	src/memory/limits.c \
	src/memory/limits.h \
	src/memory/node_memory.c \
	src/memory/node_memory.h \
	src/memory/pages.c \
	src/memory/pages.h \
	src/memory/place.c \
	src/memory/place.h \
	src/memory/reason.c \
	src/memory/reason.h \
	src/memory/sizing.h \
	src/memory/window.c \
	src/memory/window.h \
	src/path/datatypes.c \
	src/path/datatypes.h \
	src/path/dirty.c \
	src/path/dirty.h \
	src/path/op.h \
	src/path/rma.c \
	src/path/rma.h \
	src/path/rma_segments.c \
	src/path/shm.c \
	src/path/shm.h \
	src/path/staging.c \
	src/path/staging.h \
	src/engine/atomics.c \
	src/engine/atomics.h \
	src/engine/barrier.c \
	src/engine/barrier.h \
	src/engine/completion.c \
	src/engine/completion.h \
	src/engine/heap.c \
	src/engine/heap.h \
	src/engine/lifecycle.c \
	src/engine/lifecycle.h \
	src/engine/memory.c \
	src/engine/memory.h \
	src/engine/mutex.c \
	src/engine/mutex.h \
	src/engine/notify.c \
	src/engine/notify.h \
	src/engine/profile.c \
	src/engine/profile.h \
	src/engine/profile_report.c \
	src/engine/progress.c \
	src/engine/progress.h \
	src/engine/route.c \
	src/engine/route.h \
	src/engine/transfer.c \
	src/engine/transfer.h \
	src/engine/vectors.c \
	src/engine/window_choice.c \
	src/engine/window_choice.h \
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
	src/api/words.c

lib_LTLIBRARIES = libarmci.la
libarmci_la_SOURCES =
libarmci_la_LIBADD = src/libinternal.la
libarmci_la_LDFLAGS = -version-info 1:0:0 -export-symbols libarmci.sym
EXTRA_libarmci_la_DEPENDENCIES = libarmci.sym

CLEANFILES += libarmci.sym
libarmci.sym: src/api/calls.h
	$(AM_V_GEN){ echo ARMCI_COMM_WORLD; tr ' ' '\n' <$(srcdir)/src/api/calls.h | \
	    sed -n -e 's/^U(\(.*\))$$/\1 P\1/p' -e 's/^L(\(.*\))$$/\1 p\1/p' | tr ' ' '\n'; } >$@
