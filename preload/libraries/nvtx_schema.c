#include "preload/libraries/nvtx_schema.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "preload/libraries/xla.h"

enum { MAX_SCHEMAS = 1024 };

/* Where a schema's payloads have their name. */
struct place {
    uint64_t offset;
    uint64_t length; /* the most that it can have */
    bool is_pointer;
};

/* Only schemas with something that khook can read are kept. */
static struct schema {
    _Atomic uint64_t id; /* set last */
    nvtxDomainHandle_t domain;
    struct place name; /* its length is 0 if there is none */
    bool has_hlo;
    uint64_t instruction, computation; /* offsets */
} schemas[MAX_SCHEMAS];
static _Atomic size_t schema_count;

/* The size and alignment of each plain type, copied from the first module. NVTX puts their number in the first. */
static nvtxPayloadEntryTypeInfo_t plain_types[NVTX_PAYLOAD_ENTRY_TYPE_INFO_ARRAY_SIZE];

static bool is_text(const nvtxPayloadSchemaEntry_t *entry)
{
    return entry->type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING || entry->type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8;
}

static bool is_pointer(const nvtxPayloadSchemaEntry_t *entry)
{
    return entry->type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE ||
           entry->flags & (NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY);
}

/* Zeros where only the payload itself could tell. */
static nvtxPayloadEntryTypeInfo_t layout_of(const nvtxPayloadSchemaEntry_t *entry)
{
    if (is_pointer(entry))
        return (nvtxPayloadEntryTypeInfo_t){sizeof(void *), _Alignof(void *)};
    if (is_text(entry))
        return (nvtxPayloadEntryTypeInfo_t){.align = 1};
    if (entry->type < NVTX_PAYLOAD_ENTRY_TYPE_INFO_ARRAY_SIZE && !(entry->flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY))
        return plain_types[entry->type];
    return (nvtxPayloadEntryTypeInfo_t){0};
}

static bool place_of_name(const nvtxPayloadSchemaEntry_t *entry, uint64_t offset, struct place *place)
{
    uint64_t array = entry->flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY;
    bool is_registered = entry->type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE && !array;
    bool is_ended = array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
    bool is_fixed = (!array || array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE) && entry->arrayOrUnionDetail;
    bool is_relative =
        entry->flags & (NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE);
    if (is_relative || !(is_registered || (is_text(entry) && (is_ended || is_fixed))))
        return false;
    *place = (struct place){offset, RANGE_NAME_SIZE, is_pointer(entry)};
    if (is_text(entry) && is_fixed && entry->arrayOrUnionDetail < RANGE_NAME_SIZE)
        place->length = entry->arrayOrUnionDetail;
    return true;
}

/* An entry after the first that gives no offset follows the one before it, as in a struct. */
static bool find_name(const nvtxPayloadSchemaAttr_t *schema, struct place *place)
{
    bool is_packed = schema->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT && schema->packAlign;
    uint64_t end = 0;
    bool end_is_known = true;
    for (size_t i = 0; i < schema->numEntries; i++) {
        const nvtxPayloadSchemaEntry_t *entry = &schema->entries[i];
        nvtxPayloadEntryTypeInfo_t layout = layout_of(entry);
        uint64_t offset = entry->offset;
        bool is_known = !i || offset;
        if (!is_known && end_is_known && layout.align) {
            uint64_t align = is_packed && schema->packAlign < layout.align ? schema->packAlign : layout.align;
            offset = (end + align - 1) / align * align;
            is_known = true;
        }
        if (entry->flags & NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE)
            return is_known && place_of_name(entry, offset, place);
        end = offset + layout.size;
        end_is_known = is_known && layout.size;
    }
    return false;
}

static bool find_string(const nvtxPayloadSchemaAttr_t *schema, const char *name, uint64_t *offset)
{
    for (const nvtxPayloadSchemaEntry_t *entry = schema->entries; entry < schema->entries + schema->numEntries;
         entry++) {
        bool is_handle = entry->type == NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE && !entry->flags;
        if (is_handle && entry->name && strcmp(entry->name, name) == 0) {
            *offset = entry->offset;
            return entry->offset || entry == schema->entries;
        }
    }
    return false;
}

