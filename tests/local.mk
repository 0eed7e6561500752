# Test programs carry no _SOURCES line: each is the .c file of its name, and takes the default LDADD.
AM_CPPFLAGS += -I$(srcdir)/tests/support

check_LTLIBRARIES = tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = \
	tests/support/expect.c tests/support/expect.h \
	tests/support/job.c tests/support/job.h \
	tests/support/reference.c tests/support/reference.h \
	tests/support/turns.c tests/support/turns.h
tests_support_libsupport_la_LDFLAGS =
LDADD = tests/support/libsupport.la libarmci.la -ldl
AM_LDFLAGS = -no-install

api_tests = \
	tests/api/addresses \
	tests/api/atomics \
	tests/api/busy_target \
	tests/api/collectives \
	tests/api/contiguous \
	tests/api/footprint \
	tests/api/groups \
	tests/api/handles \
	tests/api/lifecycle \
	tests/api/long_vectors \
	tests/api/malloc_cost \
	tests/api/memory \
	tests/api/memory_held \
	tests/api/model \
	tests/api/model_churn \
	tests/api/mutexes \
	tests/api/nonblocking \
	tests/api/ordering \
	tests/api/paths \
	tests/api/polling \
	tests/api/progress \
	tests/api/rounding \
	tests/api/shapes \
	tests/api/single_put \
	tests/api/threads \
	tests/api/topology \
	tests/api/trap_flow_control \
	tests/api/trap_lock_is_held \
	tests/api/trap_passive_epoch \
	tests/api/trap_put_then_get \
	tests/api/trap_shared_pointers

# These need no launcher.
unit_tests = \
	tests/unit/advice tests/unit/arenas tests/unit/cache tests/unit/descriptors tests/unit/kernels \
	tests/unit/quirks tests/unit/requests tests/unit/settings tests/unit/shapes tests/unit/waiters \
	tests/unit/pages tests/unit/pacing tests/unit/processors tests/unit/receive_ring \
	tests/unit/stripes tests/unit/locks
unit_libraries = tests/support/libsupport.la src/libinternal.la
tests_unit_advice_LDADD = $(unit_libraries)
tests_unit_arenas_LDADD = $(unit_libraries)
tests_unit_cache_LDADD = $(unit_libraries)
tests_unit_descriptors_LDADD = $(unit_libraries)
tests_unit_kernels_LDADD = $(unit_libraries)
tests_unit_locks_LDADD = $(unit_libraries)
tests_unit_pacing_LDADD = $(unit_libraries)
tests_unit_pages_LDADD = $(unit_libraries) -ldl
tests_unit_processors_LDADD = $(unit_libraries)
tests_unit_receive_ring_LDADD = $(unit_libraries)
tests_unit_stripes_LDADD = $(unit_libraries)
tests_unit_quirks_LDADD = $(unit_libraries)
tests_unit_requests_LDADD = $(unit_libraries)
tests_unit_settings_LDADD = $(unit_libraries)
tests_unit_shapes_LDADD = $(unit_libraries)
tests_unit_waiters_LDADD = $(unit_libraries)
tests_scripts_allocate_SOURCES = \
	tests/scripts/allocate.c tests/scripts/mock_system.c tests/scripts/mock_system.h
tests_scripts_unload_LDADD = -ldl
tests_scripts_stranger_LDADD = $(unit_libraries)
tests_stress_large_world_SOURCES = \
	tests/stress/large_world.c tests/stress/simulated_world.c tests/stress/simulated_world.h
tests_stress_large_world_LDADD = $(unit_libraries)
tests_scripts_saturated_server_LDADD = $(unit_libraries)
tests_scripts_hot_block_LDADD = $(unit_libraries)
tests_scripts_large_job_credit_LDADD = $(unit_libraries)
tests_scripts_served_locks_LDADD = $(unit_libraries)
tests_scripts_served_windows_LDADD = $(unit_libraries)

script_tests = \
	tests/abi/interface.sh tests/clients/global_arrays.sh tests/scripts/examples.sh \
	tests/scripts/hidden_rank_life.sh tests/scripts/mistakes.sh tests/scripts/profile.sh \
	tests/scripts/servers.sh tests/scripts/settings.sh tests/scripts/start_and_end.sh \
	tests/scripts/tools.sh tests/scripts/windows.sh tests/scripts/default_mode.sh \
	tests/scripts/mpi_finalize.sh
