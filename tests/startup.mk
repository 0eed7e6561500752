# Further tests of start-up and shut-down.
check_PROGRAMS += tests/scripts/default_mode tests/scripts/mixed_atomics tests/scripts/mpi_finalize
script_tests += tests/scripts/default_mode.sh tests/scripts/mpi_finalize.sh
EXTRA_DIST += tests/scripts/fake_node.c tests/scripts/finalize_tool.c
