/* The UTF-16 code units of JSON's escapes, as UTF-8. Any thread. */
#ifndef KHOOK_REPORT_READ_UNICODE_H
#define KHOOK_REPORT_READ_UNICODE_H

#include <stdbool.h>
#include <stddef.h>

static inline bool utf16_is_high(long unit)
{
    return unit >= 0xd800 && unit < 0xdc00;
}

static inline bool utf16_is_low(long unit)
{
    return unit >= 0xdc00 && unit < 0xe000;
}

static inline long utf16_join(long high, long low)
{
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/* Writes up to 4 bytes and returns how many. Half a surrogate pair becomes the replacement character. */
static inline size_t utf8_encode(long code, char *out)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (utf16_is_high(code) || utf16_is_low(code))
        code = 0xfffd;
    size_t size = 1 + (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[size] | code);
    return size;
}

#endif
