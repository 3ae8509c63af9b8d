#include "preload/python/shim.h"

#include <stddef.h>

#include "collector/base/notice.h"
#include "preload/python/frames.h"

PyObject *shim_none(void)
{
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

long long shim_integer(PyObject *object)
{
    int overflow = 0;
    return py.PyLong_AsLongLongAndOverflow(object, &overflow);
}

static PyObject *host_notice(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    notice_tell("%.300s", cpython_text(given[0]) ?: "an adapter failed");
    return shim_none();
}

/* Takes over the reference to `value`, which may be NULL. */
static bool set_global(PyObject *globals, const char *name, PyObject *value)
{
    bool set = value && py.PyDict_SetItemString(globals, name, value) == 0;
    py.Py_DecRef(value);
    return set;
}

static bool set_functions(PyObject *globals, struct python_method *functions)
{
    for (; functions && functions->name; functions++)
        if (!set_global(globals, functions->name, py.PyCFunction_NewEx(functions, NULL, NULL)))
            return false;
    return true;
}

bool shim_run(PyObject *globals, const char *text, struct python_method *host)
{
    static struct python_method common[] = {{"host_notice", host_notice, PYTHON_FASTCALL, NULL}, {0}};
    PyObject *builtins = cpython_global("sys", "modules");
    builtins = builtins ? py.PyDict_GetItemString(builtins, "builtins") : NULL;
    if (!globals || !builtins || py.PyDict_SetItemString(globals, "__builtins__", builtins) != 0 ||
        !set_functions(globals, common) || !set_functions(globals, host))
        return false;
    PyObject *code = py.Py_CompileString(text, FRAMES_OWN_FILE, PYTHON_FILE_INPUT);
    if (!set_global(globals, "host_code", code))
        return false;
    PyObject *result = py.PyEval_EvalCode(code, globals, globals);
    py.Py_DecRef(result);
    return result != NULL;
}
