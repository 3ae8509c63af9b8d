#include "collector/tally/mirrors.h"

#include "collector/base/bounds.h"
#include "collector/base/limits.h"
#include "collector/disk/pages.h"
#include "collector/site/operator.h"
#include "collector/site/size_class.h"
#include "collector/tally/tally.h"

static void update_varies(void);
static void update_classes(void);
static void update_bounds(void);

static struct pages varies = {FORMAT_VARIES, sizeof(struct format_varies), LIMIT_VARIES, .shift = 5,
                              .update = update_varies};
static struct pages classes = {FORMAT_CLASSES, sizeof(struct format_class), LIMIT_CLASSES, .shift = 5,
                               .update = update_classes};
static struct pages bounds = {FORMAT_BOUNDS, sizeof(struct format_bound), BOUND_COUNT, .shift = 5,
                              .update = update_bounds};

static void mirror(struct pages *pages, uint32_t index, const void *now)
{
    TALLY_ASSERT_LOCKED();
    if (memcmp(now, pages_read(pages, index), pages->element_size) != 0)
        memcpy(pages_edit(pages, index), now, pages->element_size);
}

static void update_varies(void)
{
    struct format_varies now;
    for (uint32_t i = 0; operator_varies(i, &now); i++)
        mirror(&varies, i, &now);
}

static void update_classes(void)
{
    struct format_class now;
    for (uint32_t i = 0; size_class_read(i, &now); i++)
        mirror(&classes, i, &now);
}

static void update_bounds(void)
{
    for (enum bound bound = BOUND_NONE; bound < BOUND_COUNT; bound++)
        mirror(&bounds, bound, &(struct format_bound){bounds_read(bound)});
}

bool mirrors_start(void)
{
    return pages_start(&varies) && pages_start(&classes) && pages_start(&bounds);
}
