#include "preload/python/triton.h"

#include <stdlib.h>

#include "collector/base/debug.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "common/embed.h"
#include "preload/python/nest.h"
#include "preload/python/parts.h"
#include "preload/python/shim.h"
#include "preload/python/torch.h"
#include "preload/python/torch_object.h"
#include "preload/python/torch_values.h"

#define MAX_NESTING 4
#define MAX_LAUNCHES 4

EMBED(triton_source_text, "preload/python/triton_source.py");
EMBED(triton_shim_text, "preload/python/triton_shim.py");

static PyObject *shim; /* its globals */

/* The argument tuples of the launches that have a scope. Ctrl-C can come between any two lines of the shim, so it
 * leaves every launch, entered or not. Launches nest when a launch hook or an allocator launches too. */
static __thread const PyObject *launches[MAX_LAUNCHES];
static __thread int launch_count;

static void write_integer(struct values *values, PyObject *object, bool is_size)
{
    int overflow = 0;
    long long number = py.PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
        values_unknown(values, "large integer");
    else if (is_size)
        values_size(values, number);
    else
        values_int(values, number);
}

static bool write_object(struct values *values, PyObject *object, bool is_size, int nesting);

/* Tuples of integers are shapes and strides. */
static bool write_tuple(struct values *values, PyObject *tuple, int nesting)
{
    uint64_t *list = values_list(values);
    bool go_on = true;
    for (ssize_t i = 0, count = py.PyTuple_Size(tuple); go_on && i < count && !values->cut; i++)
        go_on = write_object(values, py.PyTuple_GetItem(tuple, i), true, nesting + 1);
    values_list_end(values, list, false);
    return go_on;
}

/* Lets the shim put something rarer in terms of the types below. */
static bool write_simplified(struct values *values, PyObject *object, bool is_size, int nesting)
{
    PyObject *simple = py.PyObject_CallFunctionObjArgs(py.PyDict_GetItemString(shim, "simplify"), object, NULL);
    if (!simple) {
        values_unknown(values, "object");
        return cpython_forgive();
    }
    bool go_on = write_object(values, simple, is_size, nesting + 1);
    py.Py_DecRef(simple);
    return go_on;
}

/* Returns false when it leaves an exception set. */
static bool write_object(struct values *values, PyObject *object, bool is_size, int nesting)
{
    PyObject *type = py.PyObject_Type(object);
    py.Py_DecRef(type); /* the object keeps it alive */
    if (type == py.PyLong_Type) {
        write_integer(values, object, is_size);
    } else if (torch_object_is_tensor(type)) {
        const char *tensor = torch_attached() ? torch_object_tensor(object) : NULL;
        if (tensor)
            torch_write_tensor(values, tensor);
        else
            values_unknown(values, "tensor");
    } else if (type == py.PyFloat_Type) {
        values_float(values, py.PyFloat_AsDouble(object));
    } else if (type == py.PyBool_Type) {
        values_bool(values, object == py._Py_TrueStruct);
    } else if (object == py._Py_NoneStruct) {
        values_none(values);
    } else if (type == py.PyUnicode_Type && cpython_text(object)) {
        values_string(values, cpython_text(object));
    } else if (type == py.PyBytes_Type) {
        values_unknown(values, py.PyBytes_AsString(object));
    } else if (nesting >= MAX_NESTING) {
        values_unknown(values, "object");
    } else if (type == py.PyTuple_Type) {
        return write_tuple(values, object, nesting);
    } else {
        return write_simplified(values, object, is_size, nesting);
    }
    return true;
}

/* The functions below are the shim's `host`, where their arguments are described. Nothing else calls them. */

static PyObject *host_enter(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    PyObject *arguments = given[0], *slots = py.PyTuple_GetItem(given[1], 1);
    uint32_t signature = (uint32_t)shim_integer(py.PyTuple_GetItem(given[1], 0));
    if (!signature || launch_count == MAX_LAUNCHES || !state_naming() || !state_settings()->shapes)
        return shim_none();
    launches[launch_count++] = arguments;
    struct values *values = nest_open(SOURCE_TRITON, arguments, signature, NULL);
    parts_begin_operator();
    bool go_on = true;
    for (ssize_t i = 0, slot_count = py.PyTuple_Size(slots); values && go_on && i < slot_count; i++) {
        PyObject *slot = py.PyTuple_GetItem(slots, i), *type = py.PyObject_Type(slot);
        py.Py_DecRef(type);
        bool constant = type == py.PyTuple_Type;
        PyObject *object = constant ? py.PyTuple_GetItem(slot, 0) : py.PyTuple_GetItem(arguments, shim_integer(slot));
        if (!object) {
            py.PyErr_Clear(); /* too few arguments: Triton is about to say so */
            values->cut = true;
        } else {
            go_on = write_object(values, object, constant, 0);
        }
    }
    parts_place_operator(arguments, PARTS_NO_SEQUENCE);
    if (!go_on)
        return NULL;
    return shim_none();
}

static PyObject *host_leave(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    if (launch_count && launches[launch_count - 1] == given[0])
        nest_close(launches[--launch_count]);
    return shim_none();
}

static PyObject *host_signature(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    (void)count;
    size_t argument_count = (size_t)shim_integer(given[1]), total = (size_t)py.PyTuple_Size(given[0]);
    const char **strings = calloc(total, sizeof *strings);
    if (!strings)
        return py.PyLong_FromLong(0);
    for (size_t i = 0; i < total; i++)
        strings[i] = cpython_text(py.PyTuple_GetItem(given[0], (ssize_t)i)) ?: "";
    uint32_t signature = scope_signature(&(struct scope_signature){.source = SOURCE_TRITON,
                                                                   .name = strings[0],
                                                                   .arguments = strings + 1,
                                                                   .argument_count = argument_count,
                                                                   .notes = strings + 1 + argument_count,
                                                                   .note_count = (total - 1 - argument_count) / 2});
    free(strings);
    return py.PyLong_FromLong(signature);
}

static struct python_method host[] = {
    {"host_enter", host_enter, PYTHON_FASTCALL, NULL},
    {"host_leave", host_leave, PYTHON_FASTCALL, NULL},
    {"host_signature", host_signature, PYTHON_FASTCALL, NULL},
    {0},
};

static bool load_shim(void)
{
    PyObject *globals = py.PyDict_New(), *source = py.PyDict_New();
    bool loaded = globals && shim_run(source, triton_source_text, NULL) &&
                  py.PyDict_SetItemString(globals, "host_source", source) == 0 &&
                  shim_run(globals, triton_shim_text, host);
    py.Py_DecRef(source);
    /* Loading imports modules, so a second load may have begun and ended meanwhile. */
    if (loaded && !shim)
        shim = globals;
    else
        py.Py_DecRef(globals);
    return loaded;
}

bool triton_call_shim(const char *function, PyObject *value)
{
    if (!state_settings()->shapes)
        return true;
    py.Py_IncRef(value);
    PyObject *result = NULL;
    if (shim || load_shim())
        result = py.PyObject_CallFunctionObjArgs(py.PyDict_GetItemString(shim, function), value, NULL);
    py.Py_DecRef(value);
    py.Py_DecRef(result);
    if (result) {
        DEBUG("adapter", "Triton: %s is in place", function);
        return true;
    }
    notice_tell("some Triton kernels show only raw arguments: %s failed with this Triton or PyTorch", function);
    return cpython_forgive();
}
