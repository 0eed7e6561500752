src_libinternal_la_SOURCES += \
	src/api/lifecycle.c \
	src/api/queries.c \
	src/api/topology.c \
	src/base/fail.c src/base/fail.h \
	src/base/settings.c src/base/settings.h \
	src/base/text.c src/base/text.h \
	src/os/descriptors.c src/os/descriptors.h \
	src/os/kernel_files.c src/os/kernel_files.h \
	src/os/libraries.c src/os/libraries.h \
	src/os/liveness.c src/os/liveness.h \
	src/os/processors.c src/os/processors.h \
	src/os/rdma.c src/os/rdma.h \
	src/procs/environment.c src/procs/environment.h \
	src/procs/finalize.c src/procs/finalize.h \
	src/procs/mode.h \
	src/procs/mpi_calls.c src/procs/mpi_calls.h \
	src/procs/mpi_family.c src/procs/mpi_family.h \
	src/procs/quirks.c src/procs/quirks.h \
	src/procs/world.c src/procs/world.h \
	src/runtime/hardware_rma.c src/runtime/hardware_rma.h \
	src/runtime/hint.c src/runtime/hint.h \
	src/runtime/lifecycle.c src/runtime/lifecycle.h \
	src/runtime/mode.c src/runtime/mode.h \
	src/runtime/mpi_finalize.c src/runtime/mpi_finalize.h \
	src/runtime/self_test.c src/runtime/self_test.h \
	src/server/hidden_ranks.c src/server/hidden_ranks.h \
	src/server/placement.c src/server/placement.h
