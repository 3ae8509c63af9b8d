#include "collector/tally/glimpsed.h"

#include "collector/base/bounds.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/disk/pages.h"
#include "collector/site/site.h"
#include "collector/tally/tally.h"

#define STEP_ROWS 512 /* kept for the sites of steps */

static struct pages rows = {FORMAT_GLIMPSED, sizeof(struct format_glimpsed), LIMIT_GLIMPSED + 1, .shift = 4};
static uint16_t *row_of_site;
static uint16_t row_count;

bool glimpsed_start(void)
{
    if (state_is_full())
        return true;
    row_of_site = memory_map((ROOM_ALL_SITES + 1) * sizeof *row_of_site);
    return row_of_site && pages_start(&rows);
}

static struct format_glimpsed *edit(enum site_number site)
{
    TALLY_ASSERT_LOCKED();
    unsigned room = site_info(site)->kind == SITE_STEP ? LIMIT_GLIMPSED : LIMIT_GLIMPSED - STEP_ROWS;
    if (!row_of_site[site] && row_count >= room) {
        bounds_count(BOUND_GLIMPSED);
        return NULL;
    }
    if (!row_of_site[site])
        row_of_site[site] = ++row_count;
    struct format_glimpsed *row = pages_edit(&rows, row_of_site[site]);
    row->site = site;
    return row;
}

void glimpsed_add(enum site_number site, uint8_t glimpse, uint32_t count, uint64_t ns)
{
    if (!glimpse_is_sample(glimpse) || site_info(site)->kind == SITE_GRAPH)
        return;
    struct format_glimpsed *row = edit(site);
    if (!row || row->counts[glimpse - 1] > UINT32_MAX - count)
        return;
    row->counts[glimpse - 1] += count;
    row->ns[glimpse - 1] += ns;
}

void glimpsed_add_unsampled(enum site_number steps, uint64_t count)
{
    struct format_glimpsed *row = count ? edit(steps) : NULL;
    if (row)
        row->unsampled += count;
}
