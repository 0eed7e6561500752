bin_PROGRAMS = tools/armci-bench tools/armci-check
relative_rpath = -Wl,-rpath,'$$ORIGIN/$(call relative,$(bindir),$(libdir))'

bench_sources = \
	tools/bench/allocation.c tools/bench/busy_target.c tools/bench/collectives.c \
	tools/bench/elements.c tools/bench/elements.h tools/bench/harness.c tools/bench/harness.h \
	tools/bench/main.c tools/bench/rows.h tools/bench/sleeping_ranks.c tools/bench/space.c \
	tools/bench/sweep.c tools/bench/synchronisation.c tools/bench/tasks.c \
	tools/bench/transfers.c tools/bench/transfers.h tools/bench/two_cores.c \
	tools/bench/two_cores.h tools/bench/wire.c
tools_armci_bench_SOURCES = $(bench_sources)
tools_armci_bench_LDADD = libarmci.la -lm -lpthread
tools_armci_bench_LDFLAGS = $(relative_rpath)
tools_armci_check_SOURCES = \
	tools/check/accept.c tools/check/accept.h tools/check/check.h tools/check/job.c \
	tools/check/launch.c tools/check/main.c tools/check/progress.c \
	tools/check/races.c tools/check/report.c tools/check/transfers.c
tools_armci_check_LDADD = libarmci.la
tools_armci_check_LDFLAGS = $(relative_rpath)

# armci-bench-compare builds these against each ARMCI.
benchdir = $(pkgdatadir)/bench
dist_bench_DATA = $(bench_sources) tools/bench/global_arrays.c

dist_bin_SCRIPTS = tools/armci-heatmap
bin_SCRIPTS = tools/armci-config tools/armci-bench-compare
$(bin_SCRIPTS): %: %.in Makefile
	$(substitute) && chmod +x $@

CLEANFILES += $(bin_SCRIPTS)
EXTRA_DIST += tools/armci-config.in tools/armci-bench-compare.in
