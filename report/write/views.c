#include "report/write/views.h"

#define X(name) &view_##name,
const struct view_kind *const views[] = {VIEWS(X, X) NULL};
#undef X

const struct view_kind *views_find(const char *name)
{
    for (size_t i = 0; name && views[i]; i++)
        if (strcmp(views[i]->name, name) == 0)
            return views[i];
    return NULL;
}
