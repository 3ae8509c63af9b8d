#include "report/write/title.h"

#include "report/base/text.h"
#include "report/read/started_by.h"

#define LONGEST_GIST 60

static void add_without_folders(struct buffer *text, const char *command)
{
    for (const char *word = command; *word;) {
        size_t length = strcspn(word, " ");
        const char *slash = length > 1 && *word != '-' ? memrchr(word, '/', length - 1) : NULL;
        const char *name = slash ? slash + 1 : word;
        word += length + (word[length] == ' ');
        buffer_add_bytes(text, name, (size_t)(word - name));
    }
}

static const char *after_interpreter(const char *command)
{
    const char *next = command + strcspn(command, " ");
    if (strncmp(command, "python", strlen("python")) != 0 || !*next)
        return command;
    if (strncmp(next, " -m ", strlen(" -m ")) == 0)
        return next + strlen(" -m ");
    return next[1] == '-' ? command : next + 1;
}

/* Where the value of the option that names a model begins, or NULL. */
static const char *find_model(const char *command)
{
    static const char *const options[] = {" --model ", " --model=", " --model-path ", " --model-path="};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *found = strstr(command, options[i]);
        if (found)
            return found + strlen(options[i]);
    }
    return NULL;
}

/* The words before the first option, and the model. */
static void add_gist(struct buffer *text, const char *command)
{
    const char *program = after_interpreter(command), *options = strstr(program, " -"), *model = find_model(program);
    buffer_add_bytes(text, program, options ? (size_t)(options - program) : strlen(program));
    if (model) {
        char *path = memory_format(" %.*s", (int)strcspn(model, " "), model);
        add_without_folders(text, path);
        free(path);
    }
    if (options)
        buffer_add(text, " ...");
}

void title_describe(struct buffer *text, const struct profile_process *process, size_t width)
{
    const char *command = started_by_of(process);
    if (!command || !*command)
        command = process->path;
    struct buffer brief = {0}, gist = {0};
    add_without_folders(&brief, command);
    add_gist(&gist, buffer_text(&brief));
    if (strlen(command) <= width)
        text_add_fitted(text, command, width);
    else if (brief.length <= width)
        text_add_fitted(text, buffer_text(&brief), width);
    else
        text_add_fitted(text, buffer_text(&gist), width > LONGEST_GIST ? width : LONGEST_GIST);
    buffer_free(&brief);
    buffer_free(&gist);
}
