#include "collector/tally/holdings.h"

#include "collector/base/bounds.h"
#include "collector/base/clock.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/disk/pages.h"
#include "common/map.h"

#define ACCOUNTS (HOLDING_KINDS * HOLDING_DEVICES)
#define ALL_HOLDERS (LIMIT_HOLDERS + ACCOUNTS) /* each account has one for what finds no room */
#define FIRST_BIN_NS (8 * MILLISECOND)
#define SAME_REFUSAL_NS SECOND

struct holder {
    struct format_holder figures;
    uint64_t peaks; /* its account's, when it last changed: if there has been one since, `held` is what it held then */
};

struct account {
    struct format_account figures;
    uint64_t peaks;
};

static void update(void);

static struct pages holder_pages = {FORMAT_HOLDERS, sizeof(struct format_holder), ALL_HOLDERS, .shift = 5,
                                    .update = update};
static struct pages account_pages = {FORMAT_ACCOUNTS, sizeof(struct format_account), ACCOUNTS, .shift = 0};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct holder *holders;
static struct account *accounts;
static uint16_t open_accounts[ACCOUNTS];
static uint32_t holder_count, account_count, refusal_count;
static struct map by_identity;
static struct pulse_refusal refusals[PULSE_REFUSALS];
static uint64_t last_allocation;
static bool changed;

bool holdings_start(void)
{
    holders = memory_map(ALL_HOLDERS * sizeof *holders);
    accounts = memory_map((size_t)ACCOUNTS * sizeof *accounts);
    return holders && accounts && pages_start(&holder_pages) && pages_start(&account_pages);
}

static struct account *account_of(unsigned kind, unsigned device)
{
    return &accounts[kind * HOLDING_DEVICES + device];
}

static struct holder *find(const struct format_holder *identity, uint32_t limit)
{
    uint64_t key = hash_bytes(0, identity, offsetof(struct format_holder, blocks));
    struct holder *holder = map_get(&by_identity, key);
    if (holder || holder_count >= limit || !map_try_put(&by_identity, key, &holders[holder_count]))
        return holder;
    holders[holder_count].figures = *identity;
    changed = true;
    return &holders[holder_count++];
}

uint32_t holdings_holder(const struct format_holder *identity)
{
    pthread_mutex_lock(&lock);
    const struct holder *holder = find(identity, LIMIT_HOLDERS);
    if (!holder) {
        bounds_count(BOUND_HOLDERS);
        holder = find(&(struct format_holder){.kind = identity->kind, .device = identity->device}, ALL_HOLDERS);
    }
    pthread_mutex_unlock(&lock);
    return holder ? (uint32_t)(holder - holders) : HOLDINGS_NOBODY;
}

static void widen_bins(struct format_account *account)
{
    for (uint64_t i = 0; i < account->bin_count; i++)
        if (i % 2 == 0 || account->bins[i] > account->bins[i / 2])
            account->bins[i / 2] = account->bins[i];
    account->bin_count = (account->bin_count + 1) / 2;
    account->bin_ns *= 2;
    memset(account->bins + account->bin_count, 0, (HOLDING_BINS - account->bin_count) * sizeof *account->bins);
}

/* Makes the last bin the one of `now`. */
static void advance(struct format_account *account, uint64_t now)
{
    uint64_t age = now > account->origin ? now - account->origin : 0;
    while (age / account->bin_ns >= HOLDING_BINS)
        widen_bins(account);
    while (account->bin_count <= age / account->bin_ns)
        account->bins[account->bin_count++] = account->held;
}

static uint64_t held_at_peak(const struct holder *holder)
{
    const struct account *account = account_of(holder->figures.kind, holder->figures.device);
    return holder->peaks == account->peaks ? holder->figures.at_peak : holder->figures.held;
}

static struct account *prepare_change(struct holder *holder, uint64_t now)
{
    struct account *account = account_of(holder->figures.kind, holder->figures.device);
    if (!account->figures.bin_ns) {
        account->figures = (struct format_account){.origin = now, .bin_ns = FIRST_BIN_NS};
        open_accounts[account_count++] = (uint16_t)(account - accounts);
    }
    advance(&account->figures, now);
    holder->figures.at_peak = held_at_peak(holder);
    holder->peaks = account->peaks;
    changed = true;
    return account;
}

