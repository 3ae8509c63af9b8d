#include "report/write/stacks.h"

#include <inttypes.h>

#include "report/analyze/call_site.h"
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
static bool is_native_plumbing(const struct profile_frame *frame)
{
    static const char *const parts[] = {"/libcuda.so", "/libcudart.so", "/libkhook.so",
                                        "/libc.so",    "/torch/",       "/triton/"};
    for (size_t i = 0; frame->file && i < COUNT_OF(parts); i++)
        if (strstr(frame->file, parts[i]) || strstr(frame->file, parts[i] + 1) == frame->file)
            return true;
    return frame->file && !frame->file[0];
}

size_t stacks_telling_frames(const struct profile_site *site, const struct profile_frame **frames, size_t most)
{
    const struct profile_stack *stack = groups_stack_of(site);
    size_t count = 0;
    if (site->python_stack)
        count = call_site_frames(stack, frames, most);
    for (size_t i = 0; !site->python_stack && stack && i < stack->count && count < most; i++)
        if (!is_native_plumbing(&stack->frames[i]))
            frames[count++] = &stack->frames[i];
    if (count)
        return count < most ? count : most;
    for (; stack && count < stack->count && count < most; count++)
        frames[count] = &stack->frames[count];
    return count;
}

static void describe_briefly(struct buffer *text, struct symbols *symbols, const struct profile_site *site)
{
    const struct profile_frame *frames[BRIEF_FRAMES];
    size_t count = stacks_telling_frames(site, frames, BRIEF_FRAMES);
    for (size_t i = 0; i < count; i++) {
        buffer_add(text, i ? " < " : "");
        stacks_describe_frame(text, symbols, frames[i], site->python_stack, false);
        const char *function = site->python_stack ? NULL : symbols_function(symbols, frames[i]);
        if (function && strcmp(function, "main") == 0)
            break;
    }
}

void stacks_describe(struct buffer *text, struct symbols *symbols, const struct profile_site *site, bool brief)
{
    const struct profile_stack *stack = groups_stack_of(site);
    if (!stack) {
        buffer_add(text, "(no stack)");
    } else if (brief) {
        describe_briefly(text, symbols, site);
    } else {
        for (size_t i = 0; i < stack->count; i++) {
            buffer_add(text, i ? " < " : "");
            stacks_describe_frame(text, symbols, &stack->frames[i], site->python_stack, true);
        }
    }
}
