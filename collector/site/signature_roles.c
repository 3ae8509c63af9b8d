#include "collector/site/signature_roles.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "collector/base/rooms.h"

static const struct role_binding *_Atomic bindings[ROOM_ALL_SIGNATURES + 1];

void signature_roles_define(enum signature_number signature, const char *name, const char *const *arguments,
                            size_t count)
{
    struct role_binding found;
    if (!signature || signature_roles_find(signature) || !roles_bind(&found, name, arguments, count))
        return;
    struct role_binding *kept = malloc(sizeof *kept);
    const struct role_binding *none = NULL;
    if (!kept)
        return;
    *kept = found;
    if (!atomic_compare_exchange_strong(&bindings[signature], &none, kept))
        free(kept);
}

const struct role_binding *signature_roles_find(enum signature_number signature)
{
    return atomic_load_explicit(&bindings[signature], memory_order_acquire);
}
