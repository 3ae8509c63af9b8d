#include "report/read/pull.h"

#include "report/read/unicode.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool fail(struct pull *json, enum pull_status status)
{
    if (json->status == PULL_OK)
        json->status = status;
    return false;
}

static inline bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

/* The next byte that is not white space, left unread; -1 after a fault or at the end. */
static inline int look(struct pull *json)
{
    if (json->status != PULL_OK)
        return -1;
    const char *at = json->at;
    while (at < json->end && is_space(*at))
        at++;
    json->at = at;
    if (at < json->end)
        return (unsigned char)*at;
    fail(json, PULL_CUT);
    return -1;
}

/* Sets the top bit of the lowest byte of `word` that equals `byte`, and perhaps of higher ones. */
static inline uint64_t bytes_equal(uint64_t word, unsigned char byte)
{
    const uint64_t ones = 0x0101010101010101;
    word ^= ones * byte;
    return (word - ones) & ~word & ones << 7;
}

static inline const char *find_quote_or_backslash(const char *at, const char *end)
{
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, 8);
        uint64_t found = bytes_equal(word, '"') | bytes_equal(word, '\\');
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != '"' && *at != '\\')
        at++;
    return at;
}

static inline bool scan_string(struct pull *json, struct pull_text *text)
{
    const char *start = json->at + 1;
    const char *at = find_quote_or_backslash(start, json->end);
    bool escaped = false;
    while (json->end - at >= 2 && *at == '\\') {
        escaped = true;
        at = find_quote_or_backslash(at + 2, json->end);
    }
    if (at == json->end || *at != '"')
        return fail(json, PULL_CUT);
    *text = (struct pull_text){start, (size_t)(at - start), escaped};
    json->at = at + 1;
    return true;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_word_byte(char c)
{
    return is_digit(c) || c == '.' || c == '-' || c == '+' || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

static bool is_known_word(const char *at, size_t size)
{
    static const char *const words[] = {"true", "false", "null", "nan", "inf", "infinity"};
    if (size && *at == '-')
        at++, size--;
    if (size && is_digit(*at))
        return true;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == size && !strncasecmp(at, words[i], size))
            return true;
    return false;
}

/* A number, true, false or null. A number's spelling is checked only if someone asks for its value. */
static inline bool scan_word(struct pull *json, struct pull_text *text)
{
    const char *start = json->at, *at = start;
    while (at < json->end && is_word_byte(*at))
        at++;
    if (at == json->end && (json->more || json->depth))
        return fail(json, PULL_CUT);
    if (!is_digit(*start) && !is_known_word(start, (size_t)(at - start)))
        return fail(json, PULL_INVALID);
    *text = (struct pull_text){start, (size_t)(at - start), false};
    json->at = at;
    return true;
}

enum pull_type pull_peek(struct pull *json)
{
    switch (look(json)) {
    case -1:
        return PULL_NOTHING;
    case '{':
        return PULL_OBJECT;
    case '[':
        return PULL_ARRAY;
    case '"':
        return PULL_STRING;
    case 't':
    case 'f':
        return PULL_BOOL;
    case 'n':
        return json->end - json->at > 1 && json->at[1] == 'a' ? PULL_NUMBER : PULL_NULL;
    default:
        return PULL_NUMBER;
    }
}

static inline bool open_bracket(struct pull *json)
{
    if (json->depth == PULL_MAX_DEPTH)
        return fail(json, PULL_TOO_DEEP);
    json->depth++;
    json->at++;
    json->opened = true;
    return true;
}

bool pull_enter(struct pull *json, enum pull_type type)
{
    if (look(json) == (type == PULL_OBJECT ? '{' : '['))
        return open_bracket(json);
    pull_skip(json);
    return false;
}

static inline bool next_element(struct pull *json, char closing)
{
    int c = look(json);
    if (c == ',' && !json->opened) {
        json->at++;
        c = look(json);
    } else if (c != closing && !json->opened) {
        return fail(json, PULL_INVALID);
    }
    json->opened = false;
    if (c != closing)
        return c >= 0;
    json->at++;
    json->depth--;
    return false;
}

bool pull_next_item(struct pull *json)
{
    return next_element(json, ']');
}

bool pull_next_key(struct pull *json, struct pull_text *key)
{
    if (!next_element(json, '}'))
        return false;
    if (*json->at != '"' || !scan_string(json, key) || look(json) != ':')
        return fail(json, PULL_INVALID);
    json->at++;
    if (key->escaped && key->size < sizeof json->key)
        *key = (struct pull_text){json->key, pull_unescape(*key, json->key), false};
    return true;
}

struct pull_text pull_skip(struct pull *json)
{
    int c = look(json);
    const char *start = json->at;
    struct pull_text inner = {0};
    if (c == '"') {
        scan_string(json, &inner);
    } else if (c == '[') {
        for (open_bracket(json); next_element(json, ']');)
            pull_skip(json);
    } else if (c == '{') {
        for (open_bracket(json); pull_next_key(json, &inner);)
            pull_skip(json);
    } else if (c >= 0) {
        scan_word(json, &inner);
    }
    return (struct pull_text){start, json->status == PULL_OK ? (size_t)(json->at - start) : 0,
                              c == '"' && inner.escaped};
}

bool pull_string(struct pull *json, struct pull_text *text)
{
    if (look(json) == '"')
        return scan_string(json, text);
    pull_skip(json);
    return false;
}

bool pull_scalar(struct pull *json, struct pull_text *text)
{
    switch (pull_peek(json)) {
    case PULL_STRING:
        return scan_string(json, text);
    case PULL_NUMBER:
    case PULL_BOOL:
        return scan_word(json, text);
    default:
        pull_skip(json);
        return false;
    }
}

bool pull_scalar_of(struct pull_text value, struct pull_text *text)
{
    if (!value.size || *value.at == '[' || *value.at == '{' || PULL_IS(value, "null"))
        return false;
    *text = *value.at == '"' ? (struct pull_text){value.at + 1, value.size - 2, value.escaped} : value;
    return true;
}

static bool parse_exponent(const char *at, const char *end, long *exponent)
{
    if ((*at++ | 32) != 'e' || at == end)
        return false;
    bool negative = *at == '-';
    at += negative || *at == '+';
    if (at == end)
        return false;
    long value = 0;
    for (; at < end && is_digit(*at); at++)
        value = value < 1000 ? value * 10 + (*at - '0') : value;
    *exponent += negative ? -value : value;
    return at == end;
}

bool pull_parse_decimal(struct pull_text text, int places, int64_t *value)
{
    const char *at = text.at, *end = at + text.size;
    bool negative = at < end && *at == '-';
    at += negative;
    const char *digit = at;
    while (at < end && is_digit(*at))
        at++;
    if (at == digit)
        return false;
    long wanted = at - digit + places; /* how many digits come before the point in the result */
    if (at < end && *at == '.')
        for (at++; at < end && is_digit(*at);)
            at++;
    if (at < end && !parse_exponent(at, end, &wanted))
        return false;

    int64_t result = 0;
    for (long taken = 0; taken <= wanted; taken++) {
        digit += digit < at && *digit == '.';
        int next = 0;
        if (digit < at)
            next = *digit++ - '0';
        if (taken == wanted)
            next = next >= 5;
        else if (__builtin_mul_overflow(result, 10, &result))
            return false;
        if (__builtin_add_overflow(result, next, &result))
            return false;
    }
    *value = negative ? -result : result;
    return true;
}

bool pull_decimal(struct pull *json, int places, int64_t *value)
{
    struct pull_text text;
    return pull_scalar(json, &text) && pull_parse_decimal(text, places, value);
}

bool pull_integer(struct pull *json, int64_t *value)
{
    return pull_decimal(json, 0, value);
}

bool pull_double(struct pull *json, double *value)
{
    struct pull_text text;
    char spelling[128], *end;
    if (!pull_scalar(json, &text) || !text.size || text.size >= sizeof spelling)
        return false;
    pull_unescape(text, spelling);
    double result = strtod(spelling, &end);
    if (*end || !isfinite(result))
        return false;
    *value = result;
    return true;
}

/* The code unit of a \uXXXX at `at`, or -1. */
static long code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    long unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!isxdigit((unsigned char)at[i]))
            return -1;
        unit = unit * 16 + (is_digit(at[i]) ? at[i] - '0' : (at[i] | 32) - 'a' + 10);
    }
    return unit;
}

size_t pull_unescape(struct pull_text text, char *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *at = text.at, *end = at + text.size;
    char *to = out;
    while (at < end) {
        long unit = code_unit(at, end);
        const char *letter = *at == '\\' && end - at > 1 && at[1] ? strchr(letters, at[1]) : NULL;
        if (unit >= 0) {
            at += 6;
            long low = utf16_is_high(unit) ? code_unit(at, end) : -1;
            if (utf16_is_low(low)) {
                unit = utf16_join(unit, low);
                at += 6;
            }
            to += utf8_encode(unit ? unit : '?', to);
        } else if (letter) {
            *to++ = meanings[letter - letters];
            at += 2;
        } else {
            *to++ = *at ? *at : '?';
            at++;
        }
    }
    *to = 0;
    return (size_t)(to - out);
}

bool pull_finished(struct pull *json)
{
    while (json->at < json->end && is_space(*json->at))
        json->at++;
    if (json->at != json->end)
        return fail(json, PULL_INVALID);
    return json->status == PULL_OK;
}
