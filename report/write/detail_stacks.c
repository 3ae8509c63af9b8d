/* The stacks of `khook show`: the frames that tell most, or under --top 0 all of them. */
#include "report/analyze/call_site.h"
#include "report/analyze/groupings.h"
#include "report/base/text.h"
#include "report/write/detail_page.h"
#include "report/write/prose.h"
#include "report/write/stacks.h"

#define SHOWN_STACKS 3
#define SHOWN_PYTHON_FRAMES 6
#define SHOWN_NATIVE_FRAMES 16
#define SHOWN_NATIVE_LIBRARIES 3 /* beside a Python stack */
#define AROUND_A_FOLDED_FRAME 25 /* columns for the label and the count */

static void write_frames(struct detail_page *page, struct symbols *symbols, const struct profile_stack *stack,
                         bool python, size_t most)
{
    for (size_t i = 0; stack && i < stack->count && i < most; i++) {
        stacks_describe_frame(&page->line, symbols, &stack->frames[i], python, true);
        const char *label = python ? "  Python" : "  native";
        detail_put(page, i ? "" : label);
    }
}

static void write_own_python_frames(struct detail_page *page, const struct profile_site *site)
{
    const struct profile_frame *frames[SHOWN_PYTHON_FRAMES];
    size_t count = stacks_telling_frames(site, frames, SHOWN_PYTHON_FRAMES);
    for (size_t i = 0; i < count; i++) {
        struct profile_frame frame = *frames[i];
        frame.file = frame.file ? call_site_short_path(frame.file) : NULL;
        stacks_describe_frame(&page->line, NULL, &frame, true, true);
        detail_put(page, i ? "" : "  Python");
    }
}

/* Python's frames tell who asked, so beside them a stretch of native frames in one library is one line. */
static void write_native_libraries(struct detail_page *page, struct symbols *symbols, const struct profile_stack *stack)
{
    for (size_t i = 0, shown = 0, next; stack && i < stack->count && shown < SHOWN_NATIVE_LIBRARIES;
         i = next, shown++) {
        for (next = i + 1; next < stack->count && stack->frames[next].file == stack->frames[i].file;)
            next++;
        struct buffer frame = {0};
        stacks_describe_frame(&frame, symbols, &stack->frames[i], false, true);
        if (page->style->width > AROUND_A_FOLDED_FRAME)
            text_add_fitted(&page->line, buffer_text(&frame), page->style->width - AROUND_A_FOLDED_FRAME);
        else
            buffer_add(&page->line, buffer_text(&frame));
        buffer_free(&frame);
        if (next > i + 1)
            buffer_format(&page->line, "  (+%zu there)", next - i - 1);
        detail_put(page, i ? "" : "  native");
    }
}

/* A stack as it is shown. Stacks that differ only in frames that are left out are one. */
struct shown_stack {
    const struct profile_site *site;
    uint64_t ns;
};

typedef VECTOR(struct shown_stack *) shown_list;

static uint64_t key_as_shown(const struct detail_page *page, const struct profile_site *site)
{
    if (!page->top || !site->python_stack)
        return (uintptr_t)groups_stack_of(site);
    const struct profile_frame *frames[SHOWN_PYTHON_FRAMES];
    uint64_t key = 0;
    for (size_t i = 0, count = stacks_telling_frames(site, frames, SHOWN_PYTHON_FRAMES); i < count; i++)
        key = hash_word(hash_pointer(key, frames[i]->file), frames[i]->position);
    return key;
}

static int by_time(const void *left, const void *right)
{
    const struct shown_stack *a = *(struct shown_stack *const *)left, *b = *(struct shown_stack *const *)right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->site->index, b->site->index);
}

static void list_stacks(shown_list *list, const struct detail_page *page, struct groups *stacks)
{
    struct map by_key = {0};
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const struct group *row = stacks->rows.items[i];
        if (!groups_stack_of(row->heaviest))
            continue;
        uint64_t key = key_as_shown(page, row->heaviest);
        struct shown_stack *shown = map_get(&by_key, key);
        if (!shown) {
            shown = arena_copy(&stacks->arena, &(struct shown_stack){.site = row->heaviest}, sizeof *shown);
            map_put(&by_key, key, shown);
            VECTOR_PUSH(*list, shown);
        }
        shown->ns += row->totals.sum + row->host_ns;
    }
    VECTOR_SORT(*list, by_time);
    map_free(&by_key);
}

/* Gives whether frames may have been left out. */
static bool write_stack(struct detail_page *page, struct symbols *symbols, const struct profile_site *site)
{
    if (!page->top) {
        write_frames(page, symbols, site->python_stack, true, SIZE_MAX);
        write_frames(page, symbols, site->native_stack, false, SIZE_MAX);
        return false;
    }
    if (!site->python_stack) {
        write_frames(page, symbols, site->native_stack, false, SHOWN_NATIVE_FRAMES);
        return site->native_stack->count > SHOWN_NATIVE_FRAMES;
    }
    write_own_python_frames(page, site);
    write_native_libraries(page, symbols, site->native_stack);
    return true;
}

void detail_write_stacks(struct detail_page *page)
{
    struct groups stacks;
    struct symbols symbols = {0};
    shown_list list = {0};
    if (page->all.sites.count)
        groups_build_from(&stacks, page->all.sites.items, page->all.sites.count, &grouping_stack);
    else
        groups_build_from(&stacks, page->calls.items, page->calls.count, &grouping_stack);
    list_stacks(&list, page, &stacks);
    bool shortened = page->top && list.count > SHOWN_STACKS;
    for (size_t i = 0; i < list.count && (i < SHOWN_STACKS || !page->top); i++) {
        fputc('\n', page->out);
        prose_write(page->out, page->style, PROSE_HEADING, "Called from, innermost first (stack %zu of %zu)", i + 1,
                    list.count);
        shortened |= write_stack(page, &symbols, list.items[i]->site);
    }
    if (shortened)
        prose_write(page->out, page->style, PROSE_PLAIN, "Stacks are shortened; --top 0 gives all of them, whole");
    free(list.items);
    symbols_free(&symbols);
    groups_free(&stacks);
}
