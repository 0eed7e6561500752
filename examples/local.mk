examples = examples/halo examples/node_matrix examples/prefetch_tasks examples/put_get \
	examples/task_counter
noinst_PROGRAMS = $(examples)
examples_halo_LDADD = libarmci.la
examples_node_matrix_LDADD = libarmci.la
examples_prefetch_tasks_LDADD = libarmci.la
examples_put_get_LDADD = libarmci.la
examples_task_counter_LDADD = libarmci.la

nobase_dist_pkgdata_DATA = $(examples:=.c) examples/global_arrays.c examples/profiler.c \
	examples/cmake/CMakeLists.txt

# The tests' launcher knows what each MPI needs in order to run as root, or on one core.
.PHONY: example
example: examples/put_get tests/support/simulation.so
	@LAUNCHER='$(LAUNCHER)' $(srcdir)/tests/support/launch 1x2 examples/put_get
