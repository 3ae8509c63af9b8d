#include "report/analyze/caller.h"

#include <inttypes.h>

#include "report/analyze/call_site.h"
#include "report/analyze/symbols.h"
#include "report/base/files.h"
#include "report/base/words.h"

/* The innermost named function outside CUDA and its libraries. */
static bool add_native_caller(struct buffer *text, const struct profile_stack *stack)
{
    struct symbols symbols = {0};
    size_t before = text->length;
    for (size_t i = 0; stack && i < stack->count && text->length == before; i++) {
        const struct profile_frame *frame = &stack->frames[i];
        if (!frame->file || words_in(files_base_name(frame->file), "^libcu* ^libnccl ^libnv* ^libkhook ^libc$ ^libcso"))
            continue;
        const char *function = symbols_function(&symbols, frame);
        char *name = function ? names_short(function) : NULL;
        if (name && !words_in(name, "^cuda ^devicestub ^libcudart ^start$"))
            buffer_add(text, name);
        free(name);
    }
    symbols_free(&symbols);
    return text->length > before;
}

void caller_describe(struct buffer *text, const struct profile_site *site)
{
    const struct profile_frame *frame = call_site_of(site->python_stack);
    if (frame)
        buffer_format(text, "%s:%" PRIu64, files_base_name(frame->file), frame->position);
    else if ((site->python_stack || !add_native_caller(text, site->native_stack)) && site->range)
        buffer_format(text, "range %s", site->range->name);
}
