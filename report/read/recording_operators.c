/* A recording's operators: words become value trees, with `varies` applied and raw arguments typed. */
#include "report/read/cutlass.h"
#include "report/read/nameless.h"
#include "report/read/raw_types.h"
#include "report/read/recording_reader.h"

typedef VECTOR(struct profile_value) value_list;

struct cursor {
    struct reader *reader;
    struct arena *arena;
    const uint64_t *words;
    size_t at, count;
    uint32_t place;
    const struct format_class *sizes; /* NULL outside a size class */
};

static const struct format_varies *varies_at(const struct cursor *cursor, size_t word)
{
    return cursor->place ? map_get(&cursor->reader->varies, (uint64_t)cursor->place << 32 | word) : NULL;
}

static const struct profile_bounds *make_bounds(struct cursor *cursor, uint64_t low, uint64_t high)
{
    struct profile_bounds bounds = {{(int64_t)low}, {(int64_t)high}};
    return arena_copy(cursor->arena, &bounds, sizeof bounds);
}

/* An integer, a float and a pointer's offset lie in the same place of the union. */
static void read_word(struct cursor *cursor, size_t word, struct profile_value *value)
{
    const struct format_varies *varies = varies_at(cursor, word);
    value->integer = (int64_t)(varies ? varies->first : cursor->words[word]);
    if (varies)
        value->varies = make_bounds(cursor, varies->low, varies->high);
}

static void read_pointer(struct cursor *cursor, size_t word, struct profile_value *value)
{
    bool size_varies = varies_at(cursor, word);
    read_word(cursor, word + 1, value);
    value->allocation = size_varies ? 0 : cursor->words[word];
    if (size_varies && !value->varies)
        value->varies = make_bounds(cursor, (uint64_t)value->offset, (uint64_t)value->offset);
}

/* The bits of the words from `first` up to the cursor. */
static uint32_t moving_words(const struct cursor *cursor, size_t first)
{
    uint32_t bits = 0;
    for (size_t i = 0; cursor->sizes && first + i < cursor->at && i < 32; i++)
        bits |= (uint32_t)format_class_moves(cursor->sizes, first + i) << i;
    return bits;
}

static bool read_value(struct cursor *cursor, unsigned depth, struct profile_value *value);

/* Eight bytes of a struct are shown as one number where the second half only extends the first. */
static bool join_halves(struct profile_value *low, const struct profile_value *high)
{
    if (low->kind != VALUE_RAW || high->kind != VALUE_RAW || low->count != 4 || high->count != 4 || high->varies)
        return false;
    bool is_negative = !low->varies && high->integer == UINT32_MAX && low->integer > INT32_MAX;
    if (high->integer && !is_negative)
        return false;
    low->integer = (int64_t)((uint64_t)high->integer << 32 | (uint64_t)low->integer);
    low->count = 8;
    return true;
}

static void read_list(struct cursor *cursor, unsigned depth, struct profile_value *list, uint32_t count)
{
    value_list items = {0};
    struct profile_value item;
    uint32_t read = 0;
    for (; depth + 1 < PROFILE_MAX_NESTING && read < count; read++) {
        size_t head = cursor->at;
        if (!read_value(cursor, depth + 1, &item))
            break;
        bool is_high = (union value_head){.word = cursor->words[head]}.flags & VALUE_HIGH_HALF;
        if (!is_high || !items.count || !join_halves(&items.items[items.count - 1], &item))
            VECTOR_PUSH(items, item);
    }
    list->items = arena_copy(cursor->arena, items.items, items.count * sizeof item);
    list->count = (uint32_t)items.count;
    free(items.items);
    if (read < count) {
        list->cut = true;
        cursor->at = cursor->count + 1;
    }
}

