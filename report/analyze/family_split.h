/* Divides the calls of one outline into families: docs/concepts/families.md has the rules. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FAMILY_SPLIT_H
#define KHOOK_REPORT_ANALYZE_FAMILY_SPLIT_H

#include "report/analyze/family_outline.h"

struct family_member {
    struct profile_operator *op;
    const int64_t *sizes; /* those of its outline */
    uint64_t key;         /* these two are for sorting */
    int64_t value;
};

struct family_split {
    struct outline outline; /* of any member */
    enum size_role roles[OUTLINE_MAX_SIZES];
    bool varies[OUTLINE_MAX_SIZES]; /* in some member it stands for many values, so its own says nothing */
    /* Gets each family. `hash` takes in only what the model fixes, so other traffic gives the same one. */
    void (*found)(const struct family_split *split, const struct family_member *members, size_t count, uint64_t hash);
    void *context;
};

/* Changes the members' order. */
void family_split(const struct family_split *split, struct family_member *members, size_t count);

#endif
