/* khook repro: a standalone program for one operator, or a pytest file for many shapes. */
#include "report/commands/reproducing.h"
#include "report/repro/blas.h"
#include "report/repro/notes.h"
#include "report/repro/python.h"
#include "report/write/hints.h"

/* Leaves the cases that a Python file can hold. */
static void keep_python(struct plan *plan)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->cases.count; i++) {
        struct repro_case *call = plan->cases.items[i];
        if (case_is_python(call))
            plan->cases.items[kept++] = call;
        else
            error_print("warning: %s is left out: %s", call->id, call->missing ? call->missing : "it is not Python");
    }
    plan->cases.count = kept;
}

static bool has_python(const struct plan *plan)
{
    for (size_t i = 0; i < plan->cases.count; i++)
        if (case_is_python(plan->cases.items[i]))
            return true;
    return false;
}

static void say_how_to_run(const struct reproducing *request, const char *path, bool sweep)
{
    const struct repro_case *call = request->plan.cases.items[0];
    const char *words[] = {python_interpreter(call, &request->options), sweep ? "-m" : path, "pytest", "-raP", path};
    char *command = hints_paths(words, sweep ? COUNT_OF(words) : 2);
    if (call->form == FORM_BLAS)
        error_print("the build line is at the top of %s", path);
    else
        error_print("run it with: %s", command);
    free(command);
}

static int write_replay_script(struct invocation *invocation, const struct repro_case *call)
{
    FILE *out = command_output(invocation);
    if (!out)
        return STATUS_FAILED;
    char *capsule = hints_paths(&call->capsule, 1);
    fprintf(out,
            "#!/bin/sh\n"
            "# Runs one captured launch of %s alone, times it and checks its outputs.\n"
            "# Options are passed on: --module FILE, --grid and --block try a changed kernel on the same inputs.\n"
            "exec khook replay %s \"$@\"\n",
            call->site->kernel->id, capsule);
    free(capsule);
    return STATUS_OK;
}

static int write_program(struct invocation *invocation, struct reproducing *request)
{
    struct plan *plan = &request->plan;
    const char *path = command_flag(invocation, "output");
    bool sweep = command_flag(invocation, "all-shapes") || command_flag(invocation, "vary") ||
                 request->options.candidate || plan->cases.count > 1;
    struct buffer code = {0}, assumed = {0};
    for (size_t i = 0; !has_python(plan) && i < plan->cases.count; i++)
        if (plan->cases.items[i]->form == FORM_CAPSULE)
            return write_replay_script(invocation, plan->cases.items[i]);
    if (has_python(plan)) {
        keep_python(plan);
        python_write(&code, sweep ? PYTHON_SWEEP : PYTHON_SINGLE, plan->cases.items, plan->cases.count,
                     &request->options);
    } else if (plan->cases.count > 1 || request->options.candidate) {
        return command_usage(invocation, "a cuBLAS reproducer is a C program of one shape with no candidate; "
                                         "'khook bench' takes --all-shapes and --vary for it");
    } else {
        blas_write(&code, plan->cases.items[0], path ? files_base_name(path) : "repro.c");
    }
    FILE *out = command_output(invocation);
    if (out) {
        fputs(code.data, out);
        notes_assumptions(&assumed, plan->cases.items, plan->cases.count);
        if (assumed.length)
            error_print("assumed: %s", assumed.data);
        buffer_cut(&assumed, 0);
        notes_contents(&assumed, plan->cases.items[0]);
        if (assumed.length && plan->cases.count == 1)
            error_print("%s", assumed.data);
        if (plan->cases.items[0]->capsule)
            error_print("with the real inputs: khook replay %s", plan->cases.items[0]->capsule);
        if (path)
            say_how_to_run(request, path, sweep);
    }
    buffer_free(&code);
    buffer_free(&assumed);
    return out ? STATUS_OK : STATUS_FAILED;
}

static int run(struct invocation *invocation)
{
    struct reproducing request;
    int status = reproducing_plan(invocation, &request);
    if (status == STATUS_OK)
        status = write_program(invocation, &request);
    reproducing_free(&request);
    return status;
}

const struct command command_repro = {
    .name = "repro",
    .operands = "ID [PATH...]",
    .summary = "write a standalone program that runs one operator alone",
    .details = "Python for a PyTorch operator or a Triton kernel, C for a cuBLAS call, and a script for a captured "
               "kernel. With several shapes or a "
               "candidate it is a pytest file.",
    .max_operands = ANY_NUMBER,
    .flags = (const struct flag[]){REPRODUCING_FLAGS, {0}},
    .shares = SHARES_OUTPUT,
    .run = run,
};
