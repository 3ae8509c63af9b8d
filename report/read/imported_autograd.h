/* PyTorch runs a backward pass on threads of its own, while the thread that called backward() waits. This gives those
 * threads the caller's ranges and Python frames. For imported_scopes.c; one thread. */
#ifndef KHOOK_REPORT_READ_IMPORTED_AUTOGRAD_H
#define KHOOK_REPORT_READ_IMPORTED_AUTOGRAD_H

#include "report/read/imported.h"

/* The calls and scopes are in order on each thread. Copies are added after the scopes, and are not in order. */
void imported_autograd_lend_scopes(struct imported *imported);

#endif