void holdings_add(uint32_t index, uint64_t bytes)
{
    uint64_t now = clock_now();
    pthread_mutex_lock(&lock);
    struct account *account = prepare_change(&holders[index], now);
    struct format_holder *own = &holders[index].figures;
    struct format_account *all = &account->figures;
    own->blocks++;
    own->allocations++;
    own->held += bytes;
    all->held += bytes;
    if (own->held > own->peak) {
        own->peak = own->held;
        own->peak_time = now;
    }
    if (all->held > all->peak) {
        all->peak = all->held;
        all->peak_time = now;
        account->peaks++;
    }
    if (all->held > all->bins[all->bin_count - 1])
        all->bins[all->bin_count - 1] = all->held;
    last_allocation = now;
    pthread_mutex_unlock(&lock);
}

void holdings_remove(uint32_t index, uint64_t bytes)
{
    uint64_t now = clock_now();
    pthread_mutex_lock(&lock);
    prepare_change(&holders[index], now)->figures.held -= bytes;
    holders[index].figures.held -= bytes;
    holders[index].figures.blocks--;
    pthread_mutex_unlock(&lock);
}

static void store(struct pages *pages, uint32_t index, const void *element)
{
    if (memcmp(pages_read(pages, index), element, pages->element_size) != 0)
        memcpy(pages_edit(pages, index), element, pages->element_size);
}

static void update(void)
{
    uint64_t now = clock_now();
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; changed && i < holder_count; i++) {
        struct format_holder figures = holders[i].figures;
        figures.at_peak = held_at_peak(&holders[i]);
        store(&holder_pages, i, &figures);
    }
    changed = false;
    for (uint32_t i = 0; i < account_count; i++) {
        advance(&accounts[open_accounts[i]].figures, now);
        store(&account_pages, open_accounts[i], &accounts[open_accounts[i]].figures);
    }
    pthread_mutex_unlock(&lock);
}

static void find_largest(struct pulse_holder *largest, size_t room, unsigned kind, unsigned device)
{
    for (uint32_t i = 0; i < holder_count; i++) {
        const struct format_holder *holder = &holders[i].figures;
        if (holder->kind != kind || holder->device != device || holder->held <= largest[room - 1].bytes)
            continue;
        size_t at = room - 1;
        for (; at && largest[at - 1].bytes < holder->held; at--)
            largest[at] = largest[at - 1];
        largest[at] = (struct pulse_holder){.bytes = holder->held, .holder = i};
    }
}

void holdings_refuse(struct pulse_refusal refusal)
{
    refusal.time = clock_now();
    refusal.count = 1;
    pthread_mutex_lock(&lock);
    refusal.held = account_of(refusal.kind, refusal.device)->figures.held;
    find_largest(refusal.holders, PULSE_HOLDERS / 2, refusal.kind, refusal.device);
    if (refusal.kind == HOLDING_DEVICE)
        find_largest(refusal.holders + PULSE_HOLDERS / 2, PULSE_HOLDERS / 2, HOLDING_TENSORS, refusal.device);
    /* An allocator that is refused frees its cache, tries again, and only then gives up. */
    const struct pulse_refusal *last = &refusals[(refusal_count - 1) % PULSE_REFUSALS];
    if (last->time > last_allocation && refusal.time - last->time < SAME_REFUSAL_NS && !last->by_torch &&
        last->kind == refusal.kind && last->device == refusal.device &&
        (refusal.by_torch || last->bytes == refusal.bytes)) {
        refusal.count += last->count;
        refusal_count--;
    }
    refusals[refusal_count++ % PULSE_REFUSALS] = refusal;
    pthread_mutex_unlock(&lock);
}

void holdings_describe(struct format_pulse *pulse)
{
    pthread_mutex_lock(&lock);
    memcpy(pulse->refusals, refusals, sizeof refusals);
    pulse->refusal_count = refusal_count;
    pulse->last_allocation = last_allocation;
    pthread_mutex_unlock(&lock);
}
