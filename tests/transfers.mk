# Further tests of transfers.
