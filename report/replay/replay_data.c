#include "report/replay/replay_data.h"

/* Where code and globals lie. Few pairs of 32-bit numbers read as such a word. */
#define LOWEST_MODULE_ADDRESS ((uint64_t)1 << 44)
#define HIGHEST_MODULE_ADDRESS ((uint64_t)1 << 48)

void data_start(struct data *data, const struct capsule *capsule)
{
    size_t count = capsule->header->region_count;
    *data = (struct data){.capsule = capsule,
                          .addresses = memory_zeroed(count, sizeof *data->addresses),
                          .written = memory_zeroed(count, sizeof *data->written),
                          .pristine = memory_zeroed(count, sizeof *data->pristine),
                          .before = memory_zeroed(3, CAPSULE_BLOCK)};
    data->after = data->before + CAPSULE_BLOCK;
    data->found = data->after + CAPSULE_BLOCK;
}

void data_free(struct data *data)
{
    free(data->addresses);
    free(data->written);
    free(data->pristine);
    free(data->moves.items);
    free(data->before);
}

static const struct move *find_move(const struct data *data, uint64_t word)
{
    size_t low = 0;
    for (size_t high = data->moves.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (data->moves.items[middle].from <= word)
            low = middle + 1;
        else
            high = middle;
    }
    const struct move *move = low ? &data->moves.items[low - 1] : NULL;
    return move && word - move->from <= move->size ? move : NULL;
}

uint64_t data_mend_pointers(const struct data *data, unsigned char *bytes, size_t size, uint64_t address)
{
    uint64_t count = 0;
    for (size_t at = -address % 8; at + 8 <= size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, 8);
        const struct move *move = find_move(data, word);
        if (!move || move->to == move->from)
            continue;
        word += move->to - move->from;
        memcpy(bytes + at, &word, 8);
        count++;
    }
    return count;
}

static int by_origin(const void *a, const void *b)
{
    return COMPARE(((const struct move *)a)->from, ((const struct move *)b)->from);
}

static bool is_module_address(uint64_t word)
{
    return word >= LOWEST_MODULE_ADDRESS && word < HIGHEST_MODULE_ADDRESS;
}

/* The loader fills in function pointers, tables of virtual functions and pointers to literals. Their captured values
 * mean nothing in this process, so each stands for the value that the loader has just put in its place. */
static bool learn_loader_pointers(struct data *data, uint32_t index, struct error *error)
{
    const struct capsule_region *region = &data->capsule->regions[index];
    size_t size = capsule_block_size(region->size, 0);
    if (!capsule_read_block(data->capsule, index, false, 0, data->before, error) ||
        !CUDA_DO(error, cuMemcpyDtoH_v2, data->found, data->addresses[index], size))
        return false;
    for (size_t at = -region->address % 8; at + 8 <= size; at += 8) {
        uint64_t captured = 0, loaded = 0;
        memcpy(&captured, data->before + at, 8);
        memcpy(&loaded, data->found + at, 8);
        if (captured == loaded || !is_module_address(captured) || !is_module_address(loaded) ||
            find_move(data, captured))
            continue;
        VECTOR_PUSH(data->moves, (struct move){captured, 0, loaded});
        VECTOR_SORT(data->moves, by_origin);
    }
    return true;
}

static bool find_moves(struct data *data, struct error *error)
{
    const struct capsule_region *regions = data->capsule->regions;
    uint32_t count = data->capsule->header->region_count;
    for (uint32_t i = 0; i < count; i++)
        if (data->addresses[i])
            VECTOR_PUSH(data->moves, (struct move){regions[i].address, regions[i].size, data->addresses[i]});
    VECTOR_SORT(data->moves, by_origin);
    for (uint32_t i = 0; i < count && regions[i].kind == CAPSULE_GLOBAL; i++)
        if (data->addresses[i] && !learn_loader_pointers(data, i, error))
            return false;
    return true;
}

/* Adds the pointers that it mended to `mended`, if that is not NULL. */
static bool read_block(struct data *data, uint32_t index, bool after, uint64_t at, uint64_t *mended,
                       struct error *error)
{
    const struct capsule_region *region = &data->capsule->regions[index];
    unsigned char *block = after ? data->after : data->before;
    if (!capsule_read_block(data->capsule, index, after, at, block, error))
        return false;
    uint64_t count = data_mend_pointers(data, block, capsule_block_size(region->size, at), region->address);
    if (mended)
        *mended += count;
    return true;
}

