/* A file's bytes, however it was saved: gzip and zstd are undone, a byte order mark is dropped, and UTF-16 becomes
 * UTF-8. A pipe works too. One thread per input. */
#ifndef KHOOK_REPORT_READ_INFILE_H
#define KHOOK_REPORT_READ_INFILE_H

#include <stdbool.h>
#include <stddef.h>

#define INFILE_MIN_READ 16

struct infile;

/* NULL, with errno set, if the file cannot be opened. */
struct infile *infile_open(const char *path);
/* `room` is at least INFILE_MIN_READ. Returns 0 at the end, and after a fault. */
size_t infile_read(struct infile *input, char *out, size_t room);
/* Whether what is left to read begins with these bytes, of which there are at most INFILE_MIN_READ. Reads nothing. */
bool infile_starts_with(const struct infile *input, const char *bytes, size_t size);
/* Whether the file is not compressed. */
bool infile_is_plain(const struct infile *input);
/* Why reading ended early, in words; NULL if it did not. */
const char *infile_fault(const struct infile *input);
void infile_close(struct infile *input);

#endif
