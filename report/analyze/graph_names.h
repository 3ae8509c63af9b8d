/* Names graphs after the steps that launch them: "decode, 48 tokens". One thread. */
#ifndef KHOOK_REPORT_ANALYZE_GRAPH_NAMES_H
#define KHOOK_REPORT_ANALYZE_GRAPH_NAMES_H

#include "report/read/profile.h"

/* Sets their label, whole, pieces, whole_nodes and padded_tokens. Graphs that the very same steps launch are the pieces
 * of one. */
void graph_names_assign(struct profile *profile);

#endif
