#include "report/analyze/role_call.h"

#include <ctype.h>
#include <stdio.h>

#define MOST_ARGUMENTS 128
#define MOST_RANK 8
#define LONGEST_NAME 40

static bool is_unnamed(const struct profile_operator *op)
{
    return op->argument_count && isdigit((unsigned char)*op->arguments[0].name);
}

const char *role_argument_name(const struct profile_operator *op, uint32_t position)
{
    static char name[LONGEST_NAME];
    const char *order = is_unnamed(op) ? roles_argument_order(op->name) : NULL;
    for (uint32_t i = 0; order && i < position; i++) {
        order = strchr(order, ' ');
        order += order != NULL;
    }
    if (!order)
        return op->arguments[position].name;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(order, " "), order);
    return name;
}

static bool bind(struct role_binding *binding, const struct profile_operator *op)
{
    const char *names[MOST_ARGUMENTS];
    size_t count = op->argument_count < MOST_ARGUMENTS ? op->argument_count : MOST_ARGUMENTS;
    if (!is_unnamed(op)) {
        for (size_t i = 0; i < count; i++)
            names[i] = op->arguments[i].name;
        return roles_bind(binding, op->name, names, count);
    }
    const char *order = roles_argument_order(op->name);
    if (!order)
        return false;
    char *words = memory_string(order), *rest = words;
    size_t named = 0;
    while (rest && named < count)
        names[named++] = strsep(&rest, " ");
    bool bound = roles_bind(binding, op->name, names, named);
    free(words);
    return bound;
}

static bool is_index(const struct profile_value *value)
{
    return value->kind == VALUE_TENSOR && (value->dtype == DTYPE_INT32 || value->dtype == DTYPE_INT64);
}

static bool has_index_tensor(const struct profile_operator *op)
{
    for (uint32_t i = 0; i < op->argument_count; i++)
        if (is_index(&op->arguments[i]))
            return true;
    return false;
}

bool role_call_read(struct role_call *call, const struct profile_operator *op)
{
    *call = (struct role_call){.op = op};
    if (op->cut || !has_index_tensor(op) || !bind(&call->binding, op))
        return false;
    call->layout = call->binding.layout;
    uint32_t present = 0;
    for (int role = 0; role < ROLE_INDEX_COUNT; role++) {
        const struct profile_value *value = role_value(call, role);
        if (value && is_index(value))
            present |= ROLE_BIT(role);
    }
    call->in_use = roles_in_use(present);
    for (int role = 0; role < ROLE_INDEX_COUNT; role++)
        if (call->in_use & ROLE_BIT(role) && !role_tensor(call, role))
            return false;
    return call->in_use & ROLE_DECIDING_BITS && role_tensor(call, ROLE_INPUT);
}

const struct profile_value *role_value(const struct role_call *call, enum role role)
{
    if (!call->binding.place[role])
        return NULL;
    const struct profile_value *value = &call->op->arguments[role_position(call, role)];
    return value->kind == VALUE_NONE ? NULL : value;
}

const struct profile_value *role_tensor(const struct role_call *call, enum role role)
{
    const struct profile_value *tensor = role_value(call, role);
    if (!tensor || tensor->kind != VALUE_TENSOR || !tensor->count || tensor->count > MOST_RANK)
        return NULL;
    if (role <= ROLE_LAST_INDEX && !(call->in_use & ROLE_BIT(role)))
        return NULL;
    double elements = 1;
    for (uint32_t i = 0; i < tensor->count; i++) {
        if (tensor->shape[i] < 0)
            return NULL;
        elements *= (double)role_most(tensor->shape[i], 1);
    }
    return elements <= (double)ROLE_LARGEST ? tensor : NULL;
}

int64_t role_integer(const struct role_call *call, enum role role, int64_t otherwise)
{
    const struct profile_value *value = role_value(call, role);
    bool is_integer = value && (value->kind == VALUE_INT || value->kind == VALUE_SIZE || value->kind == VALUE_BOOL);
    return is_integer && value->integer >= -ROLE_LARGEST && value->integer <= ROLE_LARGEST ? value->integer : otherwise;
}

const struct sample_tensor *role_contents(const struct role_call *call, enum role role,
                                          const struct profile_sample *sample)
{
    return role_tensor(call, role) ? sample_tensor_of(sample, role_position(call, role)) : NULL;
}

static bool is_set(const struct profile_value *value)
{
    switch (value->kind) {
    case VALUE_NONE:
        return false;
    case VALUE_BOOL:
    case VALUE_INT:
    case VALUE_SIZE:
        return value->integer > 0;
    case VALUE_FLOAT:
        return value->real > 0;
    default:
        return true;
    }
}

const char *role_first_set(const struct role_call *call, const char *names)
{
    for (uint32_t i = 0; names && i < call->op->argument_count; i++) {
        const char *name = role_argument_name(call->op, i);
        if (is_set(&call->op->arguments[i]) && roles_lists(names, name))
            return name;
    }
    return NULL;
}

int64_t role_elements_from(const struct profile_value *tensor, int first)
{
    int64_t elements = 1;
    for (int64_t i = first < 0 ? role_most((int64_t)tensor->count + first, 0) : first; i < tensor->count; i++)
        elements *= tensor->shape[i];
    return elements;
}