uint64_t nvtx_schema_register(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t *schema)
{
    static _Atomic uint64_t next_id = NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;
    if (!schema)
        return 0;
    uint64_t id = schema->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID ? schema->schemaId : 0;
    if (!id)
        id = next_id++;
    bool is_struct =
        schema->type == NVTX_PAYLOAD_SCHEMA_TYPE_STATIC || schema->type == NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC;
    if (!is_struct || !schema->entries)
        return id;
    struct place name = {0};
    uint64_t instruction = 0, computation = 0;
    bool has_hlo = find_string(schema, XLA_INSTRUCTION_FIELD, &instruction) &&
                   find_string(schema, XLA_COMPUTATION_FIELD, &computation);
    if (!find_name(schema, &name) && !has_hlo)
        return id;
    size_t slot = schema_count++;
    if (slot < MAX_SCHEMAS) {
        schemas[slot].domain = domain;
        schemas[slot].name = name;
        schemas[slot].has_hlo = has_hlo;
        schemas[slot].instruction = instruction;
        schemas[slot].computation = computation;
        schemas[slot].id = id;
    }
    return id;
}

static const struct schema *find_schema(nvtxDomainHandle_t domain, uint64_t id)
{
    for (size_t i = 0; id && i < schema_count && i < MAX_SCHEMAS; i++) {
        if (schemas[i].id == id && schemas[i].domain == domain)
            return &schemas[i];
    }
    return NULL;
}

static const char *pointer_at(const nvtxPayloadData_t *data, uint64_t offset)
{
    const char *pointer = NULL;
    if (data->payload && offset < data->size && data->size - offset >= sizeof pointer)
        memcpy(&pointer, (const char *)data->payload + offset, sizeof pointer);
    return pointer;
}

static void read_name(const nvtxPayloadData_t *data, const struct place *place, char name[RANGE_NAME_SIZE + 1])
{
    if (!data->payload || place->offset >= data->size)
        return;
    const char *text = (const char *)data->payload + place->offset;
    size_t length = place->length, left = data->size - place->offset;
    if (place->is_pointer)
        text = pointer_at(data, place->offset);
    else if (left < length)
        length = left;
    if (text)
        *(char *)mempcpy(name, text, strnlen(text, length)) = 0;
}

const char *nvtx_schema_read_name(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count,
                                  char name[RANGE_NAME_SIZE + 1])
{
    name[0] = 0;
    for (size_t i = 0; payloads && i < count; i++) {
        const struct schema *schema = find_schema(domain, payloads[i].schemaId);
        if (schema && schema->name.length)
            read_name(&payloads[i], &schema->name, name);
    }
    return name;
}

struct nvtx_hlo nvtx_schema_read_hlo(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    /* The count of payloads lies in the field that the core leaves unused. */
    if (!event || event->payloadType != NVTX_PAYLOAD_TYPE_EXT || event->reserved0 < 1 || !event->payload.ullValue)
        return (struct nvtx_hlo){0};
    const nvtxPayloadData_t *data = (const nvtxPayloadData_t *)(uintptr_t)event->payload.ullValue;
    const struct schema *schema = find_schema(domain, data->schemaId);
    if (!schema || !schema->has_hlo)
        return (struct nvtx_hlo){0};
    return (struct nvtx_hlo){pointer_at(data, schema->instruction), pointer_at(data, schema->computation)};
}

void nvtx_schema_note_types(const nvtxPayloadEntryTypeInfo_t *types)
{
    static atomic_flag copied = ATOMIC_FLAG_INIT;
    if (!types || atomic_flag_test_and_set(&copied))
        return;
    for (size_t i = 1; i < types[0].size && i < NVTX_PAYLOAD_ENTRY_TYPE_INFO_ARRAY_SIZE; i++)
        plain_types[i] = types[i];
}
