/* Reads the calling thread's Python frames without the GIL. A thread that is inside a C call cannot have its own frames
 * changed, and they keep their code and its names alive. No reference count is touched. Any thread. */
#ifndef KHOOK_PRELOAD_PYTHON_FRAMES_H
#define KHOOK_PRELOAD_PYTHON_FRAMES_H

#include "preload/python/cpython.h"

/* The file name under which khook's own Python code is compiled. Its frames are left out. */
#define FRAMES_OWN_FILE "<khook>"

#define FRAMES_MAX_TEXT 1024

/* Chooses this interpreter's layout, after cpython_load(). False when khook does not know it. */
bool frames_load(void);

/* A thread that works for another, which waits for it, borrows that one's frames: its stacks then go on into those. */
struct frames_loan;

/* This thread's stack as it is now, for free(). NULL if stacks are not read, or there is no memory. */
struct frames_loan *frames_lend(void);

/* `loan` may be NULL. It must last until the thread borrows another. */
void frames_borrow(const struct frames_loan *loan);

/* Sets stack_python, or tells the user why there are no Python stacks. */
void frames_start(void);

/* The name and the file of the innermost module whose top level is running. NULL unless this thread holds the GIL and
 * frames_load() succeeded. It runs no Python code. */
const char *frames_running_module(char file[FRAMES_MAX_TEXT]);

/* The thread's innermost frame; NULL without one, or unless frames_load() succeeded. */
const void *frames_innermost(void);

/* The first argument of the next frame from `*cursor` on that runs `code`, which must have one; NULL after the last.
 * Without `code` it is that of any function, and this thread must hold the GIL. */
PyObject *frames_next_argument(const void **cursor, const PyObject *code);

#endif
