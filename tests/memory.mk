# Further tests of memory.
api_tests += tests/api/addresses tests/api/malloc_cost