/* False at the end. After anything that cannot be read, the cursor lies past the end. */
static bool read_value(struct cursor *cursor, unsigned depth, struct profile_value *value)
{
    if (cursor->at >= cursor->count)
        return false;
    union value_head head = {.word = cursor->words[cursor->at]};
    size_t word = cursor->at + 1;
    cursor->at = head.kind > VALUE_UNKNOWN ? cursor->count + 1 : word + value_extra_words(head);
    if (cursor->at > cursor->count)
        return false;
    *value =
        (struct profile_value){.kind = head.kind, .cut = head.flags & VALUE_CUT, .moves = moving_words(cursor, word)};
    switch (head.kind) {
    case VALUE_NONE:
        break;
    case VALUE_BOOL:
        value->integer = head.count != 0;
        break;
    case VALUE_STRING:
    case VALUE_UNKNOWN:
        value->text = memcpy(arena_zeroed(cursor->arena, 1, (size_t)head.count + 1), cursor->words + word, head.count);
        break;
    case VALUE_LIST:
        read_list(cursor, depth, value, head.count);
        break;
    case VALUE_TENSOR:
        value->count = head.count;
        value->dtype = head.dtype < DTYPE_COUNT ? head.dtype : DTYPE_UNKNOWN;
        value->place = head.place < VALUE_ELSEWHERE ? head.place : VALUE_ELSEWHERE;
        value->alignment = head.alignment;
        value->shape = (const int64_t *)cursor->words + word;
        value->strides = head.flags & VALUE_NO_STRIDES ? NULL : value->shape + head.count;
        break;
    case VALUE_POINTER:
        value->alignment = head.alignment;
        read_pointer(cursor, word, value);
        break;
    default:
        value->count = head.kind == VALUE_RAW ? head.count : 0;
        read_word(cursor, word, value);
    }
    return true;
}

static struct profile_value *read_words(struct cursor *cursor, uint32_t *count)
{
    cursor->at = 0;
    value_list values = {0};
    for (struct profile_value value; read_value(cursor, 0, &value);)
        VECTOR_PUSH(values, value);
    struct profile_value *copies = arena_copy(cursor->arena, values.items, values.count * sizeof *copies);
    *count = (uint32_t)values.count;
    free(values.items);
    return copies;
}

/* The values that follow the first `skip` bytes of a body. */
static struct profile_value *read_values(struct cursor *cursor, const struct record *record, size_t skip,
                                         uint32_t *count)
{
    cursor->words = record->body + skip / 8;
    cursor->count = record->head.size > skip ? (record->head.size - skip) / 8 : 0;
    return read_words(cursor, count);
}

const struct profile_operator *reader_exact_call(struct reader *reader, const struct profile_operator *op,
                                                 const uint64_t *words, size_t count)
{
    struct arena *arena = &reader->profile->arena;
    struct cursor cursor = {reader, arena, arena_copy(arena, words, count * sizeof *words), .count = count};
    struct profile_operator call = *op;
    struct profile_value *arguments = read_words(&cursor, &call.argument_count);
    if (cursor.at > cursor.count || call.argument_count != op->argument_count)
        return NULL;
    for (uint32_t i = 0; i < call.argument_count; i++)
        arguments[i].name = op->arguments[i].name;
    call.arguments = arguments;
    call.sizes = NULL;
    call.samples = NULL;
    if (op->sizes) {
        call.has_outputs = false;
        call.output_count = 0;
    }
    return arena_copy(arena, &call, sizeof call);
}

static void name_kernel_call(struct reader *reader, enum string_number name, struct profile_operator *op,
                             struct profile_value *arguments)
{
    const struct reader_signature *signature = reader_signature(reader, name);
    op->name = signature->name;
    /* Where the counts differ, the types would land on the wrong words. */
    if (op->cut ? signature->parameter_count < op->argument_count : signature->parameter_count != op->argument_count)
        return;
    for (uint32_t i = 0; i < op->argument_count; i++)
        raw_types_apply(&arguments[i], (struct profile_bounds *)arguments[i].varies, signature->parameters[i]);
}

