/* What every subcommand shares: its description as data, flag parsing, help, -o, and loading a profile. One thread.
 *
 * A subcommand is a file that defines `const struct command command_NAME`, and a line in COMMANDS. */
#ifndef KHOOK_REPORT_COMMANDS_COMMAND_H
#define KHOOK_REPORT_COMMANDS_COMMAND_H

#include "report/base/files.h"
#include "report/commands/commands.h"
#include "report/read/profile.h"
#include "report/write/table.h"

enum status { STATUS_OK, STATUS_FAILED, STATUS_USAGE, STATUS_CHECK_FAILED };

struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* NULL for a switch; "N"; or "a|b|c", which the parser enforces */
    const char *help;
};

enum command_shares {
    SHARES_OUTPUT = 1 << 0,    /* -o FILE */
    SHARES_SELECTION = 1 << 1, /* --filter, --graph, --eager, --since, --until, --phase */
    SHARES_RULES = 1 << 2,     /* --rules */
    SHARES_PEAKS = 1 << 3,     /* --peak-tflops, --peak-gbps */
    SHARES_FORMAT = 1 << 4,    /* --format text|json|csv|md */
    SHARES_SETTINGS = 1 << 5,  /* a flag for each setting; flags end at the first operand */
};

struct invocation;

#define ANY_NUMBER SIZE_MAX

struct command {
    const char *name;
    const char *operands; /* for help: "ID [PATH]" */
    const char *summary;  /* one line; NULL hides the command */
    const char *details;  /* more lines of help, or NULL */
    size_t min_operands, max_operands;
    const struct flag *flags; /* ends with {0}; or NULL */
    unsigned shares;
    int (*run)(struct invocation *invocation); /* returns the exit status */
    void (*more_help)(FILE *out);              /* or NULL */
};

#define X(name) extern const struct command command_##name;
COMMANDS(X)
#undef X

struct given_flag {
    const char *name, *value;
};

struct invocation {
    const struct command *command;
    VECTOR(const char *) operands;
    VECTOR(struct given_flag) flags; /* in the order given; walk it for a flag that repeats */
    FILE *out;                       /* NULL until command_output() */
    struct new_file file;            /* behind `out`, while -o is being written */
    struct arena arena;              /* released when the command has ended */
};

/* The last value given, "" for a switch, or NULL. */
const char *command_flag(const struct invocation *invocation, const char *name);
/* These leave *number alone if the flag is absent. For a bad or negative one they print why and give false: return
 * STATUS_USAGE. */
bool command_count(const struct invocation *invocation, const char *name, uint64_t *number);
bool command_real(const struct invocation *invocation, const char *name, double *number);

/* Puts the flags of SHARES_SETTINGS into the environment. Gives STATUS_OK, or prints why not. */
int command_export_settings(const struct invocation *invocation);

/* Each prints one line and gives the status to return. */
int command_usage(const struct invocation *invocation, const char *format, ...) __attribute__((format(printf, 2, 3)));
int command_fail(const struct error *error);

/* stdout, or the file of -o; it is closed for the caller. Ask for it only once the input has been read, so that a
 * failure leaves the old file. NULL after printing why: return STATUS_FAILED. */
FILE *command_output(struct invocation *invocation);
/* When the command has ended with `status`: finishes its output, and gives the status to exit with. */
int command_close_output(struct invocation *invocation, int status);
/* After command_output(): --format, or else the extension of -o, or else text. */
struct style command_style(const struct invocation *invocation);

/* The file of --rules, or else of KHOOK_RULES; NULL for none. */
const char *command_rules(const struct invocation *invocation);

enum load_flag {
    LOAD_WITHOUT_TIMELINE = 1,
    LOAD_RECENT_TIMELINE = 2, /* INPUT_RECENT_ENTRIES */
    LOAD_POOLED = 4,          /* ranks may share their sites, unless a part is selected */
    LOAD_STEPS = 8,           /* the timeline is read after all where only that can tell the steps */
};

/* Reads the paths (none: the default), assigns buckets, applies the peaks and the selection of the shared flags, and
 * adds the warnings on coverage. Gives STATUS_OK and a profile for profile_free(), or prints why not. */
int command_load(const struct invocation *invocation, const char *const *paths, size_t count, unsigned flags,
                 struct profile **profile);
/* On stderr, for output that has no place for them. */
void command_print_warnings(const struct profile *profile);

#endif
