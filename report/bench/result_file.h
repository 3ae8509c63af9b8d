/* Reads a file of benchmark results, however it was saved. One thread. */
#ifndef KHOOK_REPORT_BENCH_RESULT_FILE_H
#define KHOOK_REPORT_BENCH_RESULT_FILE_H

#include "report/base/buffer.h"
#include "report/base/error.h"
#include "report/base/memory.h"
#include "report/read/pull.h"

/* Whether this is a plain file that begins like the JSON of `khook bench`, or like FlagPerf's result.json. */
bool result_file_is(const char *path);
/* The whole text, which is then one valid JSON object, or blank. */
bool result_file_read(const char *path, struct buffer *text, struct error *error);

/* The next value or a key as a string; NULL for a value that is no string. */
const char *result_file_string(struct pull *json, struct arena *arena);
const char *result_file_key(struct pull_text key, struct arena *arena);

#endif