static void name_call(struct cursor *cursor, const struct record *record, struct profile_operator *op,
                      struct profile_value *arguments)
{
    struct reader *reader = cursor->reader;
    const struct format_signature *signature = (const void *)record->body;
    size_t strings = (record->head.size - sizeof *signature) / sizeof *signature->strings;
    op->source = signature->source;
    op->name = reader_string(reader, signature->name);
    op->overload = reader_string(reader, signature->overload);
    if (signature->source == SOURCE_KERNEL)
        name_kernel_call(reader, signature->name, op, arguments);
    for (size_t i = 0; i < signature->argument_count && i < strings && i < op->argument_count; i++)
        arguments[i].name = reader_string(reader, signature->strings[i]);
    size_t room = strings > signature->argument_count ? (strings - signature->argument_count) / 2 : 0;
    size_t count = signature->note_count < room ? signature->note_count : room;
    struct profile_note *notes = arena_zeroed(cursor->arena, count, sizeof *notes);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *pair = signature->strings + signature->argument_count + 2 * i;
        struct profile_note note = {reader_string(reader, pair[0]), reader_string(reader, pair[1])};
        if (note.name && note.value)
            notes[op->note_count++] = note;
    }
    op->notes = notes;
}

static const struct profile_operator *make_operator(struct reader *reader, const struct definition *definition)
{
    struct format_operator stored;
    records_copy(definition->record, &stored, sizeof stored);
    const struct definition *signature = reader_find(reader, FORMAT_SIGNATURE, stored.signature);
    if (!signature || signature->record->head.size < sizeof(struct format_signature))
        return NULL;
    struct arena arena = {0};
    struct cursor cursor = {.reader = reader, .arena = &arena, .place = stored.place};
    if (stored.flags & OPERATOR_CLASS)
        cursor.sizes = map_get(&reader->classes, definition->record->head.key);
    struct profile_operator op = {.name_only = stored.flags & OPERATOR_NAME_ONLY};
    struct profile_value *arguments = read_values(&cursor, definition->record, sizeof stored, &op.argument_count);
    op.arguments = arguments;
    op.cut = (stored.flags & OPERATOR_CUT) || cursor.at > cursor.count;
    name_call(&cursor, signature->record, &op, arguments);
    struct profile_sizes sizes;
    if (cursor.sizes && cursor.sizes->word < cursor.count) {
        sizes = (struct profile_sizes){(int64_t)cursor.words[cursor.sizes->word], cursor.sizes->low, cursor.sizes->high,
                                       !(cursor.sizes->flags & CLASS_LOOSE)};
        op.sizes = &sizes;
    }
    if (definition->outputs) {
        cursor.place = 0;
        cursor.sizes = NULL;
        op.outputs = read_values(&cursor, definition->outputs, sizeof(struct format_outputs), &op.output_count);
        op.has_outputs = true;
    }
    const struct profile_operator *made = NULL;
    if (op.name)
        made = profile_add_operator(reader->profile, &op);
    arena_free(&arena);
    return made;
}

static uint64_t hash_signature(struct reader *reader, struct definition *definition)
{
    const struct format_signature *signature = (const void *)definition->record->body;
    if (definition->contents)
        return definition->contents;
    uint64_t hash = hash_word(hash_word(signature->source, signature->argument_count), signature->note_count);
    hash =
        hash_text(hash_text(hash, reader_string(reader, signature->name)), reader_string(reader, signature->overload));
    size_t strings = (definition->record->head.size - sizeof *signature) / sizeof *signature->strings;
    for (size_t i = 0; i < strings; i++)
        hash = hash_text(hash, reader_string(reader, signature->strings[i]));
    return definition->contents = hash;
}

static uint64_t hash_values(uint64_t hash, const struct record *record, size_t skip)
{
    size_t size = record->head.size > skip ? record->head.size - skip : 0;
    return hash_bytes(hash, (const char *)record->body + skip, size);
}

