#include "report/bench/result_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "report/read/infile.h"

#define LARGEST_MIB 256
#define CHUNK 16384

bool result_file_is(const char *path)
{
    struct stat status;
    char head[CHUNK];
    struct infile *input = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        input = infile_open(path);
    if (!input)
        return false;
    size_t size = 0;
    for (size_t got = 1; got && sizeof head - size >= INFILE_MIN_READ; size += got)
        got = infile_read(input, head + size, sizeof head - size);
    infile_close(input);

    struct pull json = pull_over(head, size);
    struct pull_text key, field;
    bool found = false;
    PULL_EACH_MEMBER(&json, &key) {
        found |= PULL_IS(key, "benchmark");
        PULL_EACH_MEMBER(&json, &field) {
            found |= PULL_IS(field, "op_name");
            pull_skip(&json);
        }
    }
    return found;
}

bool result_file_read(const char *path, struct buffer *text, struct error *error)
{
    char chunk[CHUNK];
    struct infile *input = infile_open(path);
    if (!input)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    for (size_t size; text->length >> 20 < LARGEST_MIB && (size = infile_read(input, chunk, sizeof chunk));)
        buffer_add_bytes(text, chunk, size);
    bool whole = !infile_fault(input) || error_set(error, "cannot read %s: %s", path, infile_fault(input));
    infile_close(input);
    if (!whole)
        return false;
    if (text->length >> 20 >= LARGEST_MIB)
        return error_set(error, "%s is larger than %d MiB, so it is no file of results", path, LARGEST_MIB);
    if (strspn(buffer_text(text), " \t\r\n") == text->length)
        return true;
    struct pull json = pull_over(text->data, text->length);
    bool is_object = pull_peek(&json) == PULL_OBJECT;
    pull_skip(&json);
    return (is_object && pull_finished(&json)) ||
           error_set(error, "%s is not one whole JSON object; mend it or name another file", path);
}

const char *result_file_key(struct pull_text key, struct arena *arena)
{
    char *text = arena_zeroed(arena, key.size + 1, 1);
    if (key.escaped)
        pull_unescape(key, text);
    else
        memcpy(text, key.at, key.size);
    return text;
}

const char *result_file_string(struct pull *json, struct arena *arena)
{
    struct pull_text text;
    if (!pull_string(json, &text))
        return NULL;
    return result_file_key(text, arena);
}
