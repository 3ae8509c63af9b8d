#include "preload/python/cpython.h"

#include <dlfcn.h>
#include <string.h>

#include "collector/base/loader.h"

struct cpython py;

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
#define FUNCTION(result, name, parameters) {#name, offsetof(struct cpython, name)},
#define OBJECT(name) {#name, offsetof(struct cpython, name)},
    PYTHON_FUNCTIONS(FUNCTION) PYTHON_OBJECTS(OBJECT) OBJECT(PyExc_Exception)
#undef FUNCTION
#undef OBJECT
};

bool cpython_load(void)
{
    static bool loaded;
    for (size_t i = 0; !loaded && i < sizeof symbols / sizeof *symbols; i++) {
        void *address = loader_dlsym(RTLD_DEFAULT, symbols[i].name);
        if (!address) {
            dlerror();
            return false;
        }
        memcpy((char *)&py + symbols[i].offset, &address, sizeof address);
    }
    loaded = true;
    return true;
}

PyObject *cpython_global(const char *module, const char *name)
{
    PyObject *modules = py.PySys_GetObject("modules");
    PyObject *found = modules ? py.PyDict_GetItemString(modules, module) : NULL;
    PyObject *globals = found ? py.PyModule_GetDict(found) : NULL;
    if (found && !globals)
        py.PyErr_Clear();
    return globals ? py.PyDict_GetItemString(globals, name) : NULL;
}

const char *cpython_text(PyObject *object)
{
    const char *text = object ? py.PyUnicode_AsUTF8(object) : NULL;
    if (object && !text)
        py.PyErr_Clear();
    return text;
}

bool cpython_forgive(void)
{
    if (py.PyErr_Occurred() && !py.PyErr_ExceptionMatches(*py.PyExc_Exception))
        return false;
    py.PyErr_Clear();
    return true;
}
