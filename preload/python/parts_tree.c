#include "preload/python/parts_tree.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/loader.h"
#include "collector/base/state.h"
#include "common/map.h"
#include "preload/python/frames.h"
#include "preload/python/shim.h"
#include "preload/python/torch_object.h"
#include "preload/python/torch_tensor.h"

#define MOST_OBJECTS 65536
#define MOST_WEIGHTS_OF_MODULE 64
#define MOST_JOINED 3
#define MOST_CALLERS 64
#define FREE_SECOND_LOOKS 64
#define SECONDS_BETWEEN_LOOKS 5
#define DEEPEST 32
#define PATH_SIZE 256
#define TYPE_NAME 24 /* in a PyTypeObject */

struct object {
    PyObject *module, *reference; /* the second is weak */
    PyObject *root;               /* of its model. It may have died. */
    struct part part;
    uint32_t epoch, walk;
    uint32_t weight_count;
    uint64_t *weights;
};

/* Never held across a call into Python. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map objects, references; /* the same, by module and by weak reference */
static struct map owners;              /* by a weight's key */
static _Atomic uint32_t epoch = 1;
static _Atomic uint64_t changes; /* to what find() would answer */

static PyObject *module_class, *on_death;
static PyObject *_Atomic call_code; /* what every call of a module runs first */
static int (*disable_collector)(void), (*enable_collector)(void);

static struct joint {
    uint16_t count, members[MOST_JOINED];
} joints[FORMAT_MOST_MODULE + 1];

struct walk {
    uint32_t number;
    enum string_number model;
    PyObject *root, *sequential;
    struct map own_weights; /* those met in this walk, to find the tied ones */
    char path[PATH_SIZE];
};

static void forget_weights(struct object *object)
{
    for (uint32_t i = 0; i < object->weight_count; i++)
        if (map_get(&owners, object->weights[i]) == (void *)(uintptr_t)object->part.module)
            map_remove(&owners, object->weights[i]);
    free(object->weights);
    object->weights = NULL;
    object->weight_count = 0;
}

static PyObject *module_died(PyObject *self, PyObject *const *given, ssize_t count)
{
    (void)self;
    /* In a forked child the lock may be held for ever. */
    if (count != 1 || !state_started())
        return shim_none();
    pthread_mutex_lock(&lock);
    struct object *object = map_remove(&references, (uintptr_t)given[0]);
    if (object) {
        map_remove(&objects, (uintptr_t)object->module);
        changes++;
        forget_weights(object);
    }
    pthread_mutex_unlock(&lock);
    if (object)
        py.Py_DecRef(object->reference);
    free(object);
    return shim_none();
}

void parts_tree_set_module_class(PyObject *found)
{
    static struct python_method died = {"module_died", module_died, PYTHON_FASTCALL, NULL};
    disable_collector = loader_dlsym(RTLD_DEFAULT, "PyGC_Disable");
    enable_collector = loader_dlsym(RTLD_DEFAULT, "PyGC_Enable");
    dlerror();
    py.Py_IncRef(found);
    module_class = found;
    on_death = py.PyCFunction_NewEx(&died, NULL, NULL);
    PyObject *call = on_death ? py.PyObject_GetAttrString(found, "_wrapped_call_impl") : NULL;
    if (call && disable_collector && enable_collector)
        call_code = py.PyObject_GetAttrString(call, "__code__");
    py.Py_DecRef(call);
    py.PyErr_Clear();
}

static struct joint members_of(uint16_t module)
{
    return joints[module].count ? joints[module] : (struct joint){1, {module}};
}

static bool add_member(struct joint *joint, uint16_t member)
{
    for (int i = 0; i < joint->count; i++)
        if (joint->members[i] == member)
            return true;
    if (joint->count == MOST_JOINED)
        return false;
    joint->members[joint->count++] = member;
    return true;
}

uint16_t parts_tree_join(uint16_t one, uint16_t other)
{
    if (one == other)
        return one;
    pthread_mutex_lock(&lock);
    struct joint joint = members_of(one), more = members_of(other);
    uint16_t joined = one;
    for (int i = 0; joined && i < more.count; i++) {
        uint16_t before = joint.count;
        if (!add_member(&joint, more.members[i]))
            joined = 0;
        if (joint.count == before)
            continue;
        struct format_module body = {.joins = {joined, more.members[i]}};
        joined = (uint16_t)define_body(FORMAT_MODULE, &body, sizeof body);
        if (joined)
            joints[joined] = joint;
    }
    pthread_mutex_unlock(&lock);
    return joined;
}

