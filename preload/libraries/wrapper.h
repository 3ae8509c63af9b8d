/* How an adapter wraps a function of one of NVIDIA's libraries. Any thread.
 *
 * A process may hold several copies of a library, and a handle made by one must never reach another. So a function has
 * a wrapper for each way of reaching it, and each forwards to the copy that its caller would have got without khook:
 * one for each symbol version, one for callers that name no version, and two for what dlsym() has found. No exported
 * version is a default one, so a program that probes for a library does not find it here. */
#ifndef KHOOK_PRELOAD_LIBRARIES_WRAPPER_H
#define KHOOK_PRELOAD_LIBRARIES_WRAPPER_H

#include <errno.h>

#include "collector/base/module.h"
#include "collector/base/state.h"
#include "collector/launch/scope.h"
#include "preload/libraries/arguments.h"

#define LIBRARY_MAX_QUERIES 8
#define LIBRARY_FOUND_COPIES 2

struct library {
    const char *stem;               /* "libcublas" */
    int oldest_major, newest_major; /* the sonames whose ABI the wrappers have */
    enum format_source source;
    const char *queries[LIBRARY_MAX_QUERIES]; /* the functions that the adapter itself calls */
};

/* A real function, and the queries of the same copy of its library; NULL for those that it lacks. Never freed. */
struct library_target {
    void *real;
    void *queries[LIBRARY_MAX_QUERIES];
    struct module_span callers;
    const struct library_target *next;
};

typedef const struct library_target *_Atomic library_targets;

struct library_function {
    const struct library *library;
    const char *name;
    void *found_wrappers[LIBRARY_FOUND_COPIES];
    library_targets found[LIBRARY_FOUND_COPIES];
    _Atomic uint32_t signature;
};

/* What a call from `caller` would have reached, or NULL. `version` may be NULL. It keeps errno. */
const struct library_target *library_resolve(const struct library_function *function, const char *version,
                                             library_targets *known, const void *caller);

/* One call on its way through a wrapper. Its address is the token of its scope. */
struct library_call {
    struct library_function *function;
    const struct library_target *target;
};

/* The call that this thread is describing. What a library calls on its own behalf is no operator. */
extern __thread const struct library_call *library_outermost;

static inline bool library_describing(void)
{
    return state_naming() && !library_outermost && state_settings()->shapes;
}

static inline void library_close(const struct library_call *call)
{
    if (library_outermost == call) {
        scope_close(call);
        library_outermost = NULL;
    }
}

/* Opens the call's scope, and returns where to write the arguments, or NULL. A function always gives the same names. */
struct values *library_open(struct library_call *call, const char *const *arguments, size_t count);

/* The same for a call whose arguments' names depend on what it is given. */
struct values *library_open_as(struct library_call *call, uint32_t signature);

#define LIBRARY_COUNT(array) (sizeof(array) / sizeof *(array))
#define LIBRARY_OPEN(call, arguments) library_open(call, arguments, LIBRARY_COUNT(arguments))

/* The query `name` of the call's library, typed by NVIDIA's header. The adapter numbers its queries QUERY_name. */
#define LIBRARY_QUERY(call, name) ((__typeof__(name) *)(call)->target->queries[QUERY_##name])
#define LIBRARY_QUERY_NUMBER(name) QUERY_##name,
#define LIBRARY_QUERY_NAME(name) #name,

#define LIBRARY_EXPORT(suffix, node, version, type, name, parameters, arguments)                           \
    __attribute__((visibility("default"))) __typeof__(name) hook_##name##_##suffix;                        \
    type hook_##name##_##suffix parameters                                                                 \
    {                                                                                                      \
        static library_targets known;                                                                      \
        return call_##name(library_resolve(&function_##name, version, &known, __builtin_return_address(0)) \
                               LIBRARY_PREPEND_COMMA arguments);                                           \
    }                                                                                                      \
    __asm__(".symver hook_" #name "_" #suffix ", " #name "@" node);

#define LIBRARY_PREPEND_COMMA(...) , ##__VA_ARGS__
#define LIBRARY_VERSION(stem, major, ...) LIBRARY_EXPORT(major, stem ".so." #major, stem ".so." #major, __VA_ARGS__)

#define LIBRARY_FOUND(copy, type, name, parameters, arguments)                           \
    static type found_##name##_##copy parameters                                         \
    {                                                                                    \
        return call_##name(function_##name.found[copy] LIBRARY_PREPEND_COMMA arguments); \
    }

/* Defines the wrappers of `name`, and begins the function that they all call: follow it with a body, which has the
 * parameters and `target`. For a family F, the adapter defines F_LIBRARY (a struct library), F_STATUS (the type of the
 * result), F_ABSENT (the result when `target` is NULL) and F_VERSIONS (a LIBRARY_VERSION for each major version). */
#define LIBRARY_WRAP(family, name, parameters, arguments)                                                            \
    family##_STATUS name parameters; /* conflicts with the header, if it differs */                                  \
    static family##_STATUS call_##name(const struct library_target *target LIBRARY_PREPEND_COMMA parameters);        \
    static __typeof__(name) found_##name##_0, found_##name##_1;                                                      \
    static struct library_function function_##name = {                                                               \
        &family##_LIBRARY, #name, .found_wrappers = {(void *)found_##name##_0, (void *)found_##name##_1}};           \
    static struct library_function *entry_##name __attribute__((used, section("khook_wrapped"))) = &function_##name; \
    LIBRARY_FOUND(0, family##_STATUS, name, parameters, arguments)                                                   \
    LIBRARY_FOUND(1, family##_STATUS, name, parameters, arguments)                                                   \
    LIBRARY_EXPORT(any, "KHOOK", NULL, family##_STATUS, name, parameters, arguments)                                 \
    family##_VERSIONS(family##_STATUS, name, parameters, arguments) static family##_STATUS call_##name(              \
        const struct library_target *target LIBRARY_PREPEND_COMMA parameters)

#define LIBRARY_REAL(name) ((__typeof__(name) *)target->real)

/* Wraps a function that is an operator. What follows `arguments` is a statement that describes `call`. */
#define LIBRARY_OPERATOR(family, name, parameters, arguments, ...) \
    LIBRARY_WRAP(family, name, parameters, arguments)              \
    {                                                              \
        if (!target)                                               \
            return family##_ABSENT;                                \
        struct library_call call = {&function_##name, target};     \
        if (library_describing()) {                                \
            int saved_errno = errno;                               \
            __VA_ARGS__;                                           \
            errno = saved_errno;                                   \
        }                                                          \
        family##_STATUS status = LIBRARY_REAL(name) arguments;     \
        library_close(&call);                                      \
        return status;                                             \
    }

#endif
