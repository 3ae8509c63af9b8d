/* Interns operator calls, and turns the words that keep changing into `varies`. Any thread. */
#ifndef KHOOK_COLLECTOR_SITE_OPERATOR_H
#define KHOOK_COLLECTOR_SITE_OPERATOR_H

#include <stdbool.h>

#include "collector/base/rooms.h"

/* Only this many of a call's words can become `varies`; later ones always tell calls apart. */
#define OPERATOR_MAX_VARIABLES 256

/* The call's number, or 0 when it is new and finds no room. `call->place` is ignored. */
enum operator_number operator_intern_in(enum room room, const struct format_operator *call, const uint64_t *words,
                                        size_t count);
enum operator_number operator_intern(const struct format_operator *call, const uint64_t *words, size_t count);

/* The room for an exact call that is launched, or captured into a graph. */
static inline enum room operator_room(bool in_graph)
{
    return in_graph ? ROOM_GRAPH_OPERATORS : ROOM_EAGER_OPERATORS;
}

/* Defines a call under a key of the caller's own. None of its words varies. */
enum operator_number operator_define(enum room room, uint64_t key, const struct format_operator *call,
                                     const uint64_t *words, size_t count);

/* An operator without its arguments. */
enum operator_number operator_name_only(enum signature_number signature, enum operator_number parent);

struct operator_info {
    enum signature_number signature;
    enum operator_number parent;
    uint8_t flags;
    _Atomic bool has_outputs; /* they have been offered to the recording */
    _Atomic bool hot;
    _Atomic uint8_t hot_sites; /* how many it has taken from the reserve */
};

struct operator_info *operator_info(enum operator_number number);

/* For the writer: the bounds of the `index`th word that varies, or false past the last. */
bool operator_varies(uint32_t index, struct format_varies *varies);

#endif
