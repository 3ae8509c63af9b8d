#include "report/write/memory_words.h"

#include "report/analyze/holders.h"
#include "report/base/amounts.h"
#include "report/base/files.h"
#include "report/base/units.h"
#include "report/base/words.h"
#include "report/read/gpu_format.h"
#include "report/write/stacks.h"

void memory_describe_allocator(struct buffer *text, const struct profile_holder *holder)
{
    buffer_add(text, holder->call ? holder->call : "(other call sites)");
    const struct profile_stack *stack = holder->place->python_stack ? holder->place->native_stack : NULL;
    for (size_t i = 0; stack && i < stack->count && stack->frames[i].file; i++) {
        const char *library = files_base_name(stack->frames[i].file);
        if (words_in(library, "^libcuda ^libcudart ^libkhook"))
            continue;
        if (strcmp(holder->call ? holder->call : "", "PyTorch") != 0)
            buffer_format(text, " in %.*s", (int)strcspn(library, "."), library);
        return;
    }
}

static void describe_holder(struct buffer *text, struct symbols *symbols, const struct profile_holder *holder)
{
    if (!holder) {
        buffer_add(text, "a call site that the recording does not have");
        return;
    }
    if (holder->op)
        buffer_add(text, holder->op);
    else
        memory_describe_allocator(text, holder);
    if (holder->place->module)
        buffer_format(text, " in %s", holder->place->module->name);
    if (holder->place->python_stack || holder->place->native_stack) {
        buffer_add(text, ", from ");
        stacks_describe(text, symbols, holder->place, true);
    }
}

/* What the driver counts as used, and this process's allocations do not explain. */
static uint64_t held_by_others(const struct pulse_refusal *refusal)
{
    return amounts_less(amounts_less(refusal->gpu_total, refusal->gpu_free), refusal->held);
}

static void describe_gpu(struct buffer *text, const struct profile_process *process,
                         const struct pulse_refusal *refusal)
{
    buffer_format(text, "  this process held %s", units_bytes(refusal->held).text);
    if (!refusal->gpu_total)
        return;
    buffer_format(text, " of the GPU's %s, and %s was free; other processes, with CUDA's own contexts and code, had %s",
                  units_bytes(refusal->gpu_total).text, units_bytes(refusal->gpu_free).text,
                  units_bytes(held_by_others(refusal)).text);
    const struct profile_device *device = holders_device(process, refusal->device);
    if (device && device->series && device->series->neighbour_bytes)
        buffer_format(text, " (other jobs up to %s)", units_bytes(device->series->neighbour_bytes).text);
}

void memory_describe_refusal(line_list *lines, struct symbols *symbols, const struct profile_process *process,
                             const struct pulse_refusal *refusal, size_t holders)
{
    struct buffer text = {0};
    buffer_format(&text, "%s of %s memory was refused", units_bytes(refusal->bytes).text,
                  holders_kind_name(refusal->kind));
    if (refusal->kind != HOLDING_PINNED)
        buffer_format(&text, " on GPU %u", refusal->device);
    buffer_add(&text, " to ");
    describe_holder(&text, symbols, holders_at(process, refusal->asker));
    VECTOR_PUSH(*lines, buffer_take(&text));
    describe_gpu(&text, process, refusal);
    VECTOR_PUSH(*lines, buffer_take(&text));
    if (refusal->by_torch)
        VECTOR_PUSH(*lines,
                    memory_format("  PyTorch had %s in tensors, and %s more reserved but unused",
                                  units_bytes(refusal->torch_allocated).text,
                                  units_bytes(amounts_less(refusal->torch_reserved, refusal->torch_allocated)).text));
    for (size_t i = 0; i < PULSE_HOLDERS; i++) {
        const struct pulse_holder *held = &refusal->holders[i];
        if (!held->bytes || i % (PULSE_HOLDERS / 2) >= holders)
            continue;
        buffer_format(&text, "  %9s %s ", units_bytes(held->bytes).text,
                      i < PULSE_HOLDERS / 2 ? "held by" : "in tensors of");
        describe_holder(&text, symbols, holders_at(process, held->holder));
        VECTOR_PUSH(*lines, buffer_take(&text));
    }
}