static bool upload(struct data *data, uint32_t index, struct span offsets, CUdeviceptr target, uint64_t *mended,
                   struct error *error)
{
    for (uint64_t from = offsets.start; from < offsets.end;) {
        uint64_t block = from / CAPSULE_BLOCK * CAPSULE_BLOCK, to = block + capsule_block_size(offsets.end, block);
        if (!read_block(data, index, false, block, mended, error) ||
            !CUDA_DO(error, cuMemcpyHtoD_v2, target + (from - offsets.start), data->before + (from - block), to - from))
            return false;
        from = to;
    }
    return true;
}

bool data_load_inputs(struct data *data, struct error *error)
{
    bool loaded = find_moves(data, error);
    for (uint32_t i = 0; loaded && i < data->capsule->header->region_count; i++)
        loaded = !data->addresses[i] || upload(data, i, (struct span){0, data->capsule->regions[i].size},
                                               data->addresses[i], &data->stored_pointers, error);
    return loaded;
}

/* Widens `written` to the bytes that differ, and counts them. */
static uint64_t note_changes(struct span *written, const unsigned char *before, const unsigned char *after, size_t size,
                             uint64_t offset)
{
    if (memcmp(before, after, size) == 0)
        return 0;
    size_t first = 0, end = size, count = 0;
    while (before[first] == after[first])
        first++;
    while (before[end - 1] == after[end - 1])
        end--;
    for (size_t at = first; at < end; at++)
        count += before[at] != after[at];
    /* Whole lines, since the bytes beside a changed one are often of the same value, and unchanged by luck. */
    first &= ~(size_t)127;
    end = (end | 127) < size ? (end | 127) + 1 : size;
    written->start = written->end && written->start < offset + first ? written->start : offset + first;
    written->end = written->end > offset + end ? written->end : offset + end;
    return count;
}

static bool check_region(struct data *data, uint32_t index, const struct tolerance *tolerance,
                         struct difference *difference, struct error *error)
{
    uint64_t total = data->capsule->regions[index].size;
    for (uint64_t at = 0; at < total; at += CAPSULE_BLOCK) {
        size_t size = capsule_block_size(total, at);
        if (!read_block(data, index, false, at, NULL, error) || !read_block(data, index, true, at, NULL, error) ||
            !CUDA_DO(error, cuMemcpyDtoH_v2, data->found, data->addresses[index] + at, size))
            return false;
        difference->written += note_changes(&data->written[index], data->before, data->after, size, at);
        note_changes(&data->written[index], data->before, data->found, size, at);
        compare_block(difference, tolerance, data->after, data->found, size, at);
    }
    return true;
}

bool data_check(struct data *data, const struct tolerance *tolerance, struct difference *differences,
                struct error *error)
{
    for (uint32_t i = 0; i < data->capsule->header->region_count; i++) {
        differences[i] = (struct difference){0};
        if (data->addresses[i] && !check_region(data, i, tolerance, &differences[i], error))
            return false;
    }
    return true;
}

bool data_keep_inputs(struct data *data, struct error *error)
{
    for (uint32_t i = 0; i < data->capsule->header->region_count; i++) {
        struct span span = data->written[i];
        if (span.end && !(CUDA_DO(error, cuMemAlloc_v2, &data->pristine[i], span.end - span.start) &&
                          upload(data, i, span, data->pristine[i], NULL, error)))
            return error_set(error, "cannot keep a copy of the inputs, which --repeat 0 does without: %s", error->text);
    }
    return true;
}

bool data_restore(const struct data *data, struct error *error)
{
    for (uint32_t i = 0; i < data->capsule->header->region_count; i++) {
        struct span span = data->written[i];
        if (data->pristine[i] && !CUDA_DO(error, cuMemcpyDtoDAsync_v2, data->addresses[i] + span.start,
                                          data->pristine[i], span.end - span.start, NULL))
            return false;
    }
    return true;
}
