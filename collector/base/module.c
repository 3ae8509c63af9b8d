#include "collector/base/module.h"

struct module_span module_span(const struct dl_phdr_info *module)
{
    struct module_span span = {UINTPTR_MAX, 0};
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (start < span.start)
            span.start = start;
        if (start + segment->p_memsz > span.end)
            span.end = start + segment->p_memsz;
    }
    return span;
}

struct search {
    const void *address;
    struct module_span found;
};

static int try_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct module_span span = module_span(module);
    if (!module_holds(span, search->address))
        return 0;
    search->found = span;
    return 1;
}

struct module_span module_span_around(const void *address)
{
    struct search search = {.address = address};
    dl_iterate_phdr(try_module, &search);
    return search.found;
}
