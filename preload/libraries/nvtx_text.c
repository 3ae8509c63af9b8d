#include "preload/libraries/nvtx_text.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "collector/site/range_names.h"
#include "common/hash.h"

enum { TEXT_BUCKETS = 1 << 16, MAX_TEXT_BYTES = 64 << 20, KEPT_OF_HLO = 23 };

struct text {
    struct text *next;
    uint64_t hash;
    struct xla_digest *digest;
    char bytes[];
};

static struct text *_Atomic buckets[TEXT_BUCKETS];
static _Atomic size_t kept_bytes;

static struct text *find(struct text *first, uint64_t hash)
{
    while (first && first->hash != hash)
        first = first->next;
    return first;
}

static struct text *create(const char *bytes, uint64_t hash, bool is_of_xla, size_t *size)
{
    struct xla_digest *digest = is_of_xla ? xla_digest(bytes, size) : NULL;
    /* One more than a range keeps, so that it sees where to cut. */
    size_t length = strnlen(bytes, digest ? KEPT_OF_HLO : RANGE_NAME_SIZE);
    struct text *text = calloc(1, sizeof *text + length + 1);
    if (!text) {
        free(digest);
        return NULL;
    }
    *size += sizeof *text + length + 1;
    text->hash = hash;
    text->digest = digest;
    memcpy(text->bytes, bytes, length);
    return text;
}

static struct text *add(const char *bytes, uint64_t hash, bool is_of_xla)
{
    struct text *_Atomic *bucket = &buckets[hash % TEXT_BUCKETS];
    struct text *first = *bucket, *known = find(first, hash);
    if (known || kept_bytes >= MAX_TEXT_BYTES)
        return known;
    size_t size = 0;
    struct text *text = create(bytes, hash, is_of_xla, &size);
    while (text && !known) {
        text->next = first;
        if (atomic_compare_exchange_strong(bucket, &first, text)) {
            kept_bytes += size;
            return text;
        }
        known = find(first, hash);
    }
    if (text)
        free(text->digest);
    free(text);
    return known;
}

static char *keep(const char *bytes, bool is_of_xla)
{
    if (!bytes)
        return NULL;
    int saved_errno = errno;
    size_t length = is_of_xla ? strlen(bytes) : strnlen(bytes, RANGE_NAME_SIZE);
    struct text *text = add(bytes, hash_bytes(is_of_xla, bytes, length), is_of_xla);
    errno = saved_errno;
    return text ? text->bytes : NULL;
}

char *nvtx_text_keep(const char *bytes)
{
    return keep(bytes, false);
}

char *nvtx_text_keep_for_xla(const char *bytes)
{
    return keep(bytes, true);
}

struct xla_digest *nvtx_text_digest(const char *handle)
{
    return handle ? ((const struct text *)(handle - offsetof(struct text, bytes)))->digest : NULL;
}
