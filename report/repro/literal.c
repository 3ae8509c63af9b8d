#include "report/repro/literal.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "report/base/text.h"

#define COMMENT_WIDTH 116

static void add_escaped(struct buffer *code, const char *text, bool block)
{
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        bool may_close = !block || text[1] == '"' || !text[1];
        uint32_t character = text_next(&text);
        if (character == TEXT_INVALID)
            buffer_format(code, "\\udc%02x", byte); /* as os.fsdecode() spells it */
        else if (character == '\\' || (character == '"' && may_close))
            buffer_format(code, "\\%c", byte);
        else if (character == ' ' && block && *text == '\n')
            buffer_add(code, "\\x20");
        else if ((character >= ' ' && character < 0x7f) || (character == '\n' && block))
            buffer_add_char(code, (char)byte);
        else
            buffer_format(code, character < 0x10000 ? "\\u%04x" : "\\U%08x", character);
    }
}

void literal_python_string(struct buffer *code, const char *text)
{
    buffer_add_char(code, '"');
    add_escaped(code, text, false);
    buffer_add_char(code, '"');
}

void literal_python_block(struct buffer *code, const char *text)
{
    buffer_add(code, "\"\"\"\\\n");
    add_escaped(code, text, true);
    buffer_add(code, "\"\"\"");
}

void literal_python_real(struct buffer *code, double number)
{
    char text[40];
    if (!isfinite(number)) {
        const char *infinity = number < 0 ? "-inf" : "inf";
        buffer_format(code, "float(\"%s\")", isnan(number) ? "nan" : infinity);
        return;
    }
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    buffer_format(code, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static bool is_harmless(const char *start, const char *c)
{
    /* Python takes "coding:" or "coding=" in a file's first two lines for its encoding. */
    if ((*c == ':' || *c == '=') && c - start >= 6 && !strncmp(c - 6, "coding", 6))
        return false;
    return *c >= ' ' && *c < 0x7f && !strchr("\\*?#", *c);
}

void literal_comment(struct buffer *code, const char *prefix, const char *text)
{
    size_t room = COMMENT_WIDTH - strlen(prefix);
    for (const char *line = text; *line;) {
        size_t length = strnlen(line, room + 1);
        if (length > room) {
            const char *space = memrchr(line, ' ', room);
            length = space && space > line ? (size_t)(space - line) : room;
        }
        buffer_add(code, prefix);
        for (const char *c = line; c < line + length; c++)
            buffer_add_char(code, is_harmless(text, c) ? *c : '_');
        while (code->length && code->data[code->length - 1] == ' ')
            buffer_cut(code, code->length - 1);
        buffer_add_char(code, '\n');
        line += length;
        line += strspn(line, " ");
    }
}
