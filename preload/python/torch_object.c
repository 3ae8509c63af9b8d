#include "preload/python/torch_object.h"

#include "preload/python/torch_abi.h"

static PyObject *tensor_type;
static size_t tensor_offset; /* of the TensorImpl pointer in a tensor object */

void torch_object_set_tensor_type(PyObject *type)
{
    py.Py_IncRef(type);
    tensor_type = type;
}

bool torch_object_is_tensor(PyObject *type)
{
    return tensor_type && py.PyType_IsSubtype(type, tensor_type);
}

/* The offset differs between versions of PyTorch and of Python. Asking the tensor could run its __torch_function__. */
static void find_tensor_offset(PyObject *object)
{
    struct peek peek;
    if (!peek_open(&peek))
        return;
    for (size_t offset = 16; !tensor_offset && offset <= 40; offset += 8)
        if (peek_pointer(&peek, peek_pointer(&peek, object, offset), 0) == torch_abi.plain_tensor)
            tensor_offset = offset;
    peek_close(&peek);
}

const char *torch_object_tensor(PyObject *object)
{
    if (!tensor_offset)
        find_tensor_offset(object);
    return tensor_offset ? FIELD(char *, object, tensor_offset) : NULL;
}
