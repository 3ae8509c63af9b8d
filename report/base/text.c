#include "report/base/text.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "report/base/memory.h"

struct span {
    uint32_t first, last;
};

/* Controls, line separators, and the marks that reorder what follows them. */
static const struct span acting[] = {{0, 0x1f}, {0x7f, 0x9f}, {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

static bool is_among(uint32_t character, const struct span *spans, size_t count)
{
    for (size_t i = 0; i < count && character >= spans[i].first; i++)
        if (character <= spans[i].last)
            return true;
    return false;
}

/* The output is UTF-8 whatever the user's locale is, and in a container that is often "C". */
static size_t width_of(uint32_t character)
{
    static locale_t utf8;
    if (character < 0x80)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

uint32_t text_next(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return TEXT_INVALID;
    unsigned more = 1U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_INVALID;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    if (character < least[more] || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        return TEXT_INVALID;
    *text += more;
    return character;
}

/* Adds one character, or one run of ordinary ASCII if `runs`, and gives the columns that it takes. */
static size_t add_next(struct buffer *buffer, const char **text, bool runs)
{
    const char *start = *text;
    size_t before = buffer->length;
    while (runs && **text >= ' ' && **text <= '~')
        ++*text;
    if (*text > start) {
        buffer_add_bytes(buffer, start, (size_t)(*text - start));
        return buffer->length - before;
    }
    uint32_t character = text_next(text);
    if (character != TEXT_INVALID && !is_among(character, acting, COUNT_OF(acting))) {
        buffer_add_bytes(buffer, start, (size_t)(*text - start));
        return width_of(character);
    }
    if (character == '\n')
        buffer_add(buffer, "\\n");
    else if (character == '\t')
        buffer_add(buffer, "\\t");
    else if (character == '\r')
        buffer_add(buffer, "\\r");
    else if (character == TEXT_INVALID || character < 0x80)
        buffer_format(buffer, "\\x%02x", (unsigned char)*start);
    else
        buffer_format(buffer, "\\u%04x", character);
    return buffer->length - before;
}

void text_add_plain(struct buffer *buffer, const char *text)
{
    while (*text)
        add_next(buffer, &text, true);
}

void text_write_plain(FILE *out, const char *text)
{
    struct buffer plain = {0};
    text_add_plain(&plain, text);
    fputs(buffer_text(&plain), out);
    buffer_free(&plain);
}

size_t text_width(const char *plain)
{
    size_t width = 0;
    while (*plain)
        width += width_of(text_next(&plain));
    return width;
}

void text_add_fitted(struct buffer *buffer, const char *text, size_t width)
{
    size_t dots = width < 3 ? width : 3, used = 0, kept = buffer->length;
    while (*text && used <= width) {
        used += add_next(buffer, &text, false);
        if (used + dots <= width)
            kept = buffer->length;
    }
    if (used > width) {
        buffer_cut(buffer, kept);
        buffer_add_bytes(buffer, "...", dots);
    }
}

void text_add_abridged(struct buffer *buffer, const char *text, size_t width)
{
    struct buffer whole = {0};
    text_add_plain(&whole, text);
    const char *plain = buffer_text(&whole), *tail = plain;
    size_t left = text_width(plain);
    if (left <= width || width < 12 || !(strchr(plain, '>') || strstr(plain, "::"))) {
        text_add_fitted(buffer, plain, width);
    } else {
        size_t head = strstr(plain, " > ") ? 3 : width * 2 / 5;
        while (left > width - head)
            left -= width_of(text_next(&tail));
        text_add_fitted(buffer, plain, head);
        buffer_add(buffer, tail);
    }
    buffer_free(&whole);
}

void text_write_wrapped(FILE *out, const char *text, size_t width, const char *indent)
{
    struct buffer word = {0};
    for (size_t column = 0; *text;) {
        size_t spaces = strspn(text, " "), size = 0;
        buffer_cut(&word, 0);
        for (text += spaces; *text && *text != ' ';)
            size += add_next(&word, &text, false);
        if (width && column > strlen(indent) && column + spaces + size > width) {
            fprintf(out, "\n%s", indent);
            column = strlen(indent);
            spaces = 0;
        }
        fprintf(out, "%*s%s", (int)spaces, "", buffer_text(&word));
        column += spaces + size;
    }
    fputc('\n', out);
    buffer_free(&word);
}

void text_add_shell_word(struct buffer *buffer, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:=@,";
    const char *quote = !*text || text[strspn(text, plain)] ? "'" : "";
    buffer_add(buffer, quote);
    for (const char *c = text; *c; c++)
        buffer_add_bytes(buffer, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    buffer_add(buffer, quote);
}

void text_write_csv(FILE *out, const char *text)
{
    struct buffer field = {0};
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first))
        buffer_add_char(&field, '\'');
    text_add_plain(&field, text);
    const char *plain = buffer_text(&field);
    /* Some spreadsheets split at semicolons. */
    if (plain[strcspn(plain, ",;\"")]) {
        fputc('"', out);
        for (; *plain; plain++) {
            if (*plain == '"')
                putc_unlocked('"', out);
            putc_unlocked(*plain, out);
        }
        fputc('"', out);
    } else {
        fputs(plain, out);
    }
    buffer_free(&field);
}

static bool is_word_character(char c)
{
    return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

void text_write_markdown(FILE *out, const char *text)
{
    struct buffer buffer = {0};
    text_add_plain(&buffer, text);
    const char *plain = buffer_text(&buffer);
    for (const char *c = plain; *c; c++) {
        /* An underscore inside a word is no emphasis, and names are full of them. */
        bool inside_word = c > plain && is_word_character(c[-1]) && is_word_character(c[1]);
        if (*c == '<')
            fputs("&lt;", out);
        else if (*c == '>')
            fputs("&gt;", out);
        else if (*c == '&')
            fputs("&amp;", out);
        else if (strchr("\\`*[]|~$#", *c) || (*c == '_' && !inside_word))
            fprintf(out, "\\%c", *c);
        else
            putc_unlocked(*c, out);
    }
    buffer_free(&buffer);
}
