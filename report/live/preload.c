#include "report/live/preload.h"

#include <string.h>

#include "common/job.h"

#define ANY_LINK_ORDER "verify_asan_link_order=0"

static void prepend(const char *variable, const char *value, size_t length)
{
    const char *old = getenv(variable);
    char *text = memory_format("%.*s%s%s", (int)length, value, old && *old ? ":" : "", old ? old : "");
    setenv(variable, text, 1);
    free(text);
}

bool preload_accepts(const char *library, struct error *error)
{
    return !strchr(library, ':') ||
           error_set(error, "the loader cannot preload %s, whose path has a ':'; move khook elsewhere", library);
}

void preload_export(const char *library)
{
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    const char *name = strchr(library, ' ') ? files_base_name(library) : library;
    if (name != library)
        prepend("LD_LIBRARY_PATH", library, (size_t)(name - library) - 1);
    prepend("LD_PRELOAD", name, strlen(name));
    /* gcc's AddressSanitizer refuses to start behind any preload, in case that replaces malloc(). khook does not. */
    prepend("ASAN_OPTIONS", ANY_LINK_ORDER, strlen(ANY_LINK_ORDER));
}

void preload_withdraw(void)
{
    path_list entries = {0};
    preload_split(getenv("LD_PRELOAD"), &entries);
    unsetenv("LD_PRELOAD");
    unsetenv(JOB_VARIABLE);
    for (size_t i = entries.count; i--;)
        if (strcmp(files_base_name(entries.items[i]), LIBRARY_NAME) != 0)
            prepend("LD_PRELOAD", entries.items[i], strlen(entries.items[i]));
    files_free_list(&entries);
}

void preload_split(const char *list, path_list *entries)
{
    static const char separators[] = ": \t\n";
    while (list && *(list += strspn(list, separators))) {
        int length = (int)strcspn(list, separators);
        VECTOR_PUSH(*entries, memory_format("%.*s", length, list));
        list += length;
    }
}