# Only the full matrix has these. They check the project's own files, or simulate rare conditions.
full_script_tests = \
	tests/abi/other_mpi.sh tests/scripts/configure.sh tests/scripts/containers.sh \
	tests/scripts/hangs.sh tests/scripts/harness.sh tests/scripts/layers.sh tests/scripts/manual.sh \
	tests/scripts/plots.sh tests/scripts/processors.sh tests/scripts/shared_node.sh
stress_tests = tests/stress/load.sh tests/stress/mutants.sh tests/stress/scale.sh tests/stress/soak.sh

check_PROGRAMS = $(unit_tests) tests/abi/layout $(api_tests) \
	tests/scripts/leave tests/scripts/profiled tests/scripts/suspend \
	tests/scripts/allocate tests/scripts/busy_threads tests/scripts/make_mistake \
	tests/scripts/server_traps tests/scripts/served_windows tests/scripts/start_and_end \
	tests/scripts/unload tests/scripts/stranger tests/scripts/absent_callers tests/scripts/served_locks \
	tests/scripts/no_communicators tests/scripts/paused_server tests/scripts/saturated_server \
	tests/scripts/default_mode tests/scripts/mixed_atomics tests/scripts/mpi_finalize \
	tests/scripts/hot_block tests/scripts/large_job_credit \
	tests/stress/load tests/stress/large_node tests/stress/large_world \
	tests/stress/counter_flood tests/rdma/network_card tests/rdma/plain_mpi
TESTS = $(unit_tests) tests/abi/layout $(api_tests) $(script_tests)
EXTRA_DIST += $(script_tests) $(full_script_tests) $(stress_tests) \
	tests/scripts/installed.sh tests/stress/mutants.txt \
	tests/scripts/fake_node.c tests/scripts/finalize_tool.c \
	tests/abi/legacy_source.c tests/abi/names.txt tests/fixtures/profile-1.0.0.json tests/abi/other_mpi.c \
	tests/rdma/guest tests/rdma/launch tests/rdma/node-agent tests/rdma/suite.sh \
	tests/clients/ga_client.c tests/clients/ga_client.F90 tests/clients/ga_profiled.c

.PHONY: check-full check-servers check-strict check-stress
check-full:
	$(MAKE) $(AM_MAKEFLAGS) check TEST_FULL=1 TESTS='$(TESTS) $(full_script_tests)'
check-servers:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(api_tests)' TEST_SERVERS=all
check-strict:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(api_tests)' STRICT_MPI=$${STRICT_MPI:-1}
check-stress:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(stress_tests)'

# Preloaded, so they are built without libtool, also when the library is static only.
preloads = tests/support/simulation.so tests/support/strict.so
strict_sources = tests/support/strict_handles.c tests/support/strict_requests.c \
	tests/support/strict_rma.c tests/support/strict.h
check_DATA = $(preloads)
CLEANFILES += $(preloads)
simulation_sources = tests/support/simulation.c tests/support/finalize_alarm.c
EXTRA_DIST += $(simulation_sources) $(strict_sources)
tests/support/simulation.so: $(simulation_sources)
tests/support/strict.so: $(strict_sources)
$(preloads):
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) -O2 -g -fPIC \
	    -shared $(LDFLAGS) -o $@ $(filter %.c,$^) -ldl

TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh --comments
SH_LOG_DRIVER = $(LOG_DRIVER)
LOG_COMPILER = $(srcdir)/tests/support/run-test
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_srcdir)' LAUNCHER='$(LAUNCHER)' MPICC='$(MPICC)' \
	MPICXX='$(MPICXX)' MPIFC='$(MPIFC)' TEST_CFLAGS='$(CFLAGS) $(LDFLAGS)';
EXTRA_DIST += tests/support/launch tests/support/node-agent tests/support/run-test \
	tests/support/tap.sh tests/support/thread-sanitizer.txt

installcheck-local: $(preloads)
	@$(AM_TESTS_ENVIRONMENT) bindir='$(DESTDIR)$(bindir)' libdir='$(DESTDIR)$(libdir)' \
	    includedir='$(DESTDIR)$(includedir)' pkgdatadir='$(DESTDIR)$(pkgdatadir)' \
	    $(srcdir)/tests/scripts/installed.sh | awk '{print} /^not ok/ {bad = 1} /^ok/ {ran = 1} \
	    END {exit bad || !ran}'
