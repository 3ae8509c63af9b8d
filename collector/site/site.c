#include "collector/site/site.h"

#include <pthread.h>

#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/cuda/driver.h"
#include "collector/site/stack.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct site_info *infos;
static enum site_number last_resorts[SITE_RANGE + 1];

static uint64_t key_of(const struct format_site *site)
{
    uint64_t words[8];
    memcpy(words, site, sizeof words);
    /* Two chains, so that the multiplications overlap. */
    uint64_t even = 1, odd = 2;
    for (int i = 0; i < 8; i += 2) {
        even = hash_word(even, words[i]);
        odd = hash_word(odd, words[i + 1]);
    }
    return hash_word(even, odd * 3);
}

static enum site_number add(uint64_t key, const struct format_site *site)
{
    pthread_mutex_lock(&lock);
    /* Before the definition, since other threads use a number as soon as they can find it. */
    infos[define_count(FORMAT_SITE) + 1] =
        (struct site_info){site->what, site->graph, site->flags, site->kind, site->device};
    enum site_number number = define_add(FORMAT_SITE, key, &(struct iovec){(void *)site, sizeof *site}, 1, NULL);
    pthread_mutex_unlock(&lock);
    return number;
}

bool site_start(void)
{
    infos = memory_map((LIMIT_SITES + 2) * sizeof *infos);
    for (uint8_t kind = SITE_KERNEL; infos && kind <= SITE_RANGE; kind++) {
        struct format_site site = {.kind = kind, .device = FORMAT_NO_DEVICE, .flags = SITE_FOLDED};
        last_resorts[kind] = add(key_of(&site), &site);
        if (!last_resorts[kind])
            return false;
    }
    return infos;
}

static enum site_number fold(const struct format_site *site)
{
    struct format_site folded = {.kind = site->kind, .device = site->device, .what = site->what};
    folded.flags = SITE_FOLDED | (site->flags & ~(SITE_STARTS_CALL | SITE_COOPERATIVE | SITE_DEPENDENT));
    folded.graph = site->kind == SITE_GRAPH ? site->graph : 0;
    uint64_t key = key_of(&folded);
    enum site_number number = define_find(FORMAT_SITE, key);
    if (!number && define_has_room(FORMAT_SITE))
        number = add(key, &folded);
    return number ? number : last_resorts[site->kind];
}

void site_add_stacks(struct format_site *site)
{
    if (state_settings()->stacks == STACKS_OFF)
        return;
    uint32_t (*python)(void) = stack_python;
    site->native_stack = stack_native();
    site->python_stack = python ? python() : 0;
}

static enum site_number intern_new(struct format_site site, uint64_t key, bool add_stacks)
{
    uint32_t limit = site.graph                ? LIMIT_SITES_UNFOLDED
                     : site.kind == SITE_RANGE ? LIMIT_SITES_OF_RANGES
                                               : LIMIT_SITES_EAGER;
    enum site_number number = 0;
    driver_define_device(site.device);
    if (!(site.flags & SITE_FOLDED) && define_count(FORMAT_SITE) < limit && (site.graph || !define_is_backlogged())) {
        if (add_stacks)
            site_add_stacks(&site);
        number = add(key, &site);
    }
    return number ? number : fold(&site);
}

enum site_number site_intern(const struct format_site *site, enum site_stacks stacks)
{
    struct format_site with_stacks;
    if (stacks == SITE_ALL_STACKS || (stacks == SITE_FIRST_STACKS && state_settings()->stacks == STACKS_ALL)) {
        with_stacks = *site;
        site_add_stacks(&with_stacks);
        site = &with_stacks;
        stacks = SITE_NO_STACKS;
    }
    uint64_t key = key_of(site);
    enum site_number number = define_find(FORMAT_SITE, key);
    return number ? number : intern_new(*site, key, stacks == SITE_FIRST_STACKS);
}

const struct site_info *site_info(enum site_number number)
{
    return &infos[number];
}

uint32_t site_likeness(const struct format_site *site, enum string_number kernel_name)
{
    if (site->kind != SITE_KERNEL)
        return site->what == COPY_MEMSET;
    uint64_t hash = hash_word(kernel_name, (uint64_t)site->grid[0] << 32 | site->grid[1]);
    return (uint32_t)hash_word(hash, (uint64_t)site->grid[2] << 48 ^ (uint64_t)site->block[0] << 32 ^
                                         (uint64_t)site->block[1] << 16 ^ site->block[2]);
}
