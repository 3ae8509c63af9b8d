/* The recording's file. Only khook's own thread, whose blocked signals keep SIGXFSZ from the program. */
#ifndef KHOOK_COLLECTOR_DISK_FILE_H
#define KHOOK_COLLECTOR_DISK_FILE_H

#include <stdbool.h>
#include <sys/uio.h>

#include "common/format.h"

/* Creates the run's folder, the link to it, and this process's file in it. Says why if it cannot. */
bool file_create(const char *folder);

/* Call before a series of writes: the program may have closed the descriptor. False when the file is gone. */
bool file_ready(void);
bool file_is_gone(void);

bool file_write(uint64_t offset, const void *data, size_t size);

/* The same from khook's other thread, over what has been written before. It mends nothing, and tells of no failure. */
bool file_rewrite(uint64_t offset, const void *data, size_t size);

/* Returns where it wrote, or 0. */
uint64_t file_append(const void *data, size_t size);

/* Appends both copies of a record that is rewritten in place. The second is the current one. */
uint64_t file_append_pair(const struct format_record *record, size_t size);
uint64_t file_size(void);

/* Fills in the head of a record whose body follows it in memory. */
void file_seal(struct format_record *record, enum format_type type, uint32_t key, uint32_t epoch, size_t size);

const char *file_path(void);

/* Small files in FORMAT_BESIDE that are named after the recording, and begin as it does. A failed write leaves no part.
 */
bool file_append_beside(const char *suffix, const void *data, size_t size);
void file_remove_beside(const char *suffix);

/* Replaces the file that has the recording's name and this suffix by one that begins as a recording does, and has these
 * parts. A reader sees the old one or the new one. False, with errno set, when the old one stays. */
bool file_replace_companion(const char *suffix, const struct iovec *parts, size_t count);

/* In a forked child. */
void file_abandon(void);

#endif
