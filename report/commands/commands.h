/* The subcommands, in the order of `khook help`. */
#ifndef KHOOK_REPORT_COMMANDS_COMMANDS_H
#define KHOOK_REPORT_COMMANDS_COMMANDS_H

/* clang-format off */
#define COMMANDS(X) \
    X(run) \
    X(report) \
    X(show) \
    X(export) \
    X(diff) \
    X(classify) \
    X(repro) \
    X(bench) \
    X(replay) \
    X(status) \
    X(top) \
    X(start) \
    X(stop) \
    X(mark) \
    X(detail) \
    X(list) \
    X(lib_path) \
    X(doctor) \
    X(finish) \
    X(probe) \
    /* end */
/* clang-format on */

#endif
