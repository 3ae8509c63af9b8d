#include "report/base/buffer.h"

#include <stdio.h>
#include <string.h>

static char *make_room(struct buffer *buffer, size_t more)
{
    if (!buffer->data || buffer->length + more >= buffer->capacity) {
        buffer->capacity = (buffer->length + more) * 3 / 2 + 64;
        buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->length;
}

void buffer_add_bytes(struct buffer *buffer, const void *data, size_t size)
{
    char *end = make_room(buffer, size);
    if (size)
        memcpy(end, data, size);
    end[size] = '\0';
    buffer->length += size;
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_add_bytes(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_add_bytes(buffer, &c, 1);
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = make_room(buffer, 0);
    size_t room = buffer->capacity - buffer->length;
    int length = vsnprintf(end, room, format, arguments);
    if (length >= 0 && (size_t)length >= room)
        vsnprintf(make_room(buffer, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    buffer->length += length > 0 ? (size_t)length : 0;
    buffer->data[buffer->length] = '\0';
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_separate(struct buffer *buffer, const char *separator)
{
    if (buffer->length)
        buffer_add(buffer, separator);
}

void buffer_cut(struct buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : memory_string("");
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *memory_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    char *copy = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}
