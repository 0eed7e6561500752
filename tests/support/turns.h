/* Ranks take turns through a file, so that one which waits for its turn stays out of MPI. A call
 * that waits for such a rank hangs, whatever the speed of the machine. */
#ifndef TURNS_H
#define TURNS_H

/* Both are collective. */
void turns_start(void);
void turns_finish(void);

/* Turns count up from 1. */
void give_turn(long turn);
void await_turn(long turn);

#endif
