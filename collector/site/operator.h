/* Interns operator calls, and turns the words that keep changing into `varies`. Any thread. */
#ifndef KHOOK_COLLECTOR_SITE_OPERATOR_H
#define KHOOK_COLLECTOR_SITE_OPERATOR_H

#include <stdbool.h>

#include "common/format.h"

/* Only this many of a call's words can become `varies`; later ones always tell calls apart. */
#define OPERATOR_MAX_VARIABLES 128

/* The call's number, or 0 when the tables are full. `call->place` is ignored. */
enum operator_number operator_intern(const struct format_operator *call, const uint64_t *words, size_t count);

/* For the writer: the bounds of the `index`th word that varies, or false past the last. */
bool operator_varies(uint32_t index, struct format_varies *varies);

#endif