/* Learning. All of it needs the GIL. */

static const char *class_name(const PyObject *object)
{
    const char *name = *(const char *const *)((const char *)cpython_type(object) + TYPE_NAME);
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

static bool is_module(PyObject *object)
{
    return py.PyType_IsSubtype(cpython_type(object), module_class);
}

/* What a compiler makes of a model is no part of it. */
static bool is_generated(PyObject *module)
{
    return strncmp(class_name(module), "GraphModule", strlen("GraphModule")) == 0;
}

/* A borrowed entry of the module's __dict__, or NULL. */
static PyObject *attribute(PyObject *module, const char *name)
{
    PyObject *all = py.PyObject_GenericGetDict(module, NULL);
    PyObject *found = all ? py.PyDict_GetItemString(all, name) : NULL;
    py.Py_DecRef(all);
    py.PyErr_Clear();
    return found;
}

/* The next module in `children`, which may be NULL or no dictionary. */
static PyObject *next_child(PyObject *children, ssize_t *position, PyObject **name)
{
    PyObject *child = NULL;
    while (children && py.PyDict_Next(children, position, name, &child))
        if (is_module(child))
            return child;
    return NULL;
}

static bool has_children(PyObject *module)
{
    PyObject *name = NULL;
    return next_child(attribute(module, "_modules"), &(ssize_t){0}, &name);
}

static struct object *object_for(PyObject *module)
{
    pthread_mutex_lock(&lock);
    struct object *object = map_get(&objects, (uintptr_t)module);
    bool has_room = objects.count < MOST_OBJECTS;
    pthread_mutex_unlock(&lock);
    if (!object && !has_room)
        bounds_count(BOUND_MODULES);
    if (object || !has_room)
        return object;

    PyObject *reference = py.PyWeakref_NewRef(module, on_death);
    object = reference ? calloc(1, sizeof *object) : NULL;
    pthread_mutex_lock(&lock);
    bool kept = object && map_try_put(&references, (uintptr_t)reference, object);
    if (kept) {
        *object = (struct object){.module = module, .reference = reference};
        map_try_put(&objects, (uintptr_t)module, object);
    }
    pthread_mutex_unlock(&lock);
    if (kept)
        return object;
    free(object);
    py.Py_DecRef(reference);
    py.PyErr_Clear();
    return NULL;
}

static uint32_t list_weights(PyObject *module, uint64_t keys[MOST_WEIGHTS_OF_MODULE])
{
    static const char *const tables[] = {"_parameters", "_buffers"};
    uint32_t count = 0;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        PyObject *table = attribute(module, tables[i]), *name = NULL, *value = NULL;
        for (ssize_t at = 0; table && count < MOST_WEIGHTS_OF_MODULE && py.PyDict_Next(table, &at, &name, &value);) {
            const char *tensor = torch_object_is_tensor(cpython_type(value)) ? torch_object_tensor(value) : NULL;
            keys[count] = tensor ? torch_tensor_key(tensor) : 0;
            count += keys[count] != 0;
        }
    }
    return count;
}

static void own_weight(struct walk *walk, uint64_t key, uint16_t module)
{
    uint16_t earlier = (uint16_t)(uintptr_t)map_get(&walk->own_weights, key);
    uint16_t owner = earlier ? parts_tree_join(earlier, module) : module;
    map_try_put(&walk->own_weights, key, (void *)(uintptr_t)(owner ? owner : earlier));
    pthread_mutex_lock(&lock);
    if (owner)
        map_try_put(&owners, key, (void *)(uintptr_t)owner);
    else
        map_remove(&owners, key);
    pthread_mutex_unlock(&lock);
}

