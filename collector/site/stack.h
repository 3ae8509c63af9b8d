/* The calling thread's stacks, as FORMAT_STACK numbers; 0 when there is none. Any thread. */
#ifndef KHOOK_COLLECTOR_SITE_STACK_H
#define KHOOK_COLLECTOR_SITE_STACK_H

#include <stdint.h>

#include "common/numbers.h"

/* Loads the unwinder. Called once, when CUDA starts, unless stacks are off. */
void stack_start(void);

/* Without khook's own frames. */
enum stack_number stack_native(void);

/* Set once by the Python adapter; NULL in a process without Python. */
extern uint32_t (*_Atomic stack_python)(void);

#endif
