/* Where the loader has put the program and its libraries. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_MODULE_H
#define KHOOK_COLLECTOR_BASE_MODULE_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct module_span {
    uintptr_t start, end;
};

static inline bool module_holds(struct module_span span, const void *address)
{
    return (uintptr_t)address >= span.start && (uintptr_t)address < span.end;
}

struct module_span module_span(const struct dl_phdr_info *module);

/* Empty when no module holds the address. It takes the loader's lock. */
struct module_span module_span_around(const void *address);

#endif
