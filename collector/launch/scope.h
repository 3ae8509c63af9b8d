/* The operators that are open on a thread. Every adapter describes its calls here, in the same form, and the collector
 * credits each launch to them. A scope belongs to the thread that opened it. Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SCOPE_H
#define KHOOK_COLLECTOR_LAUNCH_SCOPE_H

#include "collector/launch/sample_call.h"
#include "collector/launch/values.h"
#include "collector/site/size_class.h"
#include "common/format.h"

struct scope_signature {
    enum format_source source;
    const char *name;
    const char *overload; /* may be NULL */
    const char *const *arguments;
    size_t argument_count;
    const char *const *notes; /* name, value, name, value, ... */
    size_t note_count;        /* pairs */
};

/* The signature's number, or 0 when the tables are full. It hashes every string, so keep the result. Any thread. */
enum signature_number scope_signature(const struct scope_signature *signature);

/* Finds an open scope's signature. It is called at the first launch below the scope, so a scope that launches nothing
 * never pays for it. */
typedef uint32_t (*scope_describe)(const void *token);

/* Opens a scope, and returns where to write its arguments: do so at once. Returns NULL, and opens nothing, when scopes
 * are nested too deeply or there is no memory. `token` names the scope until it is closed. Give either `signature` or
 * `describe`. */
struct values *scope_open(enum format_source source, const void *token, enum signature_number signature,
                          scope_describe describe);

/* The FORMAT_MODULE, or 0, of the innermost scope and of those that open inside it. */
void scope_set_module(const void *token, uint16_t module);

/* If set, it gives the module of a launch for which no scope has one set. */
extern uint16_t (*_Atomic scope_find_module)(void);

/* If not 0, it comes before that. An adapter sets it for work that it opens no scope for, such as a library's. */
extern __thread uint16_t scope_thread_module;

/* Where to write the innermost scope's outputs, just before it is closed; NULL when they are not needed. */
struct values *scope_outputs(const void *token);

/* Closes the scope, and any inside it that an exception left open. An unknown token is ignored. */
void scope_close(const void *token);

/* Fills in a site's exact `op` and `library`, and its module and SITE_STARTS_CALL if it is GPU work; or sets
 * SITE_FOLDED where they find no room. Returns false when no operator is open. */
bool scope_fill(struct format_site *site, bool in_graph);

/* The outermost operator that is open, which is the one that the program called, and the module. Either may be 0. */
void scope_name_outermost(enum signature_number *signature, uint16_t *module);

/* For such a site that cannot be exact: gives it the call's size class, or an operator from the reserve, or else the
 * operator's name alone. Returns false when no operator is open. */
bool scope_coarsen(struct format_site *site, bool in_graph, struct size_class_member *member);

/* Under KHOOK_VALUES: the framework's operator that a launch is credited to. False if there is none. */
bool scope_credited_call(struct sample_call *call);

#endif