static void name_object(struct walk *walk, struct object *object, struct part part)
{
    uint64_t keys[MOST_WEIGHTS_OF_MODULE];
    uint32_t count = part.module ? list_weights(object->module, keys) : 0;
    uint64_t *kept = count ? malloc(count * sizeof *keys) : NULL;
    pthread_mutex_lock(&lock);
    forget_weights(object);
    object->part = (struct part){part.module, part.is_vague || !count};
    object->epoch = epoch;
    changes++;
    object->walk = walk->number;
    object->root = walk->root;
    object->weights = kept ? memcpy(kept, keys, count * sizeof *keys) : NULL;
    object->weight_count = kept ? count : 0;
    pthread_mutex_unlock(&lock);
    for (uint32_t i = 0; i < object->weight_count; i++)
        own_weight(walk, keys[i], part.module);
}

static bool has_twin(PyObject *children, PyObject *child)
{
    PyObject *name = NULL, *other = NULL;
    for (ssize_t at = 0; (other = next_child(children, &at, &name));)
        if (other != child && cpython_type(other) == cpython_type(child))
            return true;
    return false;
}

/* The items of a Sequential are different parts, unless they are blocks of one class. */
static bool is_layer(const struct walk *walk, PyObject *parent, const char *name, PyObject *child)
{
    if (!*name || name[strspn(name, "0123456789")])
        return false;
    bool in_sequence = walk->sequential && py.PyType_IsSubtype(cpython_type(parent), walk->sequential);
    return !in_sequence || (has_children(child) && has_twin(attribute(parent, "_modules"), child));
}

/* torch.compile() wraps a module in another, which holds it under this name. */
#define COMPILED_CHILD "_orig_mod"

static void learn(struct walk *walk, PyObject *module, int depth)
{
    struct object *object = object_for(module);
    if (!object || object->walk == walk->number)
        return;
    struct format_module body = {walk->model, define_string(walk->path), .has_parts = has_children(module)};
    struct part part = {.is_vague = body.has_parts};
    if (!is_generated(module) && (body.path || !*walk->path))
        part.module = (uint16_t)define_body(FORMAT_MODULE, &body, sizeof body);
    name_object(walk, object, part);
    if (is_generated(module) || depth == DEEPEST)
        return;

    size_t length = strlen(walk->path);
    PyObject *children = attribute(module, "_modules"), *key = NULL, *child = NULL;
    for (ssize_t at = 0; (child = next_child(children, &at, &key));) {
        const char *name = cpython_text(key) ?: "?";
        if (strcmp(name, COMPILED_CHILD) != 0)
            snprintf(walk->path + length, PATH_SIZE - length, "%s%s", length ? "." : "",
                     is_layer(walk, module, name, child) ? "*" : name);
        learn(walk, child, depth + 1);
        walk->path[length] = 0;
    }
}

static void learn_model(PyObject *model)
{
    static uint32_t walks;
    PyObject *children = attribute(model, "_modules");
    PyObject *compiled = children ? py.PyDict_GetItemString(children, COMPILED_CHILD) : NULL;
    struct walk walk = {.number = ++walks,
                        .root = model,
                        .model = define_string(class_name(compiled ? compiled : model)),
                        .sequential = cpython_global("torch.nn.modules.container", "Sequential")};
    learn(&walk, model, 0);
    map_free(&walk.own_weights);
}

/* Most operators are called by the same module as the one before. */
static bool find(const PyObject *module, struct part *part)
{
    static __thread struct answer {
        const PyObject *module;
        uint64_t changes;
        uint32_t epoch;
        struct part part;
    } last;
    if (last.module == module && last.changes == changes && last.epoch == epoch) {
        *part = last.part;
        return true;
    }
    pthread_mutex_lock(&lock);
    const struct object *object = map_get(&objects, (uintptr_t)module);
    bool known = object && object->epoch == epoch;
    if (known) {
        *part = object->part;
        last = (struct answer){module, changes, object->epoch, object->part};
    }
    pthread_mutex_unlock(&lock);
    return known;
}