static void write_place(struct json *json, struct symbols *symbols, const struct profile_holder *holder)
{
    struct buffer stack = {0};
    if (holder && (holder->place->python_stack || holder->place->native_stack))
        stacks_describe(&stack, symbols, holder->place, true);
    json_string(json, "call", holder ? holder->call : NULL);
    json_string(json, "operator", holder ? holder->op : NULL);
    json_string(json, "module", holder && holder->place->module ? holder->place->module->name : NULL);
    json_string(json, "stack", stack.data);
    buffer_free(&stack);
}

static void write_refusal(struct json *json, struct symbols *symbols, const struct profile_process *process,
                          const struct pulse_refusal *refusal)
{
    json_object(json, NULL);
    json_uint(json, "bytes", refusal->bytes);
    json_uint(json, "held_bytes", refusal->held);
    json_string(json, "kind", holders_kind_name(refusal->kind));
    json_uint(json, "time_ns", refusal->time);
    json_bool(json, "recovered", refusal != holders_open_refusal(process) || process->pulse->stored.exited_well);
    json_uint_or_null(json, "free_bytes", refusal->gpu_free, refusal->gpu_total);
    json_uint_or_null(json, "others_bytes", held_by_others(refusal), refusal->gpu_total);
    json_uint_or_null(json, "torch_allocated_bytes", refusal->torch_allocated, refusal->by_torch);
    json_uint_or_null(json, "torch_reserved_bytes", refusal->torch_reserved, refusal->by_torch);
    write_place(json, symbols, holders_at(process, refusal->asker));
    json_array(json, "holders");
    for (size_t i = 0; i < PULSE_HOLDERS; i++) {
        if (!refusal->holders[i].bytes)
            continue;
        json_object(json, NULL);
        json_uint(json, "held_bytes", refusal->holders[i].bytes);
        json_string(json, "kind", holders_kind_name(i < PULSE_HOLDERS / 2 ? refusal->kind : HOLDING_TENSORS));
        write_place(json, symbols, holders_at(process, refusal->holders[i].holder));
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static bool has_memory_on(const struct profile_process *process, uint32_t ordinal)
{
    for (enum holding_kind kind = 0; kind < HOLDING_KINDS; kind++)
        if (holders_account(process, kind, ordinal))
            return true;
    for (size_t i = 0; process->pulse && i < PULSE_REFUSALS; i++)
        if (process->pulse->stored.refusals[i].time && process->pulse->stored.refusals[i].device == ordinal)
            return true;
    return false;
}

static void write_device(struct json *json, struct symbols *symbols, const struct profile_process *process,
                         uint32_t ordinal)
{
    static const char *const keys[HOLDING_KINDS][2] = {{"held_bytes", "peak_bytes"},
                                                       {"managed_bytes", "managed_peak_bytes"},
                                                       {"pinned_bytes", "pinned_peak_bytes"},
                                                       {"tensor_bytes", "tensor_peak_bytes"}};
    json_object(json, NULL);
    json_uint_or_null(json, "pid", (uint64_t)process->pid, process->pid >= 0);
    json_uint_or_null(json, "rank", (uint64_t)process->rank, process->rank >= 0);
    json_uint(json, "device", ordinal);
    for (enum holding_kind kind = 0; kind < HOLDING_KINDS; kind++) {
        const struct profile_account *account = holders_account(process, kind, ordinal);
        json_uint_or_null(json, keys[kind][0], account ? account->stored.held : 0, account || kind != HOLDING_TENSORS);
        json_uint_or_null(json, keys[kind][1], account ? account->stored.peak : 0, account || kind != HOLDING_TENSORS);
    }
    json_array(json, "refused");
    const struct format_pulse *pulse = process->pulse ? &process->pulse->stored : NULL;
    for (uint32_t i = pulse ? holders_first_refusal(pulse) : 0; pulse && i < pulse->refusal_count; i++)
        if (pulse->refusals[i % PULSE_REFUSALS].device == ordinal)
            write_refusal(json, symbols, process, &pulse->refusals[i % PULSE_REFUSALS]);
    json_end(json);
    json_end(json);
}

void memory_write_json(struct json *json, const struct profile *profile)
{
    struct symbols symbols = {0};
    json_array(json, "memory");
    for (size_t i = 0; i < profile->processes.count; i++)
        for (uint32_t ordinal = 0; ordinal < HOLDING_DEVICES; ordinal++)
            if (has_memory_on(profile->processes.items[i], ordinal))
                write_device(json, &symbols, profile->processes.items[i], ordinal);
    json_end(json);
    symbols_free(&symbols);
}
