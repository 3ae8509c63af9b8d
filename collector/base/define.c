#include "collector/base/define.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "collector/base/bounds.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/base/wake.h"

#define TYPES (DEFINE_PLACE + 1)
#define EARLY_WRITE_BYTES (LIMIT_UNWRITTEN_BYTES / 8)

static const struct room_row {
    enum format_type type;
    uint32_t count, bytes;
    enum bound bound;
    enum room_rank rank;
} rooms[ROOM_COUNT] = {
#define X(constant, number, count, bytes, bound) \
    [number] = {FORMAT_##constant, count, bytes, BOUND_##bound, RANK_DETAIL},
    FORMAT_DEFINITIONS(X)
#undef X
        [DEFINE_PLACE] = {DEFINE_PLACE, LIMIT_PLACES, ROOM_ANY_BYTES, BOUND_SCALARS, RANK_NAME},
#define X(constant, type, count, bytes, rank, bound) \
    [ROOM_##constant] = {FORMAT_##type, count, bytes, BOUND_##bound, RANK_##rank},
    ROOMS(X)
#undef X
};

struct slot {
    _Atomic uint64_t key;
    _Atomic uint32_t number;
};

/* An outgrown table stays mapped but is emptied: a reader that is still in it misses, and asks again under the lock.
 * The size is kept in the pointer's low bits, so that the two change together. */
static _Atomic uintptr_t table;
#define TABLE_BITS(word) ((word)&63)
#define TABLE_SLOTS(word) ((struct slot *)((word) & ~(uintptr_t)63))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t keys;
static _Atomic uint32_t counts[TYPES], file_bytes;
static struct {
    _Atomic uint32_t count, bytes;
} used[ROOM_COUNT];
static char *pending;
static size_t pending_size, pending_room;
static _Atomic bool piled_up, backlogged;

static uint64_t typed_key(enum format_type type, uint64_t key)
{
    return (key + type * 0x9e3779b97f4a7c15ULL) | 1ULL << 63;
}

static struct slot *probe(uintptr_t word, uint64_t key)
{
    size_t mask = ((size_t)1 << TABLE_BITS(word)) - 1;
    for (size_t i = (key * 0x9e3779b97f4a7c15ULL) >> 40;; i++) {
        struct slot *slot = &TABLE_SLOTS(word)[i & mask];
        uint64_t found = atomic_load_explicit(&slot->key, memory_order_acquire);
        if (found == key || !found)
            return slot;
    }
}

uint32_t define_find(enum format_type type, uint64_t key)
{
    uintptr_t word = atomic_load_explicit(&table, memory_order_acquire);
    if (!word)
        return 0;
    key = typed_key(type, key);
    struct slot *slot = probe(word, key);
    /* An empty slot may have been taken by another key since the probe. */
    if (atomic_load_explicit(&slot->key, memory_order_acquire) != key)
        return 0;
    return atomic_load_explicit(&slot->number, memory_order_relaxed);
}

static void insert(uintptr_t word, uint64_t key, uint32_t number)
{
    struct slot *slot = probe(word, key);
    atomic_store_explicit(&slot->number, number, memory_order_relaxed);
    atomic_store_explicit(&slot->key, key, memory_order_release);
}

static bool make_room_for_key(void)
{
    uintptr_t old = table;
    size_t old_count = old ? (size_t)1 << TABLE_BITS(old) : 0;
    if (keys * 10 < old_count * 7)
        return true;
    unsigned bits = old ? TABLE_BITS(old) + 1 : 12;
    struct slot *slots = memory_map(sizeof *slots << bits);
    if (!slots)
        return false;
    for (size_t i = 0; i < old_count; i++)
        if (TABLE_SLOTS(old)[i].key)
            insert((uintptr_t)slots | bits, TABLE_SLOTS(old)[i].key, TABLE_SLOTS(old)[i].number);
    table = (uintptr_t)slots | bits;
    if (old)
        madvise(TABLE_SLOTS(old), old_count * sizeof *slots, MADV_DONTNEED);
    return true;
}

static bool append(enum room room, uint32_t number, const struct iovec *parts, int count)
{
    enum format_type type = rooms[room].type;
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    size_t whole = sizeof(struct format_record) + (size + 7) / 8 * 8;
    if (size > FORMAT_MAX_RECORD)
        return false;
    if (pending_size + whole > pending_room) {
        size_t longer = (pending_size + whole) * 3 / 2 + 4096;
        char *larger = realloc(pending, longer);
        if (!larger)
            return false;
        pending = larger;
        pending_room = longer;
    }
    struct format_record *record = memset(pending + pending_size, 0, whole);
    char *at = (char *)(record + 1);
    for (int i = 0; i < count; at += parts[i++].iov_len)
        if (parts[i].iov_len)
            memcpy(at, parts[i].iov_base, parts[i].iov_len);
    *record = (struct format_record){.type = type, .size = (uint32_t)size, .key = number};
    record->body_check = format_body_check(record + 1, size);
    record->head_check = format_head_check(record);
    pending_size += whole;
    backlogged = pending_size > LIMIT_UNWRITTEN_BYTES;
    if (pending_size > EARLY_WRITE_BYTES && !atomic_exchange(&piled_up, true))
        wake_worker();
    used[room].bytes += (uint32_t)whole;
    file_bytes += (uint32_t)whole + (type == FORMAT_SITE ? 2 * sizeof(struct format_totals) : 0);
    return true;
}

static enum room_rank rank_of(enum room room)
{
    switch ((enum format_type)room) {
    case FORMAT_STRING:
    case FORMAT_FACT:
    case FORMAT_NOTICE:
    case FORMAT_DEVICE:
    case FORMAT_SIGNATURE:
    case FORMAT_KERNEL:
        return RANK_NAME;
    default:
        return rooms[room].rank;
    }
}

static uint32_t places_left(enum room room)
{
    return used[room].bytes < rooms[room].bytes ? rooms[room].count - used[room].count : 0;
}

/* What keeps `count` more out, if anything does. */
static enum bound obstacle(enum room room, uint32_t count)
{
    static const uint32_t file_limits[] = {LIMIT_DETAIL_BYTES, LIMIT_RESERVE_BYTES, LIMIT_NAME_BYTES};
    enum room share = (enum room)rooms[room].type;
    bool goes_on = rooms[room].bound == BOUND_NONE;
    uint32_t left = places_left(room) + (goes_on ? places_left(share) : 0);
    if (left < count)
        return rooms[goes_on ? share : room].bound;
    if (file_bytes >= file_limits[rank_of(room)])
        return BOUND_FILE;
    return backlogged && rank_of(room) == RANK_DETAIL ? BOUND_UNWRITTEN : BOUND_NONE;
}

bool define_has_room_in(enum room room, uint32_t count)
{
    enum bound bound = obstacle(room, count);
    if (bound)
        bounds_count(bound);
    return !bound;
}

bool define_has_room(enum format_type type)
{
    return define_has_room_in((enum room)type, 1);
}

unsigned define_percent_used(enum room room)
{
    return 100 - places_left(room) * 100 / rooms[room].count;
}

uint32_t define_count(enum format_type type)
{
    return counts[type];
}

/* Under the lock. */
static uint32_t add(enum room room, uint64_t key, const struct iovec *parts, int count)
{
    enum format_type type = rooms[room].type;
    if (!define_has_room_in(room, 1) || !make_room_for_key())
        return 0;
    if (!places_left(room))
        room = (enum room)type;
    if (type != DEFINE_PLACE && !append(room, counts[type] + 1, parts, count))
        return 0;
    used[room].count++;
    keys++;
    uint32_t number = ++counts[type];
    insert(table, typed_key(type, key), number);
    return number;
}

uint32_t define_add_in(enum room room, uint64_t key, const struct iovec *parts, int count, bool *added)
{
    if (added)
        *added = false;
    uint32_t number = define_find(rooms[room].type, key);
    if (number || !define_has_room_in(room, 1))
        return number;
    int saved = errno;
    pthread_mutex_lock(&lock);
    number = define_find(rooms[room].type, key);
    if (!number) {
        number = add(room, key, parts, count);
        if (added)
            *added = number != 0;
    }
    pthread_mutex_unlock(&lock);
    errno = saved;
    return number;
}

uint32_t define_add(enum format_type type, uint64_t key, const struct iovec *parts, int count, bool *added)
{
    return define_add_in((enum room)type, key, parts, count, added);
}

uint32_t define_body_in(enum room room, const void *body, size_t size)
{
    return define_add_in(room, hash_bytes(0, body, size), &(struct iovec){(void *)body, size}, 1, NULL);
}

uint32_t define_body(enum format_type type, const void *body, size_t size)
{
    return define_body_in((enum room)type, body, size);
}

enum string_number define_string_in(enum room room, const char *text)
{
    if (!text || !*text)
        return NO_STRING;
    return define_body_in(room, text, strlen(text));
}

enum string_number define_string(const char *text)
{
    return define_string_in((enum room)FORMAT_STRING, text);
}

void define_fact(const char *name, const char *value)
{
    struct iovec parts[] = {{(void *)name, strlen(name) + 1}, {(void *)value, strlen(value)}};
    uint64_t key = hash_bytes(hash_bytes(0, name, parts[0].iov_len), value, parts[1].iov_len);
    define_add(FORMAT_FACT, key, parts, 2, NULL);
}

void define_fact_number(const char *name, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    define_fact(name, text);
}

void *define_take(size_t *size)
{
    pthread_mutex_lock(&lock);
    void *taken = pending;
    *size = pending_size;
    pending = NULL;
    pending_size = pending_room = 0;
    piled_up = backlogged = false;
    pthread_mutex_unlock(&lock);
    return taken;
}

bool define_has_piled_up(void)
{
    return piled_up;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child that is forked before CUDA starts goes on with these definitions. Registered first, so that the lock is
 * taken last, after those of the modules that define things while they hold their own. */
__attribute__((constructor(101))) static void survive_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
}
