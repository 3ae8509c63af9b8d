/* What the files of the NCCL adapter share. */
#ifndef KHOOK_PRELOAD_LIBRARIES_NCCL_LIBRARY_H
#define KHOOK_PRELOAD_LIBRARIES_NCCL_LIBRARY_H

#pragma GCC diagnostic ignored "-Wstrict-prototypes" /* ncclGroupStart() and ncclGroupEnd(), as in nccl.h */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "collector/launch/collectives.h"
#include "preload/libraries/wrapper.h"

#include <nccl.h>

#define QUERIES(X) X(ncclCommCount) X(ncclCommUserRank)
enum { QUERIES(LIBRARY_QUERY_NUMBER) };

static const struct library NCCL_LIBRARY = {"libnccl", 2, 2, SOURCE_NCCL, {QUERIES(LIBRARY_QUERY_NAME)}};
#define NCCL_STATUS ncclResult_t
#define NCCL_ABSENT ncclSystemError
#define NCCL_VERSIONS(...) /* its symbols have none */

#endif
