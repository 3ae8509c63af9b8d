/* The roles of common/roles.h, by an operator's signature. Any thread. */
#ifndef KHOOK_COLLECTOR_SITE_SIGNATURE_ROLES_H
#define KHOOK_COLLECTOR_SITE_SIGNATURE_ROLES_H

#include "common/numbers.h"
#include "common/roles.h"

void signature_roles_define(enum signature_number signature, const char *name, const char *const *arguments,
                            size_t count);

/* NULL for an operator that is not in the table. */
const struct role_binding *signature_roles_find(enum signature_number signature);

#endif
