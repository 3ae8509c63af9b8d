#include "preload/python/engine.h"

#include <string.h>

#include "collector/base/define.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/step.h"
#include "common/embed.h"
#include "preload/python/shim.h"

EMBED(engine_shim_text, "preload/python/engine_shim.py");

/* The functions below are the shim's host, where their arguments are described. */

static PyObject *host_engine(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    const char *name = cpython_text(given[0]) ?: "";
    enum step_source engine = STEP_SOURCE_NONE;
    for (enum step_source source = 0; source < STEP_SOURCE_COUNT; source++)
        if (strcmp(name, step_source_name(source)) == 0)
            engine = source;
    step_set_engine(engine);
    return shim_none();
}

static PyObject *host_group(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    const char *group = cpython_text(given[0]);
    if (group)
        define_fact("step_group", group);
    return shim_none();
}

static PyObject *host_step(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    uint32_t numbers[3];
    for (int i = 0; i < 3; i++) {
        long long number = shim_integer(given[i]);
        if (py.PyErr_Occurred())
            return NULL;
        numbers[i] = number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
    }
    struct step_plan plan = step_plan_of(numbers[0], numbers[1], numbers[2]);
    step_begin(&plan);
    return shim_none();
}

static PyObject *host_idle(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)given;
    (void)count;
    step_end();
    return shim_none();
}

static struct python_method host[] = {
    {"host_engine", host_engine, PYTHON_FASTCALL, NULL},
    {"host_group", host_group, PYTHON_FASTCALL, NULL},
    {"host_step", host_step, PYTHON_FASTCALL, NULL},
    {"host_idle", host_idle, PYTHON_FASTCALL, NULL},
    {0},
};

bool engine_watch(const char *name, PyObject *engine_class)
{
    if (!step_is_for_engines())
        return true;
    py.Py_IncRef(engine_class);
    PyObject *globals = py.PyDict_New(), *result = NULL;
    if (shim_run(globals, engine_shim_text, host))
        result = py.PyObject_CallFunctionObjArgs(py.PyDict_GetItemString(globals, name), engine_class, NULL);
    py.Py_DecRef(engine_class);
    py.Py_DecRef(globals);
    py.Py_DecRef(result);
    if (result)
        return true;
    notice_tell("steps are inferred from the launches, since khook's adapter for %s did not start", name);
    return cpython_forgive();
}
