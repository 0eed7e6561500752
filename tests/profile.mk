# Further tests of profile.
