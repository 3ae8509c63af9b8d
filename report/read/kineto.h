/* Reads a PyTorch profiler trace (Kineto's Chrome trace, from 2021 on) in one pass. One thread. */
#ifndef KHOOK_REPORT_READ_KINETO_H
#define KHOOK_REPORT_READ_KINETO_H

#include "report/base/error.h"
#include "report/read/infile.h"
#include "report/read/profile.h"

/* `window` is as in pull_stream_open(). */
bool kineto_read(struct profile *profile, const char *path, struct infile *input, size_t window, struct error *error);

#endif
