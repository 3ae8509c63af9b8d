#include "report/repro/python.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "common/embed.h"
#include "report/repro/literal.h"
#include "report/repro/notes.h"

EMBED(template_recorded, "report/repro/templates/recorded.py");
EMBED(template_candidate, "report/repro/templates/candidate.py");
EMBED(template_tensors, "report/repro/templates/tensors.py");
EMBED(template_operators, "report/repro/templates/operators.py");
EMBED(template_traced, "report/repro/templates/traced.py");
EMBED(template_kernels, "report/repro/templates/kernels.py");
EMBED(template_exported, "report/repro/templates/exported.py");
EMBED(template_schedule, "report/repro/templates/schedule.py");
EMBED(template_single, "report/repro/templates/single.py");
EMBED(template_sweep, "report/repro/templates/sweep.py");
EMBED(template_bench, "report/repro/templates/bench.py");

#define LINE_WIDTH 120

static const struct {
    const char *ending, *purpose;
} PROGRAMS[] = {
    [PYTHON_SINGLE] = {template_single, "Runs one recorded call alone. Written by khook; needs only PyTorch."},
    [PYTHON_SWEEP] = {template_sweep,
                      "Tests and times an operator at many shapes. Written by khook; run it with pytest."},
    [PYTHON_BENCH] = {template_bench, "Times recorded calls for khook bench."},
};

struct program {
    VECTOR(char *) imports;
    struct buffer body;
    struct repro_case *const *cases;
    size_t count;
    const struct repro_options *options;
};

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether the line gives this constant a value. */
static bool sets(const char *line, const char *name)
{
    return starts(line, name) && (line[strlen(name)] == ' ' || line[strlen(name)] == ':');
}

/* False leaves the template's own value. */
static bool write_setting(struct buffer *value, const char *line, const struct repro_options *options)
{
    if (sets(line, "DEVICE") && options->device) {
        literal_python_string(value, options->device);
    } else if (sets(line, "CANDIDATE") && options->candidate) {
        literal_python_string(value, options->candidate);
    } else if (sets(line, "RTOL") && !isnan(options->rtol)) {
        literal_python_real(value, options->rtol);
    } else if (sets(line, "ATOL") && !isnan(options->atol)) {
        literal_python_real(value, options->atol);
    } else if (sets(line, "CHECK") && options->unchecked) {
        buffer_add(value, "False");
    } else if (sets(line, "REPEAT")) {
        buffer_format(value, "%" PRIu64, options->repeat);
    } else if (sets(line, "IMPORTS")) {
        buffer_add(value, "[");
        for (size_t i = 0; i < options->imports.count; i++) {
            buffer_add(value, i ? ", " : "");
            literal_python_string(value, options->imports.items[i]);
        }
        buffer_add(value, "]");
    }
    return value->length;
}

static void add_line(struct program *program, const char *template, const char *line, size_t length)
{
    struct buffer value = {0};
    if (template == template_recorded && starts(line, "    return []")) {
        buffer_add(&program->body, "    return [\n");
        for (size_t i = 0; i < program->count; i++)
            python_write_case(&program->body, program->cases[i]);
        buffer_add(&program->body, "    ]\n");
    } else if (write_setting(&value, line, program->options)) {
        buffer_format(&program->body, "%.*s= %s\n", (int)strcspn(line, "="), line, value.data);
    } else {
        buffer_add_bytes(&program->body, line, length);
    }
    buffer_free(&value);
}

/* A template is a docstring of one line, imports, and a body. Imports of other templates are dropped. */
static void add_template(struct program *program, const char *template)
{
    bool in_body = false;
    if (program->body.length)
        buffer_add(&program->body, "\n\n");
    for (const char *line = strchr(template, '\n') + 1, *end; *line; line = end) {
        end = strchr(line, '\n') + 1;
        if (!in_body && starts(line, "from report.")) {
            end = end[-2] == '(' ? strchr(end, ')') + 2 : end;
        } else if (!in_body && (starts(line, "import ") || starts(line, "from "))) {
            VECTOR_PUSH(program->imports, memory_format("%.*s", (int)(end - line), line));
        } else if (in_body || *line != '\n') {
            in_body = true;
            add_line(program, template, line, (size_t)(end - line));
        }
    }
}

static int import_section(const char *line)
{
    if (starts(line, "from __future__"))
        return 0;
    return starts(line, "import torch") || starts(line, "import pytest") ? 2 : 1;
}

static int in_import_order(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    if (import_section(a) != import_section(b))
        return import_section(a) - import_section(b);
    return *a != *b ? *b - *a : strcmp(a, b);
}

static void write_imports(struct buffer *code, struct program *program)
{
    VECTOR_SORT(program->imports, in_import_order);
    for (size_t i = 0; i < program->imports.count; i++) {
        const char *line = program->imports.items[i], *before = i ? program->imports.items[i - 1] : "";
        const char *names = strstr(line, " import ");
        if (!strcmp(line, before))
            continue;
        if (names && !strncmp(line, before, (size_t)(names - line) + 1)) {
            buffer_cut(code, code->length - 1);
            buffer_format(code, ", %s", names + strlen(" import "));
        } else {
            buffer_format(code, "%s%s", !i || import_section(line) != import_section(before) ? "\n" : "", line);
        }
    }
    for (size_t i = 0; i < program->imports.count; i++)
        free(program->imports.items[i]);
    free(program->imports.items);
}

static bool has_long_line(const char *text)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        if (length > LINE_WIDTH)
            return true;
    }
    return false;
}

void python_write(struct buffer *code, enum python_program kind, struct repro_case *const *cases, size_t count,
                  const struct repro_options *options)
{
    struct program program = {.cases = cases, .count = count, .options = options};
    bool operators = false, traced = false, kernels = false, exported = false, scheduled = false;
    for (size_t i = 0; i < count; i++) {
        operators |= cases[i]->form == FORM_TORCH;
        traced |= cases[i]->form == FORM_TORCH && case_is_traced(cases[i]);
        kernels |= cases[i]->form == FORM_TRITON;
        exported |= cases[i]->form == FORM_FFI;
        for (uint32_t argument = 0; argument < cases[i]->op->argument_count; argument++)
            scheduled |= python_is_schedule(cases[i], argument);
    }
    const char *const templates[] = {template_recorded,
                                     kind == PYTHON_SINGLE ? NULL : template_candidate,
                                     template_tensors,
                                     operators ? template_operators : NULL,
                                     traced ? template_traced : NULL,
                                     kernels ? template_kernels : NULL,
                                     exported ? template_exported : NULL,
                                     scheduled ? template_schedule : NULL,
                                     PROGRAMS[kind].ending};
    for (size_t i = 0; i < COUNT_OF(templates); i++)
        if (templates[i])
            add_template(&program, templates[i]);

    struct buffer assumed = {0};
    notes_assumptions(&assumed, cases, count);
    buffer_format(code, "\"\"\"%s\"\"\"\n", PROGRAMS[kind].purpose);
    if (assumed.length) {
        buffer_add(code, "\n# Assumed:\n");
        literal_comment(code, "# ", assumed.data);
    }
    if (has_long_line(program.body.data))
        buffer_add(code, "# ruff: noqa: E501\n");
    write_imports(code, &program);
    buffer_format(code, "\n%s", program.body.data);
    buffer_free(&assumed);
    buffer_free(&program.body);
}

const char *python_interpreter(const struct repro_case *call, const struct repro_options *options)
{
    const char *recorded = profile_fact(call->site->process, "python");
    if (options->python)
        return options->python;
    return recorded && !access(recorded, X_OK) ? recorded : "python3";
}
