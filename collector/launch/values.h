/* Writes an operator's arguments into the room that scope_open() gave. Only the thread that opened the scope.
 * A value that does not fit is left out, with all after it, and the operator is marked as cut. */
#ifndef KHOOK_COLLECTOR_LAUNCH_VALUES_H
#define KHOOK_COLLECTOR_LAUNCH_VALUES_H

#include <stdbool.h>
#include <string.h>

#include "common/value.h"

#define VALUES_MAX_STRING 255

struct values {
    uint64_t *at, *end;
    bool cut;
    /* Under KHOOK_VALUES, else 0: so many words past a tensor's head lies its address, and after that, if it has a
     * dimension, its buffer's. They are never recorded. */
    size_t to_addresses;
};

/* Writes a head, and returns where its extra words go, or NULL when there is no room. */
static inline uint64_t *values_add(struct values *values, union value_head head)
{
    size_t words = 1 + value_extra_words(head);
    if (values->cut || (size_t)(values->end - values->at) < words) {
        values->cut = true;
        return NULL;
    }
    uint64_t *at = values->at;
    values->at += words;
    *at = head.word;
    return at + 1;
}

static inline void values_word(struct values *values, union value_head head, uint64_t word)
{
    uint64_t *at = values_add(values, head);
    if (at)
        *at = word;
}

static inline void values_none(struct values *values)
{
    values_add(values, (union value_head){.word = VALUE_NONE});
}

static inline void values_bool(struct values *values, bool value)
{
    values_add(values, (union value_head){.kind = VALUE_BOOL, .count = value});
}

static inline void values_int(struct values *values, int64_t value)
{
    values_word(values, (union value_head){.kind = VALUE_INT}, (uint64_t)value);
}

static inline void values_size(struct values *values, int64_t value)
{
    values_word(values, (union value_head){.kind = VALUE_SIZE}, (uint64_t)value);
}

static inline void values_float(struct values *values, double value)
{
    uint64_t word = 0;
    memcpy(&word, &value, sizeof word);
    values_word(values, (union value_head){.kind = VALUE_FLOAT}, word);
}

/* `kind` is VALUE_STRING or VALUE_UNKNOWN. */
static inline void values_text(struct values *values, enum value_kind kind, const char *text, size_t length)
{
    bool cut = length > VALUES_MAX_STRING;
    union value_head head = {.kind = kind, .flags = cut ? VALUE_CUT : 0, .count = cut ? VALUES_MAX_STRING : length};
    uint64_t *at = values_add(values, head);
    if (at && length) {
        at[value_extra_words(head) - 1] = 0;
        memcpy(at, text, head.count);
    }
}

static inline void values_string(struct values *values, const char *text)
{
    values_text(values, VALUE_STRING, text, strlen(text));
}

static inline void values_unknown(struct values *values, const char *what)
{
    values_text(values, VALUE_UNKNOWN, what, strlen(what));
}

static inline uint8_t values_alignment(uintptr_t address)
{
    address |= VALUE_MAX_ALIGNMENT;
    return (uint8_t)(address & -address);
}

/* Only the address's alignment is kept. */
static inline void values_pointer(struct values *values, uintptr_t address, uint64_t allocation, uint64_t offset)
{
    uint64_t *at =
        values_add(values, (union value_head){.kind = VALUE_POINTER, .alignment = values_alignment(address)});
    if (at) {
        at[0] = allocation;
        at[1] = offset;
    }
}

/* `strides` may be NULL, and `alignment` 0, when they are not known. The result is for values_locate(). */
static inline uint64_t *values_tensor(struct values *values, enum value_dtype dtype, enum value_place place,
                                      uint8_t alignment, uint32_t rank, const int64_t *sizes, const int64_t *strides)
{
    union value_head head = {.kind = VALUE_TENSOR,
                             .flags = strides ? 0 : VALUE_NO_STRIDES,
                             .place = place,
                             .dtype = dtype,
                             .alignment = alignment,
                             .count = rank};
    uint64_t *at = values_add(values, head);
    for (uint32_t i = 0; at && i < rank; i++) {
        at[i] = (uint64_t)sizes[i];
        at[rank + i] = strides ? (uint64_t)strides[i] : 0;
    }
    if (at && values->to_addresses)
        at[values->to_addresses - 1] = 0;
    return at;
}

/* Where a tensor's first element lies, and the buffer that it is a view of. Only with these can it be sampled. */
static inline void values_locate(const struct values *values, uint64_t *tensor, uintptr_t address, uintptr_t buffer)
{
    if (!tensor || !values->to_addresses || !buffer)
        return;
    tensor[values->to_addresses - 1] = address;
    if (((union value_head){.word = tensor[-1]}).count)
        tensor[values->to_addresses] = buffer;
}

/* Begins a list: write its items, and then pass the result to values_list_end(). */
static inline uint64_t *values_list(struct values *values)
{
    return values_add(values, (union value_head){.kind = VALUE_LIST});
}

/* `more` says that the caller left items out. Items that found no room are noticed here. */
static inline void values_list_end(struct values *values, uint64_t *list, bool more)
{
    if (!list)
        return;
    union value_head head = {.kind = VALUE_LIST, .flags = more || values->cut ? VALUE_CUT : 0};
    size_t nested = 0;
    for (const uint64_t *at = list; at < values->at;) {
        union value_head item = {.word = *at};
        if (nested)
            nested--;
        else
            head.count++;
        nested += item.kind == VALUE_LIST ? item.count : 0;
        at += 1 + value_extra_words(item);
    }
    list[-1] = head.word;
}

#endif
