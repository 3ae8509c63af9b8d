/* A string that grows; zeros are an empty one. One thread. */
#ifndef KHOOK_REPORT_BASE_BUFFER_H
#define KHOOK_REPORT_BASE_BUFFER_H

#include <stdarg.h>
#include <stddef.h>

#include "report/base/memory.h"

struct buffer {
    char *data; /* NULL until something is added, then zero-terminated */
    size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const char *text);
void buffer_add_bytes(struct buffer *buffer, const void *data, size_t size);
void buffer_add_char(struct buffer *buffer, char c);
void buffer_format(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
/* Adds `separator` unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);
/* Shortens it to `length` bytes. */
void buffer_cut(struct buffer *buffer, size_t length);
/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);
/* Gives the text to the caller to free(), and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* A formatted string, for the caller to free() or in an arena. */
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *arena_format(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3), returns_nonnull));

#endif
