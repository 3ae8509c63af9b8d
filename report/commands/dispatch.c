#include "report/commands/dispatch.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/version.h"
#include "report/base/spelling.h"
#include "report/commands/flags.h"
#include "report/live/target.h"

#define X(name) &command_##name,
static const struct command *const commands[] = {COMMANDS(X)};
#undef X

/* Else a file opened later would take the number, and messages would go into it. A child still finds it closed. */
static void fill_closed_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", (descriptor == STDERR_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) < 0)
            return;
}

static const struct command *find_command(const char *name)
{
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        if (commands[i]->summary)
            spelling_offer(&spelling, commands[i]->name);
    }
    char *program = strchr(name, '/') ? NULL : target_find(name);
    if (name[0] == '-')
        error_print("'%s' is not a command; options come after the command, and 'khook help' lists the commands", name);
    else if (!*spelling.hint && program)
        error_print("'%s' is not a command; to profile it, use 'khook run -- %s ...'", name, name);
    else if (!*spelling.hint && access(name, F_OK) == 0)
        error_print("'%s' is not a command; 'khook report PATH' reads a profile, 'khook run -- PROGRAM' makes one",
                    name);
    else
        error_print("'%s' is not a command%s; 'khook help' lists them", name, spelling.hint);
    free(program);
    return NULL;
}

static int dispatch(struct invocation *invocation, char **words)
{
    bool help = flags_choice("help|--help|-h", words[0]) >= 0;
    if (flags_choice("--version|-V|version", words[0]) >= 0) {
        puts("khook " KHOOK_VERSION);
        return STATUS_OK;
    }
    if (help && (!words[1] || flags_choice("help|--help|-h", words[1]) >= 0)) {
        help_write_overview(stdout, commands, COUNT_OF(commands));
        return STATUS_OK;
    }
    invocation->command = find_command(words[help]);
    if (!invocation->command || (!help && flags_parse(invocation, words + 1) != STATUS_OK))
        return STATUS_USAGE;
    if (!help && !command_flag(invocation, "help"))
        return invocation->command->run(invocation);
    help_write_command(stdout, invocation->command);
    return STATUS_OK;
}

int dispatch_main(int argc, char **argv)
{
    fill_closed_descriptors();
    if (argc < 2) {
        help_write_overview(stderr, commands, COUNT_OF(commands));
        return STATUS_USAGE;
    }
    struct invocation invocation = {0};
    int status = command_close_output(&invocation, dispatch(&invocation, argv + 1));
    free(invocation.operands.items);
    free(invocation.flags.items);
    arena_free(&invocation.arena);
    return status;
}
