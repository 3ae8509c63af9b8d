#include "report/analyze/call_site.h"

#include "report/base/files.h"
#include "report/base/words.h"

#define SHORTEST_HASH 32

enum role { OWN, FRAMEWORK, GENERATED, WRAPPER };

/* The packages that every launch passes through. */
static const char *const FRAMEWORKS[] = {"torch/", "triton/", "tvm_ffi/", "nvidia_cutlass_dsl/", "cutlass/", "cupy/"};
/* PyTorch's profiler leaves the folder off the files of Python's library. */
static const char *const BARE_LIBRARY_FILES[] = {"contextlib.py", "functools.py", "runpy.py", "threading.py"};
static const char WRAPPER_FUNCTIONS[] = "wrapper wrapped decorat* ^inner$ ^launch$ ^launcher$";
static const char WRAPPER_FILES[] = "wrapper* decorator*";

const char *call_site_short_path(const char *file)
{
    static const char folder[] = "-packages/";
    const char *path = file;
    for (const char *found; (found = strstr(path, folder));)
        path = found + strlen(folder);
    return path;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Of an installed file only the package counts, since an environment may well be called "torch". In a checkout, any
 * folder may be the package. */
static bool lies_in(const char *file, const char *package)
{
    const char *path = call_site_short_path(file);
    if (path != file)
        return starts_with(path, package);
    for (const char *found = file; (found = strstr(found, package)); found++)
        if (found == file || found[-1] == '/')
            return true;
    return false;
}

static bool is_framework(const char *file)
{
    for (size_t i = 0; i < COUNT_OF(FRAMEWORKS); i++)
        if (lies_in(file, FRAMEWORKS[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(BARE_LIBRARY_FILES); i++)
        if (strcmp(file, BARE_LIBRARY_FILES[i]) == 0)
            return true;
    bool is_installed = call_site_short_path(file) != file;
    return !is_installed && (strstr(file, "/lib/python3") || strstr(file, "/lib64/python3"));
}

/* Code that was given to exec() has no file, and a compiler names its files by a hash. */
static bool is_generated(const char *file)
{
    const char *name = files_base_name(file);
    size_t length = strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz");
    return file[0] == '<' || (length >= SHORTEST_HASH && name[length] == '.');
}

static enum role role_of(const struct profile_frame *frame)
{
    if (!frame->file || !*frame->file || !frame->position || is_framework(frame->file))
        return FRAMEWORK;
    if (is_generated(frame->file))
        return GENERATED;
    bool wraps = frame->function && words_in(frame->function, WRAPPER_FUNCTIONS);
    return wraps || words_in(files_base_name(frame->file), WRAPPER_FILES) ? WRAPPER : OWN;
}

static size_t find_frames(const struct profile_stack *stack, bool with_wrappers, const struct profile_frame **frames,
                          size_t most)
{
    size_t count = 0;
    bool leads_into_wrapper = false;
    for (size_t i = 0; stack && i < stack->count; i++) {
        const struct profile_frame *frame = &stack->frames[i];
        enum role role = role_of(frame);
        /* An object that is called only to call a wrapper or generated code is one more wrapper. */
        if (role == OWN && leads_into_wrapper && frame->function && strcmp(frame->function, "__call__") == 0)
            role = WRAPPER;
        if (role != FRAMEWORK)
            leads_into_wrapper = role != OWN;
        if (role != OWN && !(role == WRAPPER && with_wrappers))
            continue;
        if (count < most)
            frames[count] = frame;
        count++;
    }
    return count;
}

size_t call_site_frames(const struct profile_stack *stack, const struct profile_frame **frames, size_t most)
{
    size_t count = find_frames(stack, false, frames, most);
    return count ? count : find_frames(stack, true, frames, most);
}

const struct profile_frame *call_site_of(const struct profile_stack *stack)
{
    const struct profile_frame *frame = NULL;
    call_site_frames(stack, &frame, 1);
    return frame;
}

bool call_site_is_compiler(const struct profile_stack *stack)
{
    const char *file = stack ? stack->frames[0].file : NULL;
    return file && (lies_in(file, "triton/compiler/") || lies_in(file, "torch/_inductor/runtime/"));
}
