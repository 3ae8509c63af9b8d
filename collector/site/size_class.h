/* What becomes of a call that finds no room for its exact shape. It joins a size class, whose operator shows the first
 * call that joined, or gets an operator of its own from the reserve if it has turned hot. Any thread; a known class
 * takes no lock. */
#ifndef KHOOK_COLLECTOR_SITE_SIZE_CLASS_H
#define KHOOK_COLLECTOR_SITE_SIZE_CLASS_H

#include <stdbool.h>

#include "common/format.h"

struct size_class_member {
    enum operator_number op; /* 0 when there is no room for a class either */
    int64_t size_offset;     /* the call's size that moves, less the one that `op` shows */
    bool shown;              /* `op` has this very call's arguments */
};

#define SIZE_CLASS_RECENT 256

/* A thread's last calls, since a model's layers make each of them many times. Zeros are none. */
struct size_class_recent {
    struct size_class_call {
        uint64_t key, family;
        const struct size_class *class; /* NULL where there is no room for one */
        struct size_class_member member;
    } calls[SIZE_CLASS_RECENT];
};

/* Only a call that `may_win` is counted towards the reserve. */
struct size_class_member size_class_join(struct size_class_recent *recent, const struct format_operator *call,
                                         const uint64_t *words, size_t count, bool may_win);

/* The exact operator of a call that joined the class `op`, from the reserve. 0 unless its size alone tells the call. */
enum operator_number size_class_single_out(enum operator_number op, int64_t size_offset);

/* For the writer: the `index`th class, or false past the last. */
bool size_class_read(uint32_t index, struct format_class *sizes);

#endif
