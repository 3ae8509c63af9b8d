/* The second way in. A launcher may take khook out of a worker's LD_PRELOAD, or put the driver in front of it, and the
 * worker's GPU work would be missed in silence. The driver itself loads the library that CUDA_INJECTION64_PATH names,
 * so for such a worker, and only if no other tool has it, that variable names khook. Safe in a vfork child. */
#ifndef KHOOK_PRELOAD_INJECTION_H
#define KHOOK_PRELOAD_INJECTION_H

#include <alloca.h>
#include <stddef.h>

/* How many pointers the environment of a program that is about to be started needs; 0 if it is to stay as it is. */
size_t injection_room(const char *program, char *const *environment);

char *const *injection_extend(char *const *environment, char **room);

/* Changes the variable `environment`, with memory that lasts until the calling function returns. */
#define INJECTION_APPLY(program, environment)                                              \
    do {                                                                                   \
        size_t room_ = injection_room(program, environment);                               \
        if (room_)                                                                         \
            (environment) = injection_extend(environment, alloca(room_ * sizeof(char *))); \
    } while (0)

#endif
