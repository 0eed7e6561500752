/* armci_notify and armci_notify_wait: counted signals from one rank to another. A signal arrives
 * only after the sender's earlier operations on that rank. */
#pragma once

void arx_notify_start(void);
void arx_notify_stop(void);

/* Returns the number of signals sent to `proc` so far. */
long arx_notify_send(int proc);

/* Waits for the next signal, whose number it stores. Returns the number received. */
long arx_notify_wait(int proc, long *number);
