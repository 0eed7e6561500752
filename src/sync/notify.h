/* This module implements armci_notify and armci_notify_wait, which send counted signals from one
 * rank to another. A signal arrives only after the sender's earlier operations on the receiving
 * rank have completed. */
#pragma once

void arx_notify_start(void);
void arx_notify_stop(void);

/* Sends a signal to `proc`, and returns the number of signals sent to `proc` so far. */
long arx_notify_send(int proc);

/* Waits for the next signal from `proc`, and stores that signal's number, which counts from 1, in
 * `*number`. Returns how many signals have arrived from `proc` in all. */
long arx_notify_wait(int proc, long *number);
