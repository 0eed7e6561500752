/* One line of advice, during the run, for a job that has fallen back to pure RMA and is losing time
 * by it. A job that is killed at its time limit never reaches its end, so the line cannot wait.
 *
 * A few ranks watch how long they wait for other nodes. One that has waited too long tells rank 0,
 * which prints the line once. Nobody waits for these messages. */
#pragma once

/* Both are collective. A job whose user has chosen its mode gets no advice. */
void arx_hint_start(void);
void arx_hint_stop(void);
