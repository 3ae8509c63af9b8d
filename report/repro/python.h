/* Writes the Python programs: templates/ joined into one file, with the cases as literals. One thread. */
#ifndef KHOOK_REPORT_REPRO_PYTHON_H
#define KHOOK_REPORT_REPRO_PYTHON_H

#include "report/base/buffer.h"
#include "report/repro/plan.h"

enum python_program { PYTHON_SINGLE, PYTHON_SWEEP, PYTHON_BENCH };

/* The cases are of FORM_TORCH or FORM_TRITON. */
void python_write(struct buffer *code, enum python_program program, struct repro_case *const *cases, size_t count,
                  const struct repro_options *options);

/* That of the options, or else the application's if this machine has it, or else "python3". */
const char *python_interpreter(const struct repro_case *call, const struct repro_options *options);

/* One item of the list in templates/recorded.py. */
void python_write_case(struct buffer *code, const struct repro_case *call);

/* Whether templates/schedule.py makes this argument. */
bool python_is_schedule(const struct repro_case *call, uint32_t position);

/* A list of integers, or a list of rows without the zeros at their ends. */
void python_write_data(struct buffer *code, const struct sample_tensor *tensor, bool in_rows);

#endif
