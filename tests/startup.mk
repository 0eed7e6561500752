# Further tests of startup.
