/* Reads the SIMGPU_* variables for the simulated driver and CUPTI. A bad value ends the process: a test must not pass
 * because its switch was ignored. Any thread may call these. */
#ifndef TESTS_SIM_SWITCHES_H
#define TESTS_SIM_SWITCHES_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIMGPU_FAILURE_STATUS = 86 };

static inline const char *switch_text(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static inline _Noreturn void switch_refuse(const char *name, const char *value)
{
    dprintf(STDERR_FILENO, "simgpu: %s cannot be \"%s\"; see docs/internals/simulator.md\n", name, value);
    _Exit(SIMGPU_FAILURE_STATUS);
}

static inline uint64_t switch_parse_number(const char *name, const char *value)
{
    char *end = NULL;
    uint64_t number = strtoull(value, &end, 0);
    if (end == value || *end)
        switch_refuse(name, value);
    return number;
}

static inline uint64_t switch_number(const char *name, uint64_t fallback)
{
    const char *value = switch_text(name, NULL);
    return value ? switch_parse_number(name, value) : fallback;
}

/* The position of the value in `choices`, which ends with NULL and starts with the default. */
static inline int switch_choice(const char *name, const char *const *choices)
{
    const char *value = switch_text(name, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0)
            return i;
    switch_refuse(name, value);
}

#endif
