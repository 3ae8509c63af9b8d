#include "report/write/stacks.h"

#include <inttypes.h>

#include "report/analyze/groupings.h"
#include "report/base/files.h"

#define BRIEF_FRAMES 3

void stacks_describe_frame(struct buffer *text, struct symbols *symbols, const struct profile_frame *frame, bool python,
                           bool whole_path)
{
    if (!python) {
        symbols_describe(symbols, text, frame);
        return;
    }
    if (frame->file)
        buffer_add(text, whole_path ? frame->file : files_base_name(frame->file));
    if (frame->file && frame->position)
        buffer_format(text, ":%" PRIu64, frame->position);
    if (frame->function)
        buffer_format(text, "%s%s", frame->file && *frame->file ? " " : "", frame->function);
}

/* The layers that every launch passes through say nothing about who asked for it. */
static bool is_plumbing(const struct profile_frame *frame)
{
    static const char *const parts[] = {"/libcuda.so", "/libcudart.so", "/libkhook.so",
                                        "/libc.so",    "/torch/",       "/triton/"};
    for (size_t i = 0; frame->file && i < COUNT_OF(parts); i++)
        if (strstr(frame->file, parts[i]) || strstr(frame->file, parts[i] + 1) == frame->file)
            return true;
    return frame->file && (frame->file[0] == '<' || !frame->file[0]);
}

void stacks_describe(struct buffer *text, struct symbols *symbols, const struct profile_site *site, bool brief)
{
    const struct profile_stack *stack = groups_stack_of(site);
    if (!stack) {
        buffer_add(text, "(no stack)");
        return;
    }
    bool has_own = false;
    for (size_t i = 0; brief && i < stack->count; i++)
        has_own |= !is_plumbing(&stack->frames[i]);
    for (size_t i = 0, shown = 0; i < stack->count && !(brief && shown == BRIEF_FRAMES); i++) {
        if (has_own && is_plumbing(&stack->frames[i]))
            continue;
        buffer_add(text, shown ? " < " : "");
        shown++;
        stacks_describe_frame(text, symbols, &stack->frames[i], site->python_stack, !brief);
        const char *function = brief && !site->python_stack ? symbols_function(symbols, &stack->frames[i]) : NULL;
        if (function && strcmp(function, "main") == 0)
            break;
    }
}
