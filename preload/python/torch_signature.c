#include "preload/python/torch_signature.h"

#include <stdatomic.h>

#include "collector/base/bounds.h"
#include "collector/launch/scope.h"
#include "preload/python/torch_abi.h"
#include "preload/python/torch_origin.h"
#include "preload/python/torch_schema.h"

#define MAX_ARGUMENTS 128
#define MAX_RANGE_NAME 256

/* A program may name a range after each request. Past the first limit, new names lose their digits. */
#define EXACT_RANGE_NAMES 4096
#define MAX_RANGE_NAMES 6144

/* Signatures by a hash of their text, never by address: a schema's memory is reused when a library is unloaded. A slot
 * holds the hash's high bits above the signature. Slots are filled once. */
#define KNOWN_SLOTS 32768
#define KNOWN_PROBES 32
#define SIGNATURE_MASK 0xffffffULL

static _Atomic uint64_t known[KNOWN_SLOTS];
static _Atomic uint32_t range_names;

static uint32_t known_find(uint64_t key)
{
    for (uint64_t i = 0; i < KNOWN_PROBES; i++) {
        uint64_t slot = atomic_load_explicit(&known[(key + i) % KNOWN_SLOTS], memory_order_acquire);
        if (!slot || (slot ^ key) <= SIGNATURE_MASK)
            return slot & SIGNATURE_MASK;
    }
    return 0;
}

static uint32_t known_add(uint64_t key, const struct scope_signature *description)
{
    uint32_t signature = scope_signature(description);
    for (uint64_t i = 0; signature && signature <= SIGNATURE_MASK && i < KNOWN_PROBES; i++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&known[(key + i) % KNOWN_SLOTS], &empty,
                                           (key & ~SIGNATURE_MASK) | signature))
            break;
    }
    return signature;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

static uint32_t schema_signature(const char *schema)
{
    const char *names[MAX_ARGUMENTS];
    struct scope_signature description = {.source = SOURCE_TORCH,
                                          .name = FIELD(char *, schema, 0),
                                          .overload = FIELD(char *, schema, torch_abi.string_size),
                                          .arguments = names};
    uint64_t key = hash_text(hash_text(1, description.name), description.overload);
    struct torch_arguments arguments = torch_schema_arguments(schema);
    for (const char *at = arguments.begin; at != arguments.end && description.argument_count < MAX_ARGUMENTS;
         at += torch_abi.argument_size)
        key = hash_text(key, names[description.argument_count++] = FIELD(char *, at, 0));
    uint32_t signature = known_find(key);
    if (signature)
        return signature;
    const struct torch_origin *origin = torch_origin_find(description.name);
    const char *notes[] = {"module", origin ? origin->module : NULL, "file", origin ? origin->file : NULL};
    description.notes = notes;
    description.note_count = origin ? 2 : 0;
    return known_add(key, &description);
}

uint32_t torch_operator_signature(const void *record)
{
    uint32_t signature = schema_signature(torch_schema(record));
    torch_remember_signature(torch_schema(record), signature);
    return signature;
}

static uint32_t range_signature(const char *name, uint32_t limit)
{
    uint64_t key = hash_text(2, name);
    uint32_t signature = known_find(key);
    if (signature || atomic_load_explicit(&range_names, memory_order_relaxed) >= limit)
        return signature;
    atomic_fetch_add_explicit(&range_names, 1, memory_order_relaxed);
    static const char *const notes[] = {"schema", "none"};
    return known_add(key,
                     &(struct scope_signature){.source = SOURCE_TORCH, .name = name, .notes = notes, .note_count = 1});
}

uint32_t torch_range_signature(const char *name)
{
    uint32_t signature = range_signature(name, EXACT_RANGE_NAMES);
    if (signature)
        return signature;
    bounds_count(BOUND_RANGE_NAMES);
    char folded[MAX_RANGE_NAME];
    size_t length = 0;
    for (; *name && length < sizeof folded - 1; length++) {
        size_t digits = strspn(name, "0123456789");
        folded[length] = digits ? '#' : *name;
        name += digits ? digits : 1;
    }
    folded[length] = '\0';
    return range_signature(folded, MAX_RANGE_NAMES);
}
