/* Finding the best kind of window that works. */
#ifndef ARX_WINDOW_CHOICE_H
#define ARX_WINDOW_CHOICE_H

/* Collective. Starts the arenas with that kind, or ends the job. */
void arx_window_choose(void);

#endif
