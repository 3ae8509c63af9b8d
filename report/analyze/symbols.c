/* Files are read with pread() and never mapped, so one that is cut short or replaced meanwhile cannot raise SIGBUS. */
#include "report/analyze/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/build_id.h"
#include "report/base/names.h"

#define DEBUG_FOLDER "/usr/lib/debug/.build-id"

enum { MAX_NOTES = 4096, MAX_SYMBOLS = 1 << 24, SYMBOLS_PER_READ = 2048, MAX_NAME = 16384, MAX_OVERLAP = 8 };

struct function {
    uint64_t start, size;
    uint64_t name_offset; /* in the file */
    char *name;           /* once it has been asked for */
    bool global;
};

struct module {
    char *path;                        /* of the file that the functions come from */
    VECTOR(struct function) functions; /* by start */
};

static bool read_at(int file, uint64_t offset, void *into, size_t size)
{
    return offset <= INT64_MAX && pread(file, into, size, (off_t)offset) == (ssize_t)size;
}

/* The path comes from a recording, and opening a device or a pipe could have effects or block. */
static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The caller frees them. */
static Elf64_Shdr *read_sections(int file, size_t *count)
{
    Elf64_Ehdr header;
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_shentsize != sizeof(Elf64_Shdr) || !header.e_shnum)
        return NULL;
    *count = header.e_shnum;
    Elf64_Shdr *sections = memory_zeroed(*count, sizeof *sections);
    if (read_at(file, header.e_shoff, sections, *count * sizeof *sections))
        return sections;
    free(sections);
    return NULL;
}

static bool has_build_id(int file, const Elf64_Shdr *sections, size_t count, const char *wanted)
{
    char found[BUILD_ID_TEXT_SIZE] = "";
    for (size_t i = 0; i < count && !*found; i++) {
        unsigned char notes[MAX_NOTES];
        size_t size = sections[i].sh_size < sizeof notes ? sections[i].sh_size : sizeof notes;
        if (sections[i].sh_type == SHT_NOTE && read_at(file, sections[i].sh_offset, notes, size))
            build_id_from_notes(notes, size, sections[i].sh_addralign, found);
    }
    return strcmp(found, wanted) == 0;
}

static void read_functions(struct module *module, int file, const Elf64_Shdr *table, const Elf64_Shdr *names)
{
    uint64_t total = table->sh_size / sizeof(Elf64_Sym);
    Elf64_Sym symbols[SYMBOLS_PER_READ];
    for (uint64_t first = 0; first < total && first < MAX_SYMBOLS; first += SYMBOLS_PER_READ) {
        size_t count = total - first < SYMBOLS_PER_READ ? total - first : SYMBOLS_PER_READ;
        if (!read_at(file, table->sh_offset + first * sizeof *symbols, symbols, count * sizeof *symbols))
            return;
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
            if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF || !symbol->st_size ||
                symbol->st_name >= names->sh_size)
                continue;
            struct function function = {symbol->st_value, symbol->st_size, names->sh_offset + symbol->st_name, NULL,
                                        ELF64_ST_BIND(symbol->st_info) != STB_LOCAL};
            VECTOR_PUSH(module->functions, function);
        }
    }
}

/* Returns whether the file has functions in a table of this type. */
static bool read_table(struct module *module, const char *path, const char *build_id, uint32_t type)
{
    int file = open_regular(path);
    if (file < 0)
        return false;
    size_t count = 0;
    Elf64_Shdr *sections = read_sections(file, &count);
    if (sections && has_build_id(file, sections, count, build_id)) {
        const Elf64_Shdr *table = sections;
        while (table < sections + count && table->sh_type != type)
            table++;
        if (table < sections + count && table->sh_link < count && sections[table->sh_link].sh_type == SHT_STRTAB)
            read_functions(module, file, table, &sections[table->sh_link]);
    }
    free(sections);
    close(file);
    if (module->functions.count)
        module->path = memory_string(path);
    return module->path != NULL;
}

static bool read_debug_file(struct module *module, const char *build_id)
{
    if (strlen(build_id) <= 2 || build_id[strspn(build_id, "0123456789abcdef")])
        return false;
    char *path = memory_format(DEBUG_FOLDER "/%.2s/%s.debug", build_id, build_id + 2);
    bool found = read_table(module, path, build_id, SHT_SYMTAB);
    free(path);
    return found;
}

/* Of several names for one function, the search meets the last first: a global one. */
static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->global != b->global)
        return a->global - b->global;
    return COMPARE(a->name_offset, b->name_offset);
}

static struct module *find_module(struct symbols *symbols, const char *path, const char *build_id)
{
    uint64_t key = hash_text(hash_text(0, path), build_id);
    struct module *module = map_get(&symbols->modules, key);
    if (module)
        return module;
    module = memory_zeroed(1, sizeof *module);
    map_put(&symbols->modules, key, module);
    if (read_table(module, path, build_id, SHT_SYMTAB) || read_debug_file(module, build_id) ||
        read_table(module, path, build_id, SHT_DYNSYM))
        qsort(module->functions.items, module->functions.count, sizeof(struct function), compare_functions);
    return module;
}

/* Only a function that covers the address: in stripped code the nearest exported one is some other function. */
static struct function *function_at(const struct module *module, uint64_t address)
{
    size_t low = 0, high = module->functions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (module->functions.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= low && back <= MAX_OVERLAP; back++) {
        struct function *function = &module->functions.items[low - back];
        if (address - function->start < function->size)
            return function;
    }
    return NULL;
}

static char *read_name(const char *path, uint64_t offset)
{
    char name[MAX_NAME + 1];
    int file = open_regular(path);
    ssize_t length = 0;
    if (file >= 0 && offset <= INT64_MAX)
        length = pread(file, name, MAX_NAME, (off_t)offset);
    if (file >= 0)
        close(file);
    name[length > 0 ? length : 0] = 0;
    name[strcspn(name, "@")] = 0; /* its version */
    return names_demangle(name);
}

const char *symbols_function(struct symbols *symbols, const struct profile_frame *frame)
{
    if (!frame->file || !*frame->file || !frame->position)
        return NULL;
    struct module *module = find_module(symbols, frame->file, frame->function ? frame->function : "");
    /* The return address of a call that never returns may be the first byte of the next function. */
    struct function *function = function_at(module, frame->position - 1);
    if (function && !function->name)
        function->name = read_name(module->path, function->name_offset);
    return function && *function->name ? function->name : NULL;
}

void symbols_describe(struct symbols *symbols, struct buffer *text, const struct profile_frame *frame)
{
    const char *function = symbols_function(symbols, frame);
    if (function)
        buffer_add(text, function);
    else if (frame->file && *frame->file)
        buffer_format(text, "%s+0x%" PRIx64, basename(frame->file), frame->position);
    else
        buffer_format(text, "0x%" PRIx64, frame->position);
}

void symbols_free(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->modules.capacity; i++) {
        struct module *module = symbols->modules.entries[i].value;
        if (!module)
            continue;
        for (size_t j = 0; j < module->functions.count; j++)
            free(module->functions.items[j].name);
        free(module->functions.items);
        free(module->path);
        free(module);
    }
    map_free(&symbols->modules);
}
