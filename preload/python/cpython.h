/* CPython's C interface, found by name at run time, so that one build serves every version and needs none. */
#ifndef KHOOK_PRELOAD_PYTHON_CPYTHON_H
#define KHOOK_PRELOAD_PYTHON_CPYTHON_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct python_object PyObject;

/* PyMethodDef, for a METH_FASTCALL function. */
struct python_method {
    const char *name;
    PyObject *(*function)(PyObject *self, PyObject *const *arguments, ssize_t count);
    int flags;
    const char *doc;
};

#define PYTHON_FASTCALL 0x80
#define PYTHON_FILE_INPUT 257

/* PyMemAllocatorEx */
struct python_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeros)(void *context, size_t count, size_t size);
    void *(*reallocate)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

#define PYTHON_RAW_DOMAIN 0

/* All are in Python 3.8 and later. Those that take or return an object need the GIL. */
#define PYTHON_FUNCTIONS(X)                                                            \
    X(const char *, Py_GetVersion, (void))                                             \
    X(void, Py_IncRef, (PyObject *))                                                   \
    X(void, Py_DecRef, (PyObject *))                                                   \
    X(PyObject *, Py_CompileString, (const char *, const char *, int))                 \
    X(char *, PyBytes_AsString, (PyObject *))                                          \
    X(PyObject *, PyCFunction_NewEx, (struct python_method *, PyObject *, PyObject *)) \
    X(int, PyCode_Addr2Line, (const void *, int))                                      \
    X(PyObject *, PyDict_GetItemString, (PyObject *, const char *))                    \
    X(int, PyDict_Next, (PyObject *, ssize_t *, PyObject **, PyObject **))             \
    X(PyObject *, PyDict_New, (void))                                                  \
    X(int, PyDict_SetItemString, (PyObject *, const char *, PyObject *))               \
    X(void, PyErr_Clear, (void))                                                       \
    X(int, PyErr_ExceptionMatches, (PyObject *))                                       \
    X(PyObject *, PyErr_Occurred, (void))                                              \
    X(PyObject *, PyEval_EvalCode, (PyObject *, PyObject *, PyObject *))               \
    X(double, PyFloat_AsDouble, (PyObject *))                                          \
    X(int, PyGILState_Ensure, (void))                                                  \
    X(void, PyGILState_Release, (int))                                                 \
    X(PyObject *, PyList_GetItem, (PyObject *, ssize_t))                               \
    X(ssize_t, PyList_Size, (PyObject *))                                              \
    X(int, PyGILState_Check, (void))                                                   \
    X(const char *, PyGILState_GetThisThreadState, (void))                             \
    X(long long, PyLong_AsLongLongAndOverflow, (PyObject *, int *))                    \
    X(PyObject *, PyLong_FromLong, (long))                                             \
    X(void, PyMem_GetAllocator, (int, struct python_allocator *))                      \
    X(void, PyMem_SetAllocator, (int, struct python_allocator *))                      \
    X(PyObject *, PyModule_GetDict, (PyObject *))                                      \
    X(PyObject *, PyObject_CallFunctionObjArgs, (PyObject *, ...))                     \
    X(PyObject *, PyObject_GenericGetDict, (PyObject *, void *))                       \
    X(PyObject *, PyObject_GetAttrString, (PyObject *, const char *))                  \
    X(PyObject *, PyWeakref_NewRef, (PyObject *, PyObject *))                          \
    X(PyObject *, PyObject_Type, (PyObject *))                                         \
    X(PyObject *, PySys_GetObject, (const char *))                                     \
    X(PyObject *, PyTuple_GetItem, (PyObject *, ssize_t))                              \
    X(ssize_t, PyTuple_Size, (PyObject *))                                             \
    X(void *, PyType_GetSlot, (PyObject *, int))                                       \
    X(int, PyType_IsSubtype, (PyObject *, PyObject *))                                 \
    X(const char *, PyUnicode_AsUTF8, (PyObject *))

#define PYTHON_OBJECTS(X) \
    X(PyBool_Type)        \
    X(PyBytes_Type)       \
    X(PyCell_Type)        \
    X(PyCode_Type)        \
    X(PyFloat_Type)       \
    X(PyLong_Type)        \
    X(PyTuple_Type)       \
    X(PyUnicode_Type)     \
    X(_Py_NoneStruct)     \
    X(_Py_TrueStruct)

struct cpython {
#define X(result, name, parameters) result(*name) parameters;
    PYTHON_FUNCTIONS(X)
#undef X
#define X(name) PyObject *name;
    PYTHON_OBJECTS(X)
#undef X
    PyObject **PyExc_Exception;
};

extern struct cpython py;

/* Fills in `py`; false in a process without Python. Call it in a constructor, or when CUDA starts. */
bool cpython_load(void);

/* Not for a free-threaded Python, whose objects have a longer head. */
static inline PyObject *cpython_type(const PyObject *object)
{
    return *(PyObject *const *)((const char *)object + sizeof(ssize_t));
}

/* These need the GIL, and leave no exception set. */

/* A borrowed global of a module that is loaded or loading, or NULL. It runs no Python code. */
PyObject *cpython_global(const char *module, const char *name);

/* NULL unless `object` is a string that UTF-8 can express. */
const char *cpython_text(PyObject *object);

/* Clears an ordinary error. Returns false, and leaves it set, for one that the program must see, as Ctrl-C's. */
bool cpython_forgive(void);

#endif
