# Further tests of transfers.
api_tests += tests/api/long_vectors
unit_tests += tests/unit/locks
tests_unit_locks_LDADD = $(unit_libraries)
check_PROGRAMS += tests/scripts/hot_block tests/scripts/large_job_credit
tests_scripts_hot_block_LDADD = $(unit_libraries)
tests_scripts_large_job_credit_LDADD = $(unit_libraries)
