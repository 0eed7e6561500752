src_libinternal_la_SOURCES += \
	src/api/groups.c \
	src/api/memory.c \
	src/base/alloc.c src/base/alloc.h \
	src/base/reason.c src/base/reason.h \
	src/base/trees.h \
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
	src/os/host_lock.c src/os/host_lock.h \
	src/os/limits.c src/os/limits.h \
	src/os/pages.c src/os/pages.h \
	src/os/shared_mappings.c src/os/shared_mappings.h \
	src/procs/group.c src/procs/group.h \
	src/procs/hosts_lock.c src/procs/hosts_lock.h \
	src/procs/registrations.c src/procs/registrations.h \
	src/procs/shared_files.c src/procs/shared_files.h
