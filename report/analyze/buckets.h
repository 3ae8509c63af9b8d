/* Puts a kernel in a bucket, by its operator and its name. docs/concepts/buckets.md explains the order. Main thread
 * only. */
#ifndef KHOOK_REPORT_ANALYZE_BUCKETS_H
#define KHOOK_REPORT_ANALYZE_BUCKETS_H

#include "report/base/error.h"
#include "report/read/profile.h"

/* A user's own buckets are numbered from BUCKET_BUILT_IN up to BUCKETS_MAX. */
enum bucket {
    BUCKET_MEMCPY_SYNC,
    BUCKET_ATTENTION,
    BUCKET_GEMM_LINEAR,
    BUCKET_CONV,
    BUCKET_NORM,
    BUCKET_ELEMENTWISE_REDUCE,
    BUCKET_COMMUNICATION,
    BUCKET_OTHER,
    BUCKET_BUILT_IN
};

#define BUCKETS_MAX 64

/* The strings live until buckets_forget_rules(). */
struct classification {
    unsigned bucket;
    const char *kind; /* a finer kind ("moe", "rotary", "softmax"), or NULL */
    const char *rule; /* the word or the user's pattern that decided, not zero-terminated; NULL if nothing matched */
    int rule_length;
    const char *by; /* where it matched: "operator", "kernel name", "template arguments", "rules.txt:3", ... */
};

/* `name` is a kernel's, an operator's or an API call's, mangled or not. `op` is the innermost operator above the
 * kernel and `library` the library call below that; either may be NULL. Tries hundreds of words: keep the answer. */
struct classification buckets_classify(const char *name, const char *op, const char *library);

/* Sets bucket, fine_kind and rule in every kernel's and copy's site. Load any user's rules first. */
void buckets_assign(struct profile *profile);

/* For people: `"gemm" in the kernel name`, `no rule matched`. Returns `text`. */
const char *buckets_explain(struct classification classification, char *text, size_t size);

const char *buckets_name(unsigned bucket);

/* Adds the rules in a user's file, which come before the built-in ones. On failure none of that file's is in use. */
bool buckets_load_rules(const char *path, struct error *error);
void buckets_forget_rules(void);

#endif
