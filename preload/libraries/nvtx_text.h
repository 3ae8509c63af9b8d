/* The handle of an NVTX domain or a registered string is its text. NVTX never gives one back, so each is kept once.
 * Any thread. These keep errno. */
#ifndef KHOOK_PRELOAD_LIBRARIES_NVTX_TEXT_H
#define KHOOK_PRELOAD_LIBRARIES_NVTX_TEXT_H

#include "preload/libraries/xla.h"

/* As much of it as a range's name keeps. NULL for NULL, and when there is no room. */
char *nvtx_text_keep(const char *bytes);

/* The same for a string of XLA's, which is kept with its digest if it is HLO. */
char *nvtx_text_keep_for_xla(const char *bytes);

/* Of a handle, which may be NULL. */
struct xla_digest *nvtx_text_digest(const char *handle);

#endif
