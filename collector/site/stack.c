#include "collector/site/stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/base/define.h"
#include "collector/base/loader.h"
#include "collector/base/module.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "common/build_id.h"

enum { MAX_FRAMES = 128 };

typedef int (*unwinder)(void **addresses, int size);

uint32_t (*_Atomic stack_python)(void);

static _Atomic unwinder unwind;
static struct module_span own_code;

/* To test an address in code that has no unwind tables, libunwind reads and writes a pipe of its own. If the program
 * closes those descriptors and opens files under their numbers, libunwind would damage the files. */
static struct {
    bool watched;
    bool once_per_tick; /* when every launch is unwound, two system calls would cost more than the unwinding */
    int ends[2];
    ino_t inode;
    _Atomic long checked_tick;
} probe_pipe;

static ino_t pipe_inode(int descriptor)
{
    struct stat status;
    bool is_pipe = fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode);
    return is_pipe ? status.st_ino : 0;
}

static bool pipe_is_intact(void)
{
    struct timespec now = {0};
    if (!probe_pipe.watched)
        return true;
    if (probe_pipe.once_per_tick && clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0 &&
        now.tv_nsec == probe_pipe.checked_tick)
        return true;
    if (pipe_inode(probe_pipe.ends[0]) != probe_pipe.inode || pipe_inode(probe_pipe.ends[1]) != probe_pipe.inode)
        return false;
    probe_pipe.checked_tick = now.tv_nsec;
    return true;
}

/* The first unwinding opens the pipe. A pipe of our own, opened and closed just before, tells which numbers it gets. */
static void warm_up(unwinder libunwind)
{
    /* A program that has closed its standard streams must not find the pipe in their place. */
    int fillers[STDERR_FILENO + 2];
    int filler_count = 0;
    do
        fillers[filler_count] = open("/", O_PATH | O_CLOEXEC);
    while (fillers[filler_count] >= 0 && fillers[filler_count++] <= STDERR_FILENO && filler_count <= STDERR_FILENO);

    bool predicted = pipe2(probe_pipe.ends, O_CLOEXEC) == 0;
    if (predicted) {
        close(probe_pipe.ends[0]);
        close(probe_pipe.ends[1]);
    }
    void *addresses[2];
    libunwind(addresses, 2);
    probe_pipe.inode = predicted ? pipe_inode(probe_pipe.ends[0]) : 0;
    probe_pipe.watched = probe_pipe.inode && probe_pipe.inode == pipe_inode(probe_pipe.ends[1]);
    probe_pipe.once_per_tick = state_settings()->stacks == STACKS_ALL;

    while (filler_count)
        close(fillers[--filler_count]);
}

/* Opened privately: in the global scope its _Unwind_* functions would replace libgcc's, and crash C++ code. */
static unwinder open_libunwind(void)
{
    char path[PATH_MAX];
    void *library = NULL;
    if (loader_beside("khook/libunwind.so.8", path, sizeof path))
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwinder found = NULL;
    if (library)
        found = (unwinder)loader_dlsym(library, "unw_backtrace");
    dlerror();
    return found;
}

/* libunwind takes a lock in the very last moment of a thread's life. By then ThreadSanitizer, which replaces the locks,
 * has freed its own record of the thread, and crashes. */
static bool locks_are_replaced(void)
{
    return !module_holds(module_span_around((const void *)pthread_mutex_consistent), (const void *)pthread_mutex_lock);
}

void stack_start(void)
{
    int saved_errno = errno;
    own_code = module_span_around((const void *)stack_start);

    /* glibc loads its unwinder on first use, which is better done here than under a launch. */
    void *addresses[2];
    backtrace(addresses, 2);

    unwinder libunwind = NULL;
    if (!locks_are_replaced())
        libunwind = open_libunwind();
    Dl_info module;
    if (libunwind && dladdr((const void *)libunwind, &module))
        define_fact("unwinder", module.dli_fname);
    if (libunwind)
        warm_up(libunwind);
    else if (state_settings()->stacks == STACKS_ALL)
        notice_tell(
            "libunwind.so.8 is missing or cannot be used here, so KHOOK_STACKS=all uses glibc's much slower unwinder");
    unwind = libunwind ? libunwind : backtrace;
    errno = saved_errno;
}

struct new_stack {
    void *const *addresses;
    struct format_frame *frames;
    int count, placed;
};

static enum string_number define_path(const char *name)
{
    if (name[0] == '/')
        return define_string(name);
    char *path = realpath(*name ? name : "/proc/self/exe", NULL);
    enum string_number string = define_string(path ? path : name);
    free(path);
    return string;
}

static enum string_number define_build_id(const struct dl_phdr_info *module)
{
    char text[BUILD_ID_TEXT_SIZE];
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const unsigned char *notes = (const unsigned char *)(module->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && module_holds(module_span(module), notes) &&
            build_id_from_notes(notes, segment->p_memsz, segment->p_align, text))
            return define_string(text);
    }
    return 0;
}

static int place_frames(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct new_stack *stack = context;
    struct module_span span = module_span(module);
    struct format_frame frame = {0};
    for (int i = 0; i < stack->count; i++) {
        if (!module_holds(span, stack->addresses[i]))
            continue;
        if (!frame.file) {
            frame.file = define_path(module->dlpi_name);
            frame.function = define_build_id(module);
        }
        frame.position = (uintptr_t)stack->addresses[i] - module->dlpi_addr;
        stack->frames[i] = frame;
        stack->placed++;
    }
    return stack->placed >= stack->count;
}

static __attribute__((noinline)) enum stack_number define_stack(uint64_t key, void *const *addresses, int count)
{
    struct format_frame frames[MAX_FRAMES];
    for (int i = 0; i < count; i++) /* code that was generated at run time belongs to no module */
        frames[i] = (struct format_frame){.position = (uintptr_t)addresses[i]};
    dl_iterate_phdr(place_frames, &(struct new_stack){addresses, frames, count, 0});
    return define_add(FORMAT_STACK, key, &(struct iovec){frames, count * sizeof *frames}, 1, NULL);
}

enum stack_number stack_native(void)
{
    unwinder chosen = unwind;
    if (!chosen)
        return 0;
    int saved_errno = errno;
    if (chosen != backtrace && !pipe_is_intact())
        unwind = chosen = backtrace;

    void *addresses[MAX_FRAMES];
    int depth = chosen(addresses, MAX_FRAMES);
    int count = 0;
    uint64_t key = 0;
    for (int i = 0; i < depth; i++) {
        if (module_holds(own_code, addresses[i]))
            continue;
        addresses[count++] = addresses[i];
        /* A sum, so that the multiplications overlap; an address leaves its top bits to the depth. */
        key += hash_word(0, (uintptr_t)addresses[i] ^ (uint64_t)count << 56);
    }

    enum stack_number number = count ? define_find(FORMAT_STACK, key) : 0;
    if (count && !number && define_has_room(FORMAT_STACK))
        number = define_stack(key, addresses, count);
    errno = saved_errno;
    return number;
}