/* NULL if it is gone, or has become a part of another. */
static PyObject *root_of(const PyObject *module)
{
    pthread_mutex_lock(&lock);
    const struct object *object = map_get(&objects, (uintptr_t)module);
    const struct object *root = object && object->root ? map_get(&objects, (uintptr_t)object->root) : NULL;
    PyObject *found = root && root->root == root->module ? root->module : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

/* One that is no part of the model that calls it. Without weights or parts, it does its caller's work. */
static void learn_stranger(PyObject *module)
{
    uint64_t keys[MOST_WEIGHTS_OF_MODULE];
    if (has_children(module) || list_weights(module, keys)) {
        learn_model(module);
        return;
    }
    struct object *object = object_for(module);
    if (object)
        name_object(&(struct walk){0}, object, (struct part){0});
}

/* Any method counts here, since engines call a model's forward() directly. */
static void learn_callers(void)
{
    PyObject *callers[MOST_CALLERS], *argument = NULL;
    size_t count = 0;
    struct part part;
    for (const void *cursor = frames_innermost(); (argument = frames_next_argument(&cursor, NULL));) {
        count -= count == MOST_CALLERS;
        if (is_module(argument))
            callers[count++] = argument;
    }
    PyObject *outer = NULL, *learnt = NULL;
    for (; count--; outer = callers[count]) {
        if (find(callers[count], &part))
            continue;
        /* A model may have been given new parts since it was learnt, as when an engine replaces its layers. */
        PyObject *root = outer ? root_of(outer) : callers[count];
        if (root && root != learnt) {
            learn_model(root);
            learnt = root;
        }
        if (!find(callers[count], &part))
            learn_stranger(callers[count]);
    }
}

static void learn_all(void)
{
    PyObject *list_objects = cpython_global("gc", "get_objects"), *name = NULL, *child = NULL;
    PyObject *all = list_objects ? py.PyObject_CallFunctionObjArgs(list_objects, NULL) : NULL;
    ssize_t count = all ? py.PyList_Size(all) : 0;
    struct map inner = {0};
    for (ssize_t i = 0; i < count; i++) {
        PyObject *object = py.PyList_GetItem(all, i);
        PyObject *children = is_module(object) && !is_generated(object) ? attribute(object, "_modules") : NULL;
        for (ssize_t at = 0; (child = next_child(children, &at, &name));)
            map_try_put(&inner, (uintptr_t)child, child);
    }
    for (ssize_t i = 0; i < count; i++) {
        PyObject *object = py.PyList_GetItem(all, i);
        if (is_module(object) && !map_get(&inner, (uintptr_t)object))
            learn_model(object);
    }
    map_free(&inner);
    py.Py_DecRef(all);
}

/* The garbage collector would run the program's finalizers in the middle of an operator. */
static void with_gil(void (*work)(void))
{
    int saved = errno, held = py.PyGILState_Ensure();
    if (!py.PyErr_Occurred()) {
        bool was_collecting = disable_collector();
        work();
        py.PyErr_Clear();
        if (was_collecting)
            enable_collector();
    }
    py.PyGILState_Release(held);
    errno = saved;
}

/* A model that makes a new module in every pass must not be learnt in every pass. */
static bool may_look_again(void)
{
    static _Atomic uint32_t looks;
    static _Atomic time_t last;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (looks >= FREE_SECOND_LOOKS && now.tv_sec - last < SECONDS_BETWEEN_LOOKS)
        return false;
    looks++;
    last = now.tv_sec;
    return true;
}

struct part parts_tree_find_caller(const void *frame, bool may_learn)
{
    struct part part = {0};
    const PyObject *code = call_code, *module = NULL;
    bool any_unknown = false;
    for (const void *cursor = code ? frame : NULL; cursor && (module = frames_next_argument(&cursor, code));) {
        any_unknown |= !find(module, &part);
        if (part.module)
            break;
    }
    if (!any_unknown || !may_learn || bounds_read(BOUND_MODULES) || (part.module && !may_look_again()))
        return part.module ? part : (struct part){0};
    with_gil(learn_callers);
    return parts_tree_find_caller(frame, false);
}

uint16_t parts_tree_find_owner(uint64_t key)
{
    pthread_mutex_lock(&lock);
    uint16_t owner = (uint16_t)(uintptr_t)map_get(&owners, key);
    pthread_mutex_unlock(&lock);
    return owner;
}

void parts_tree_doubt(void)
{
    if (!bounds_read(BOUND_MODULES))
        epoch++;
}

void parts_tree_learn_all(void)
{
    if (call_code)
        with_gil(learn_all);
}
