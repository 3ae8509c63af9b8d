/* The names of a program's nn.Modules, by their objects and by their weights. A model is learnt whole when one of its
 * modules is first met, from its dictionaries: no Python code runs, and nothing is changed in it. Any thread. */
#ifndef KHOOK_PRELOAD_PYTHON_PARTS_TREE_H
#define KHOOK_PRELOAD_PYTHON_PARTS_TREE_H

#include <stdint.h>

#include "preload/python/cpython.h"

struct part {
    uint16_t module; /* a FORMAT_MODULE, or 0 */
    bool is_vague;   /* it has parts, or no weights, so a weight that is read tells more */
};

/* With the GIL. */
void parts_tree_set_module_class(PyObject *module_class);

/* The innermost known module that is being called, from `frame` outwards. With `may_learn`, it takes the GIL if it
 * meets an unknown one first: allow that only where PyTorch might take it too, as an operator begins. */
struct part parts_tree_find_caller(const void *frame, bool may_learn);

/* The module that owns this weight or buffer (torch_tensor_key()), or 0. */
uint16_t parts_tree_find_owner(uint64_t key);

/* One module that stands for both; 0 if there are too many in it. */
uint16_t parts_tree_join(uint16_t one, uint16_t other);

/* Has each model learnt anew when it is next called, since its weights may have moved. */
void parts_tree_doubt(void);

/* Learns every model in the process, for code that calls none. It takes the GIL, and goes through all objects. */
void parts_tree_learn_all(void);

#endif
