/* --by memory: what each call site holds. */
#include "report/analyze/holders.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/memory_words.h"
#include "report/write/stacks.h"
#include "report/write/views.h"

typedef VECTOR(const struct profile_holder *) holder_list;

static int by_peak(const void *left, const void *right)
{
    const struct profile_holder *a = *(const struct profile_holder *const *)left,
                                *b = *(const struct profile_holder *const *)right;
    if (a->stored.peak != b->stored.peak)
        return COMPARE(b->stored.peak, a->stored.peak);
    if (a->process != b->process)
        return COMPARE(a->process->index, b->process->index);
    return COMPARE(a, b);
}

static void add_columns(struct table *table, const struct profile *profile, const holder_list *holders)
{
    bool operators = false, modules = false;
    for (size_t i = 0; i < holders->count; i++) {
        operators |= holders->items[i]->op != NULL;
        modules |= holders->items[i]->place->module != NULL;
    }
    table_column(table, "kind", "kind", COLUMN_TEXT);
    table_column(table, profile->processes.count > 1 ? "process" : NULL, "process", COLUMN_TEXT);
    table_column(table, profile->devices.count > 1 ? "GPU" : NULL, "device", COLUMN_COUNT)->optional = 3;
    table_column(table, "held", "held_bytes", COLUMN_BYTES);
    table_column(table, "peak", "peak_bytes", COLUMN_BYTES);
    table_column(table, "at GPU's peak", "at_peak_bytes", COLUMN_BYTES)->optional = 4;
    table_column(table, "allocations", "allocations", COLUMN_COUNT)->optional = 5;
    table_column(table, NULL, "blocks", COLUMN_COUNT);
    table_column(table, "allocator", "allocator", COLUMN_TEXT)->optional = 2;
    table_column(table, operators ? "operator" : NULL, "operator", COLUMN_NAME);
    table_column(table, modules ? "module" : NULL, "module", COLUMN_NAME)->optional = 1;
    table_column(table, "call site", "stack", COLUMN_NAME)->keeps_start = true;
}

static void add_holder(struct table *table, const struct profile *profile, struct symbols *symbols,
                       const struct profile_holder *holder)
{
    struct buffer text = {0};
    table_text(table, holders_kind_name(holder->stored.kind));
    describe_process(&text, profile, holder->process);
    table_text(table, buffer_text(&text));
    table_amount(table, holder->stored.device, holder->stored.kind != HOLDING_PINNED);
    table_amount(table, holder->stored.held, true);
    table_amount(table, holder->stored.peak, true);
    table_amount(table, holder->stored.at_peak, true);
    table_amount(table, holder->stored.allocations, true);
    table_amount(table, holder->stored.blocks, true);
    buffer_cut(&text, 0);
    memory_describe_allocator(&text, holder);
    table_text(table, buffer_text(&text));
    table_text(table, holder->op);
    table_text(table, holder->place->module ? holder->place->module->name : NULL);
    buffer_cut(&text, 0);
    stacks_describe(&text, symbols, holder->place, true);
    table_text(table, buffer_text(&text));
    buffer_free(&text);
}

static void add_total(struct table *table, const holder_list *holders)
{
    struct format_holder sum = {0};
    for (size_t i = 0; i < holders->count; i++) {
        const struct format_holder *own = &holders->items[i]->stored;
        if (own->kind != HOLDING_DEVICE)
            continue;
        sum.held += own->held;
        sum.at_peak += own->at_peak;
        sum.allocations += own->allocations;
    }
    table_text(table, "total");
    table_blank(table);
    table_blank(table);
    table_amount(table, sum.held, holders->count);
    table_amount(table, sum.at_peak, holders->count);
    table_amount(table, sum.at_peak, holders->count);
    table_amount(table, sum.allocations, holders->count);
    table_end_row(table);
}

static void note_last_refusal(struct view *view, const struct profile *profile, struct symbols *symbols,
                              const struct profile_process *process)
{
    const struct format_pulse *pulse = process->pulse ? &process->pulse->stored : NULL;
    if (!pulse || !pulse->refusal_count)
        return;
    struct buffer who = {0};
    line_list lines = {0};
    describe_process(&who, profile, process);
    memory_describe_refusal(&lines, symbols, process, &pulse->refusals[(pulse->refusal_count - 1) % PULSE_REFUSALS],
                            PULSE_HOLDERS);
    view_note(view, "%s had %s refusal%s, and %s the last: %s", buffer_text(&who),
              units_count(pulse->refusal_count).text, units_plural(pulse->refusal_count),
              holders_open_refusal(process) ? "did no GPU work after" : "went on after", lines.items[0]);
    free(lines.items[0]);
    for (size_t i = 1; i < lines.count; i++)
        VECTOR_PUSH(view->notes, lines.items[i]);
    free(lines.items);
    buffer_free(&who);
}

static void note_terms(struct view *view, const struct profile *profile, const holder_list *holders)
{
    bool other_kinds = false;
    for (size_t i = 0; i < holders->count; i++)
        other_kinds |= holders->items[i]->stored.kind != HOLDING_DEVICE;
    if (!holders->count)
        view_note(view, "No allocations are known: only khook's own recordings have them, unless KHOOK_MEMORY is off");
    if (other_kinds)
        view_note(view, "The total is of the kind 'device'. Tensors lie within that, and pinned memory is the host's.");
    if (holders->count && profile->selection)
        view_note(view, "Memory counts from the start of CUDA, whatever is selected");
}

static void build(struct view *view, const struct profile *profile, size_t top)
{
    holder_list holders = {0};
    struct symbols symbols = {0};
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (uint32_t i = 0; i < process->memory.holder_count; i++)
            if (holders_at(process, i) && holders_at(process, i)->stored.allocations)
                VECTOR_PUSH(holders, holders_at(process, i));
    }
    VECTOR_SORT(holders, by_peak);
    add_columns(&view->table, profile, &holders);
    for (size_t i = 0; i < holders.count && (!top || i < top); i++)
        add_holder(&view->table, profile, &symbols, holders.items[i]);
    add_total(&view->table, &holders);
    view_note_cut(view, holders.count, top);
    note_terms(view, profile, &holders);
    for (size_t p = 0; p < profile->processes.count; p++)
        note_last_refusal(view, profile, &symbols, profile->processes.items[p]);
    symbols_free(&symbols);
    free(holders.items);
}

const struct view_kind view_memory = {
    .name = "memory",
    .build = build,
};
