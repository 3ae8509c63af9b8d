/* Stream captures in progress. A captured launch is no execution: its site is stored with the node that it made.
 * Any thread. Streams are as work_stream() gives them. */
#ifndef KHOOK_COLLECTOR_LAUNCH_STREAM_CAPTURE_H
#define KHOOK_COLLECTOR_LAUNCH_STREAM_CAPTURE_H

#include "collector/cuda/driver.h"
#include "common/format.h"

/* After a capture has begun. */
void stream_capture_began(CUstream stream);

/* After a call that may have ended the capture that `stream` began. `lost` says that its graph was destroyed. */
void stream_capture_ended(CUstream stream, bool lost);

/* The graph that the stream is capturing into, or NULL. */
CUgraph stream_capture_graph(CUstream stream);

/* After a launch into a capture. */
void stream_capture_note_node(CUstream stream, struct format_site *site, uint64_t bytes);

#endif
