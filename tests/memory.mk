# Further tests of memory.
