/* The manual page, in roff. */
#include "scripts/manual/manual.h"

#include "common/settings.h"
#include "common/version.h"

#include <stdlib.h>
#include <string.h>

static const char opening[] =
    ".TH KHOOK 1 \"\" \"khook " KHOOK_VERSION "\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "khook \\- profile a CUDA program that nobody changed or rebuilt\n"
    ".SH SYNOPSIS\n.nf\n"
    "\\fBkhook run\\fR [options] \\-\\- \\fIPROGRAM\\fR...\n"
    "\\fBLD_PRELOAD=$(khook lib\\-path)\\fR \\fIPROGRAM\\fR...\n"
    "\\fBkhook\\fR \\fICOMMAND\\fR [options]\n.fi\n"
    ".SH DESCRIPTION\n"
    "khook times a program's kernels and copies, and names the operator and the shapes behind each kernel.\n"
    "When the program ends, it prints a summary on stderr and saves the run.\n"
    ".PP\nA \\fIPATH\\fR is a run's folder, an output folder (its latest run), a recording, a PyTorch profiler trace\n"
    "or an nsys SQLite export. The default is ./khook\\-out.\n"
    "An \\fIID\\fR names a kernel, operator or graph, and is printed in every table.\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              "0 for success, 1 for a failure, 2 for wrong usage, 3 when a diff or a check fails.\n"
                              "\\fBkhook run\\fR ends as its program ended.\n"
                              ".SH SEE ALSO\n"
                              "\\fBld.so\\fR(8)\n";

/* NULL for a character that stands for itself. */
static const char *escape_of(char c)
{
    if (c == '\\')
        return "\\e";
    if (c == '-')
        return "\\-";
    /* A long list of choices may break there. */
    if (c == '|')
        return "|\\:";
    return c == '\'' ? "\\(aq" : NULL;
}

static void write_escaped(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const char *escape = escape_of(text[i]);
        if (escape)
            fputs(escape, stdout);
        else
            putchar(text[i]);
    }
}

static void write_text(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    write_escaped(text, strlen(text));
    fputs(after, stdout);
}

/* As in `khook help`, each line of the text starts a new line. The \& keeps a leading dot from being a request. */
static void write_lines(const char *text)
{
    puts(".PP");
    while (*text) {
        size_t length = strcspn(text, "\n");
        fputs("\\&", stdout);
        write_escaped(text, length);
        puts("\n.br");
        text += length + (text[length] == '\n');
    }
}

static void write_more_help(const struct command *command)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        exit(STATUS_FAILED);
    command->more_help(memory);
    fclose(memory);
    write_lines(text);
    free(text);
}

static void write_command(const struct command *command)
{
    write_text(".SS khook ", command->name, " ");
    write_text("", command->operands ? command->operands : "", "\n");
    write_lines(command->summary);
    if (command->details)
        write_lines(command->details);
    if (command->more_help)
        write_more_help(command);
    struct flag flag;
    for (size_t i = 0; flags_get(command, i, &flag); i++) {
        fputs(strcmp(flag.name, "output") == 0 ? ".TP\n\\fB\\-o\\fR, " : ".TP\n", stdout);
        write_text("\\fB\\-\\-", flag.name, "\\fR");
        if (flag.value)
            write_text(" \\fI", flag.value, "\\fR");
        write_text("\n\\&", flag.help, "\n");
    }
}

void page_write(command_array commands)
{
    fputs(opening, stdout);
    puts(".SH COMMANDS");
    for (; *commands; commands++)
        write_command(*commands);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < settings_count; i++) {
        const struct setting *setting = &settings_table[i];
        write_text(".TP\n.B ", setting->variable, "\n");
        write_text("as \\fBkhook run \\-\\-", setting->flag, "\\fR");
        write_text(*setting->fallback ? "; default " : "", setting->fallback, "\n");
    }
    fputs(closing, stdout);
}
