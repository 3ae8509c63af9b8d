#include "preload/python/peek.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PEEK_MAX 256

bool peek_open(struct peek *peek)
{
    return pipe2(peek->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
}

void peek_close(struct peek *peek)
{
    close(peek->pipe[0]);
    close(peek->pipe[1]);
}

bool peek_bytes(struct peek *peek, const void *address, void *copy, size_t size)
{
    if (!address || size > PEEK_MAX)
        return false;
    ssize_t written = write(peek->pipe[1], address, size);
    return written > 0 && read(peek->pipe[0], copy, (size_t)written) == (ssize_t)size;
}

const char *peek_pointer(struct peek *peek, const void *object, ptrdiff_t offset)
{
    const char *pointer = NULL;
    if (!object || !peek_bytes(peek, (const char *)object + offset, &pointer, sizeof pointer))
        return NULL;
    return pointer;
}

bool peek_is_text(struct peek *peek, const char *address, const char *text)
{
    char copy[PEEK_MAX];
    size_t size = strlen(text) + 1;
    return peek_bytes(peek, address, copy, size) && memcmp(copy, text, size) == 0;
}

bool peek_is_class(struct peek *peek, const void *object, const char *mangled)
{
    /* In the Itanium C++ ABI the type_info lies before the virtual table, and its second word is the name. */
    const char *type_info = peek_pointer(peek, peek_pointer(peek, object, 0), -8);
    return peek_is_text(peek, peek_pointer(peek, type_info, 8), mangled);
}
