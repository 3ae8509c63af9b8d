#include "report/read/recording_reader.h"

#include "report/base/names.h"

static uint64_t definition_key(enum format_type type, uint32_t number)
{
    return (uint64_t)type << 32 | number;
}

void reader_index(struct reader *reader)
{
    for (enum format_type type = FORMAT_STRING; type <= FORMAT_LAST_DEFINITION; type++) {
        const record_list *list = &reader->records->definitions[type];
        struct definition *definitions = reader->definitions[type] = memory_zeroed(list->count, sizeof *definitions);
        for (size_t i = 0; i < list->count; i++) {
            definitions[i].record = list->items[i];
            if (list->items[i]->head.key != i + 1)
                map_put(&reader->misplaced, definition_key(type, list->items[i]->head.key), &definitions[i]);
        }
    }
}

void reader_free(struct reader *reader)
{
    for (size_t type = 0; type < COUNT_OF(reader->definitions); type++)
        free(reader->definitions[type]);
    map_free(&reader->misplaced);
    map_free(&reader->varies);
    map_free(&reader->varying_places);
    map_free(&reader->classes);
    map_free(&reader->glimpsed);
    map_free(&reader->signatures);
    arena_free(&reader->arena);
}

struct definition *reader_find(struct reader *reader, enum format_type type, uint32_t number)
{
    if (!number)
        return NULL;
    bool in_list = number <= reader->records->definitions[type].count;
    struct definition *in_place = in_list ? &reader->definitions[type][number - 1] : NULL;
    if (!reader->misplaced.count || (in_place && in_place->record->head.key == number))
        return in_place;
    return map_get(&reader->misplaced, definition_key(type, number));
}

const char *reader_string(struct reader *reader, enum string_number number)
{
    const struct definition *definition = reader_find(reader, FORMAT_STRING, number);
    return definition ? (const char *)definition->record->body : NULL;
}

const struct reader_signature *reader_signature(struct reader *reader, enum string_number string)
{
    struct reader_signature *signature = map_get(&reader->signatures, string);
    if (signature)
        return signature;
    const char *symbol = reader_string(reader, string);
    char *name = names_demangle(symbol && *symbol ? symbol : READER_UNKNOWN_KERNEL);
    signature = arena_zeroed(&reader->arena, 1, sizeof *signature);
    signature->name = arena_string(&reader->arena, name);
    char **parameters = names_parameters(name, &signature->parameter_count);
    signature->parameters = arena_zeroed(&reader->arena, signature->parameter_count, sizeof *parameters);
    for (size_t i = 0; i < signature->parameter_count; i++)
        signature->parameters[i] = arena_string(&reader->arena, parameters[i]);
    free(parameters);
    free(name);
    map_put(&reader->signatures, string, signature);
    return signature;
}

static const size_t first_sizes[] = {
#define X(constant, number, element, first_size) [number] = (first_size),
    FORMAT_PAGES(X)
#undef X
};

void reader_copy_element(void *to, size_t size, const void *elements, size_t stored_size, size_t index)
{
    size_t common = stored_size < size ? stored_size : size;
    memcpy(to, (const char *)elements + index * stored_size, common);
    memset((char *)to + common, 0, size - common);
}

void reader_each_element(const struct records *records, enum format_type type, size_t size,
                         void (*visit)(void *context, uint64_t index, const void *element), void *context)
{
    void *element = memory_zeroed(1, size);
    for (size_t p = 0; p < records->pages.count; p++) {
        const struct record *record = records->pages.items[p];
        struct format_page page;
        records_copy(record, &page, sizeof page);
        if (record->head.type != type || page.element_size < first_sizes[type] ||
            sizeof page + (uint64_t)page.element_size * page.count > record->head.size)
            continue;
        for (size_t i = 0; i < page.count; i++) {
            reader_copy_element(element, size, (const char *)record->body + sizeof page, page.element_size, i);
            visit(context, (uint64_t)record->head.key * page.count + i, element);
        }
    }
    free(element);
}
