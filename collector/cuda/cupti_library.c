#include "collector/cuda/cupti_library.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/loader.h"
#include "collector/base/state.h"

#define OLDEST_MAJOR 12

struct cupti cupti;
_Atomic bool cupti_is_standing_by;

/* The first libcupti that is loaded serves every later user of its soname, so the search prefers the copy that the
 * program itself would load. */
struct search {
    char soname[32];
    void *handle;
    char packages[PATH_MAX]; /* the Python package folder that a loaded library lies in */
    char runtime[PATH_MAX];  /* the folder of the loaded libcudart */
    int runtime_major;
};

static int note_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct search *search = argument;
    const char *path = module->dlpi_name, *packages = strstr(path, "-packages/"),
               *runtime = strstr(path, "/libcudart.so.");
    (void)size;
    if (packages && (!search->packages[0] || runtime))
        snprintf(search->packages, sizeof search->packages, "%.*s-packages", (int)(packages - path), path);
    if (runtime) {
        snprintf(search->runtime, sizeof search->runtime, "%.*s", (int)(runtime - path), path);
        search->runtime_major = (int)strtol(runtime + strlen("/libcudart.so."), NULL, 10);
    }
    return 0;
}

__attribute__((format(printf, 2, 3))) static void try_folder(struct search *search, const char *format, ...)
{
    char folder[PATH_MAX], path[PATH_MAX + 40];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(folder, sizeof folder, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%s/%s", folder, search->soname);
    if (search->handle)
        return;
    if (access(path, R_OK) != 0) {
        DEBUG("cupti", "%s: %m", path);
        return;
    }
    search->handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!search->handle)
        DEBUG("cupti", "%s", dlerror());
}

static void try_wheels(struct search *search, const char *packages, int major)
{
    try_folder(search, "%s/nvidia/cu%d/lib", packages, major);
    try_folder(search, "%s/nvidia/cuda_cupti/lib", packages);
}

static void try_environment(struct search *search, const char *prefix, int major)
{
    char pattern[PATH_MAX];
    glob_t found;
    if (search->handle || !prefix || !*prefix)
        return;
    snprintf(pattern, sizeof pattern, "%s/lib/python3*/site-packages", prefix);
    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            try_wheels(search, found.gl_pathv[i], major);
        globfree(&found);
    }
    try_folder(search, "%s/lib", prefix);
}

static void try_toolkit(struct search *search, const char *root)
{
    if (root && *root) {
        try_folder(search, "%s/lib64", root);
        try_folder(search, "%s/extras/CUPTI/lib64", root);
    }
}

static void try_everywhere(struct search *search, int major)
{
    char own[PATH_MAX];
    for (const char *list = getenv("LD_LIBRARY_PATH"); list && *list; list += strspn(list, ":")) {
        int length = (int)strcspn(list, ":");
        if (length)
            try_folder(search, "%.*s", length, list);
        list += length;
    }
    if (loader_beside(".", own, sizeof own)) {
        try_folder(search, "%s", own);
        try_folder(search, "%s/khook", own);
    }
    if (search->packages[0])
        try_wheels(search, search->packages, major);
    try_environment(search, getenv("VIRTUAL_ENV"), major);
    try_environment(search, getenv("CONDA_PREFIX"), major);
    if (search->runtime[0]) {
        try_folder(search, "%s", search->runtime);
        try_folder(search, "%s/../extras/CUPTI/lib64", search->runtime);
    }
    try_toolkit(search, getenv("CUDA_HOME"));
    try_toolkit(search, getenv("CUDA_PATH"));
    try_toolkit(search, "/usr/local/cuda");
    if (!search->handle)
        search->handle = dlopen(search->soname, RTLD_LAZY | RTLD_LOCAL);
}

static void *search_for_library(void)
{
    static struct search search;
    int version = 0;
    DRIVER(cuDriverGetVersion, &version);
    /* A CUPTI newer than the driver does not work. */
    int newest = version / 1000 > OLDEST_MAJOR ? version / 1000 : OLDEST_MAJOR;
    dl_iterate_phdr(note_module, &search);
    for (int major = newest + 1; major >= OLDEST_MAJOR && !search.handle; major--) {
        snprintf(search.soname, sizeof search.soname, "libcupti.so.%d", major);
        search.handle = dlopen(search.soname, RTLD_LAZY | RTLD_NOLOAD);
        if (search.handle)
            DEBUG("cupti", "the program has loaded %s already", search.soname);
    }
    /* The runtime's major version first, then all from the driver's down. */
    for (int turn = newest + 1; turn >= OLDEST_MAJOR && !search.handle; turn--) {
        int major = turn > newest ? search.runtime_major : turn;
        snprintf(search.soname, sizeof search.soname, "libcupti.so.%d", major);
        if (major >= OLDEST_MAJOR && major <= newest)
            try_everywhere(&search, major);
    }
    return search.handle;
}

bool cupti_open(char *why, size_t size)
{
    const char *wanted = state_settings()->cupti;
    if (cupti.version)
        return true;
    void *handle = NULL;
    if (*wanted)
        handle = dlopen(wanted, RTLD_LAZY | RTLD_LOCAL);
    else
        handle = search_for_library();
    if (!handle) {
        if (*wanted)
            snprintf(why, size, "KHOOK_CUPTI cannot be loaded: %s", dlerror());
        else
            snprintf(why, size, "libcupti was not found (set KHOOK_CUPTI to its path)");
        return false;
    }
    const char *missing = NULL;
#define X(name)                                                              \
    if (!(cupti.name = (__typeof__(cupti.name))loader_dlsym(handle, #name))) \
        missing = #name;
    CUPTI_CALLS(X)
#undef X
#define X(name) cupti.name = (__typeof__(cupti.name))loader_dlsym(handle, #name);
    CUPTI_OPTIONAL_CALLS(X)
#undef X
    struct link_map *module = NULL;
    const char *path = wanted;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &module) == 0)
        path = module->l_name;
    if (missing) {
        snprintf(why, size, "%s is not a usable CUPTI: it lacks %s", path, missing);
        return false;
    }
    define_fact("cupti_path", path);
    if (cupti.cuptiGetVersion(&cupti.version) == CUPTI_SUCCESS)
        define_fact_number("cupti_version", cupti.version);
    DEBUG("cupti", "using %s, version %u", path, cupti.version);
    return true;
}

const char *cupti_error(CUptiResult result)
{
    const char *text = NULL;
    bool known = cupti.cuptiGetResultString(result, &text) == CUPTI_SUCCESS && text;
    return known ? text : "an unknown error";
}

bool cupti_node_number(CUgraphNode node, uint32_t *number)
{
    uint64_t id = 0;
    bool is_attached = state_is_full() ? state_timer() == TIMER_CUPTI : cupti_is_standing_by;
    bool known = is_attached && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS;
    *number = (uint32_t)id;
    return known;
}
