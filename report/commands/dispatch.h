/* Finds the subcommand that a command line names, and runs it. One thread. */
#ifndef KHOOK_REPORT_COMMANDS_DISPATCH_H
#define KHOOK_REPORT_COMMANDS_DISPATCH_H

/* The whole of `khook`: parses, runs, and checks that the output was written. Gives the exit status. */
int dispatch_main(int argc, char **argv);

#endif