/* Of all that make_operator() reads, with none of this recording's numbers in it. 0 if there is no such hash. */
static uint64_t hash_definition(struct reader *reader, const struct definition *definition)
{
    struct format_operator stored;
    records_copy(definition->record, &stored, sizeof stored);
    struct definition *signature = reader_find(reader, FORMAT_SIGNATURE, stored.signature);
    if (!signature || signature->record->head.size < sizeof(struct format_signature) ||
        map_get(&reader->varying_places, stored.place))
        return 0;
    uint64_t hash =
        hash_values(hash_word(hash_signature(reader, signature), stored.flags), definition->record, sizeof stored);
    if (definition->outputs)
        hash = hash_values(hash, definition->outputs, sizeof(struct format_outputs));
    const struct format_class *stored_sizes =
        stored.flags & OPERATOR_CLASS ? map_get(&reader->classes, definition->record->head.key) : NULL;
    if (stored_sizes) {
        struct format_class sizes = *stored_sizes;
        sizes.op = 0;
        hash = hash_bytes(hash, &sizes, sizeof sizes);
    }
    return hash;
}

/* Ranks define the same calls, and a hash of the bytes is much quicker than making each again. */
static const struct profile_operator *find_or_make_operator(struct reader *reader, const struct definition *definition)
{
    uint64_t key = reader->profile->pooled ? hash_definition(reader, definition) : 0;
    const struct profile_operator *op = key ? map_get(&reader->profile->pool, key) : NULL;
    if (op)
        return op;
    op = make_operator(reader, definition);
    if (key && op)
        map_put(&reader->profile->pool, key, op);
    return op;
}

const struct profile_operator *reader_operator(struct reader *reader, enum operator_number number)
{
    struct definition *definition = reader_find(reader, FORMAT_OPERATOR, number);
    if (definition && !definition->tried) {
        definition->tried = true;
        definition->made = find_or_make_operator(reader, definition);
    }
    return definition ? definition->made : NULL;
}

static enum operator_number parent_of(struct reader *reader, enum operator_number number)
{
    const struct definition *definition = reader_find(reader, FORMAT_OPERATOR, number);
    struct format_operator stored;
    records_copy(definition ? definition->record : NULL, &stored, sizeof stored);
    /* A parent is defined first. */
    return stored.parent < number ? stored.parent : 0;
}

/* The operators from `number` outwards, up to but without `end`. */
static const struct profile_chain *chain_of(struct reader *reader, enum operator_number number,
                                            enum operator_number end, unsigned depth)
{
    struct definition *definition = reader_find(reader, FORMAT_OPERATOR, number);
    if (!definition || number == end || depth == READER_MAX_DEPTH)
        return NULL;
    if (!end && definition->chain)
        return definition->chain;
    const struct profile_chain *chain = chain_of(reader, parent_of(reader, number), end, depth + 1);
    const struct profile_operator *op = reader_operator(reader, number);
    if (op)
        chain = profile_add_chain(reader->profile, op, chain);
    if (!end)
        definition->chain = chain;
    return chain;
}

/* Sites are defined in the order of their first launches, so a call's later work follows its first kernel. */
static void name_after_kernel(struct reader *reader, struct definition *definition, struct profile_site *site)
{
    if (site->kernel && (site->flags & SITE_STARTS_CALL || !definition->named))
        definition->named = nameless_named(reader->profile, site->op, site->kernel);
    site->op = definition->named ? definition->named : nameless_named(reader->profile, site->op, NULL);
}

void reader_set_operators(struct reader *reader, const struct format_site *from, struct profile_site *site)
{
    site->op = reader_operator(reader, from->op);
    site->within = chain_of(reader, parent_of(reader, from->op), 0, 0);
    if (!site->op)
        return;
    site->library = chain_of(reader, from->library, from->op, 0);
    if (site->op->source == SOURCE_KERNEL)
        site->op = cutlass_operator_of(reader->profile, site);
    else if (nameless_is(site->op))
        name_after_kernel(reader, reader_find(reader, FORMAT_OPERATOR, from->op), site);
}
