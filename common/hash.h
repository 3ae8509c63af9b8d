/* The 64-bit hash behind table keys and the recording's checksums. Its results are part of the file format.
 * Any thread. */
#ifndef KHOOK_COMMON_HASH_H
#define KHOOK_COMMON_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0xa0761d6478bd642fULL) * 0xe7037ed1a0b428dbULL;
    /* Adding the old state keeps a word from cancelling all that came before it. */
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + hash;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    const unsigned char *at = data;
    uint64_t word = 0;
    hash = hash_word(hash, size);
    for (; size >= 8; at += 8, size -= 8) {
        memcpy(&word, at, 8);
        hash = hash_word(hash, word);
    }
    if (size) {
        word = 0;
        memcpy(&word, at, size);
        hash = hash_word(hash, word);
    }
    return hash;
}

/* Quicker for long data, since each word is mixed on its own and the multiplications overlap. It takes whole words. */
static inline uint64_t hash_words_apart(uint64_t salt, const void *data, size_t size)
{
    uint64_t sum = 0;
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, (const unsigned char *)data + at, 8);
        salt += 0x9e3779b97f4a7c15ULL;
        sum += hash_word(0, word ^ salt);
    }
    return sum;
}

#endif
