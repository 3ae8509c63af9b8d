#include "report/commands/command.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/commands/flags.h"

#define FORMATS "text|json|csv|md|html"

int command_fail(const struct error *error)
{
    error_print("%s", error->text);
    return STATUS_FAILED;
}

static bool is_input(const struct invocation *invocation, const char *path, const struct stat *output)
{
    struct stat input;
    for (size_t i = 0; i < invocation->operands.count; i++)
        if (stat(invocation->operands.items[i], &input) == 0 && input.st_dev == output->st_dev &&
            input.st_ino == output->st_ino)
            return true;
    return files_has_suffix(path, FORMAT_SUFFIX);
}

/* A plain file is replaced only by a whole one, so a failure loses nothing and a scraper never sees a part. */
static FILE *open_output(struct invocation *invocation, const char *path)
{
    struct stat status;
    struct error error;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_input(invocation, path, &status)) {
        error_print("%s is a profile; give -o another name", path);
        return NULL;
    }
    bool exists = lstat(path, &status) == 0;
    if ((!exists || (S_ISREG(status.st_mode) && access(path, W_OK) == 0)) &&
        files_create(&invocation->file, path, &error)) {
        mode_t mask = umask(0);
        umask(mask);
        fchmod(fileno(invocation->file.out), exists ? status.st_mode & 0777 : 0666 & ~mask);
        return invocation->file.out;
    }
    FILE *out = fopen(path, "we");
    if (!out)
        error_print("cannot write %s: %s", path, strerror(errno));
    return out;
}

/* "text" if there is none. */
static const char *extension_of(const char *path)
{
    const char *dot = path ? strrchr(files_base_name(path), '.') : NULL;
    return dot && dot != files_base_name(path) ? dot + 1 : "text";
}

static void remark_on_extension(const struct invocation *invocation, const char *path)
{
    struct flag format;
    size_t number = 0;
    do {
        if (command_flag(invocation, "format") || !flags_get(invocation->command, number++, &format))
            return;
    } while (strcmp(format.name, "format") != 0);
    const char *extension = extension_of(path);
    if (flags_choice(format.value, extension) < 0 && flags_choice("text|txt|log|out", extension) < 0)
        error_print("warning: '%s' is none of this command's formats (%s), whatever the name %s suggests", extension,
                    format.value, path);
}

FILE *command_output(struct invocation *invocation)
{
    const char *path = command_flag(invocation, "output");
    if (invocation->out)
        return invocation->out;
    if (path && strcmp(path, "-") != 0)
        invocation->out = open_output(invocation, path);
    else
        invocation->out = stdout;
    if (invocation->out && invocation->out != stdout)
        remark_on_extension(invocation, path);
    return invocation->out;
}

struct style command_style(const struct invocation *invocation)
{
    struct style style = style_for(invocation->out ? invocation->out : stdout);
    const char *format = command_flag(invocation, "format"), *path = command_flag(invocation, "output");
    const char *extension = extension_of(path);
    int choice = flags_choice(FORMATS, format ? format : extension);
    style.format = choice < 0 ? OUTPUT_TEXT : (enum output_format)choice;
    return style;
}

int command_close_output(struct invocation *invocation, int status)
{
    struct error error;
    FILE *out = invocation->out ? invocation->out : stdout;
    if (out == invocation->file.out) {
        if (status == STATUS_FAILED || status == STATUS_USAGE)
            files_discard(&invocation->file);
        else if (!files_commit(&invocation->file, &error))
            return command_fail(&error);
        return status;
    }
    bool written = fflush(out) == 0 && !ferror(out);
    if (out != stdout)
        written &= fclose(out) == 0;
    /* A reader that has seen enough, such as `head`, is no failure. */
    if (written || errno == EPIPE || status == STATUS_FAILED)
        return status;
    error_print("cannot write %s: %s", out == stdout ? "the output" : command_flag(invocation, "output"),
                strerror(errno));
    return STATUS_FAILED;
}
