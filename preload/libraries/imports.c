#include "preload/libraries/imports.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collector/base/module.h"

#ifdef __aarch64__
enum { CALLED = R_AARCH64_JUMP_SLOT, POINTED_AT = R_AARCH64_GLOB_DAT };
#else
enum { CALLED = R_X86_64_JUMP_SLOT, POINTED_AT = R_X86_64_GLOB_DAT };
#endif

struct image {
    const void *inside;
    uintptr_t bias;
    struct module_span span, read_only; /* the second: what the loader protected once it had filled it in */
    const ElfW(Dyn) * dynamic;
};

static int read_headers(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct image *image = context;
    image->span = module_span(module);
    if (!module_holds(image->span, image->inside))
        return 0;
    uintptr_t page = (uintptr_t)getpagesize();
    image->bias = module->dlpi_addr;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = image->bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            image->dynamic = (const ElfW(Dyn) *)start;
        if (segment->p_type == PT_GNU_RELRO)
            image->read_only = (struct module_span){start & -page, (start + segment->p_memsz) & -page};
    }
    return 1;
}

static uintptr_t dynamic_value(const struct image *image, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = image->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* The loader adds the bias to these itself, unless the dynamic section cannot be written. */
static const void *dynamic_table(const struct image *image, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_value(image, tag);
    if (address && !module_holds(image->span, (const void *)address))
        address += image->bias;
    return (const void *)address;
}

static void store(const struct image *image, void **slot, void *function)
{
    size_t size = (size_t)getpagesize();
    void *page = (void *)((uintptr_t)slot & -size);
    bool is_protected = module_holds(image->read_only, slot);
    if (is_protected && mprotect(page, size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect(page, size, PROT_READ);
}

struct redirection {
    const char *part;
    imports_choice choose;
    void *context;
};

static void redirect_table(const struct image *image, ElfW(Sxword) table, ElfW(Sxword) size,
                           const struct redirection *wanted)
{
    const ElfW(Rela) *entries = dynamic_table(image, table);
    const ElfW(Sym) *symbols = dynamic_table(image, DT_SYMTAB);
    const char *names = dynamic_table(image, DT_STRTAB);
    size_t count = entries && symbols && names ? dynamic_value(image, size) / sizeof *entries : 0;
    for (size_t i = 0; i < count; i++) {
        unsigned type = ELF64_R_TYPE(entries[i].r_info);
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        if ((type != CALLED && type != POINTED_AT) || symbol->st_shndx == SHN_UNDEF ||
            ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !strstr(names + symbol->st_name, wanted->part))
            continue;
        /* Until a lazy import's first call, its slot points at a stub in the library itself. */
        void **slot = (void **)(image->bias + entries[i].r_offset);
        if (!module_holds(image->span, *slot))
            continue;
        void *other =
            wanted->choose(wanted->context, names + symbol->st_name, (void *)(image->bias + symbol->st_value));
        if (other)
            store(image, slot, other);
    }
}

void imports_redirect(const void *address, const char *part, imports_choice choose, void *context)
{
    struct image image = {.inside = address};
    if (!dl_iterate_phdr(read_headers, &image) || !image.dynamic)
        return;
    struct redirection wanted = {part, choose, context};
    redirect_table(&image, DT_JMPREL, DT_PLTRELSZ, &wanted);
    redirect_table(&image, DT_RELA, DT_RELASZ, &wanted);
}
