# Test programs carry no _SOURCES line: each is the .c file of its name, and takes the default LDADD.
AM_CPPFLAGS += -I$(srcdir)/tests/support

check_LTLIBRARIES = tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = \
	tests/support/expect.c tests/support/expect.h \
	tests/support/job.c tests/support/job.h \
	tests/support/reference.c tests/support/reference.h
tests_support_libsupport_la_LDFLAGS =
LDADD = tests/support/libsupport.la libarmci.la -ldl
AM_LDFLAGS = -no-install

api_tests = \
	tests/api/atomics \
	tests/api/busy_target \
	tests/api/collectives \
	tests/api/contiguous \
	tests/api/groups \
	tests/api/handles \
	tests/api/lifecycle \
	tests/api/memory \
	tests/api/model \
	tests/api/mutexes \
	tests/api/ordering \
	tests/api/paths \
	tests/api/progress \
	tests/api/shapes \
	tests/api/threads \
	tests/api/topology \
	tests/api/trap_flow_control \
	tests/api/trap_lock_is_held \
	tests/api/trap_passive_epoch \
	tests/api/trap_put_then_get \
	tests/api/trap_shared_pointers

check_PROGRAMS = $(api_tests)
TESTS = $(api_tests)

# Preloaded, so they are built without libtool, also when the library is static only.
preloads = tests/support/simulation.so tests/support/strict.so
strict_sources = tests/support/strict_handles.c tests/support/strict_rma.c tests/support/strict.h
check_DATA = $(preloads)
CLEANFILES += $(preloads)
EXTRA_DIST += tests/support/simulation.c $(strict_sources)
tests/support/simulation.so: tests/support/simulation.c
tests/support/strict.so: $(strict_sources)
$(preloads):
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) -O2 -g -fPIC \
	    -shared -o $@ $(filter %.c,$^) -ldl

TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh --comments
SH_LOG_DRIVER = $(LOG_DRIVER)
LOG_COMPILER = $(srcdir)/tests/support/run-test
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_srcdir)' LAUNCHER='$(LAUNCHER)' MPICC='$(MPICC)' \
	MPICXX='$(MPICXX)' MPIFC='$(MPIFC)' TEST_CFLAGS='$(CFLAGS) $(LDFLAGS)';
EXTRA_DIST += tests/support/launch tests/support/node-agent tests/support/run-test tests/support/tap.sh
