/* Writes the pulse (common/pulse_format.h) four times a second, and has a hang announced. It has a thread of its own,
 * which never calls CUDA or CUPTI and never waits for a thread that does: those calls can hang too. */
#ifndef KHOOK_COLLECTOR_LIFE_PULSE_H
#define KHOOK_COLLECTOR_LIFE_PULSE_H

#include <stdbool.h>

/* Any of the program's threads. These wait, but never long, until all that is known is on disk: programs often abort
 * at once. The first takes what any call of the driver has returned. Neither changes errno. */
void pulse_note_error(int result, const char *call);
void pulse_note_refusal(void);

/* The rest only for the worker. */

/* Makes room in the recording. */
bool pulse_create(void);

/* `folder` must last. */
void pulse_start(const char *folder);

/* In each round. Returns whether a thread waits for a write. */
bool pulse_tick(void);

/* Around each write. The first may ask the timer which work has not ended. */
void pulse_before_write(void);
void pulse_after_write(void);

/* Before the last write; and when the process goes on after all. */
void pulse_end(void);
void pulse_go_on(void);

#endif
