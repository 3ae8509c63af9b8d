#include "report/write/hints.h"

#include <string.h>
#include <unistd.h>

#include "common/job.h"
#include "report/base/files.h"
#include "report/base/text.h"

char *hints_paths(const char *const *paths, size_t count)
{
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_separate(&text, " ");
        text_add_shell_word(&text, paths[i]);
    }
    if (!count)
        return NULL;
    return buffer_take(&text);
}

char *hints_folder(const char *folder)
{
    char *latest = memory_format("%.*s" JOB_LATEST, (int)(files_base_name(folder) - folder), folder);
    char *real_latest = realpath(latest, NULL), *real = realpath(folder, NULL), *here = getcwd(NULL, 0);
    const char *name = real && real_latest && strcmp(real, real_latest) == 0 ? latest : folder;
    if (here && strncmp(name, here, strlen(here)) == 0 && name[strlen(here)] == '/')
        name += strlen(here) + 1;
    char *result = memory_string(name);
    free(latest);
    free(real_latest);
    free(real);
    free(here);
    return result;
}
