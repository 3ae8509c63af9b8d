#include "report/analyze/late_ranks.h"

#include "report/analyze/activity.h"

/* Whether a rank is stuck in a collective. A graph that is timed whole, or work with no timer, may hold one. */
enum waiting { WAITS_NOT, WAITS_MAYBE, WAITS };

struct member {
    const struct profile_process *process;
    const struct pulse_channel *channel;
};

/* One communicator's collectives. */
struct party {
    VECTOR(struct member) members;
    uint64_t wanted; /* the most that a waiting member has made */
    bool has_waiter;
};

struct search {
    const struct profile *profile;
    struct late_rank *late, *also_waiting; /* by process; the second counts only if nobody else is late */
    enum waiting *waiting;
    VECTOR(struct party *) parties;
    struct map by_communicator, transfers;
    uint64_t stuck_at; /* when the first waiter's alarm was due */
    bool any_waits, any_outside_nccl;
};

const struct profile_operator *late_ranks_collective_of(const struct profile_site *site)
{
    if (site && site->library && site->library->op->source == SOURCE_NCCL)
        return site->library->op;
    return site && site->op && site->op->source == SOURCE_NCCL ? site->op : NULL;
}

int64_t late_ranks_rank_of(const struct profile_process *process)
{
    const struct pulse_channel *largest = NULL;
    bool has_several = false;
    for (size_t i = 0; process->rank < 0 && process->pulse && i < PULSE_CHANNELS; i++) {
        const struct pulse_channel *channel = &process->pulse->stored.channels[i];
        has_several |= largest && channel->communicator == largest->communicator && channel->rank != largest->rank;
        if (channel->ranks > (largest ? largest->ranks : 1))
            largest = channel;
    }
    return largest && !has_several ? largest->rank : process->rank;
}

static void note_waiter(struct search *search, const struct format_pulse *pulse, uint64_t since)
{
    if (!search->stuck_at || since + pulse->stuck_ns < search->stuck_at)
        search->stuck_at = since + pulse->stuck_ns;
}

static enum waiting waiting_of(struct search *search, const struct profile_pulse *pulse)
{
    const struct format_pulse *stored = &pulse->stored;
    enum waiting waiting = WAITS_NOT;
    for (size_t i = 0; i < PULSE_HEADS; i++) {
        const struct profile_site *site = pulse->heads[i];
        if (!stored->heads[i].overdue)
            continue;
        if (site && (late_ranks_collective_of(site) || activity_is_communication(site))) {
            search->any_outside_nccl |= !late_ranks_collective_of(site);
            waiting = WAITS;
        } else if (!waiting &&
                   (!site || site->kind == SITE_GRAPH || stored->heads[i].moving || stored->recent[0].site)) {
            waiting = WAITS_MAYBE;
        }
        if (waiting)
            note_waiter(search, stored, stored->heads[i].since);
    }
    if (!waiting && stored->alarms & ALARM_CALL) {
        waiting = strncmp(stored->calls[0].name, "nccl", 4) == 0 ? WAITS : WAITS_MAYBE;
        note_waiter(search, stored, stored->calls[0].since);
    }
    search->any_waits |= waiting == WAITS;
    return waiting;
}

static uint64_t transfer_key(uint64_t communicator, uint32_t traffic, uint32_t rank, uint32_t peer)
{
    return hash_word(hash_word(communicator, traffic), (uint64_t)rank << 32 | peer);
}

static void add_channel(struct search *search, const struct profile_process *process,
                        const struct pulse_channel *channel)
{
    if (channel->traffic != PULSE_COLLECTIVE) {
        map_put(&search->transfers, transfer_key(channel->communicator, channel->traffic, channel->rank, channel->peer),
                channel);
        return;
    }
    struct party *party = map_get(&search->by_communicator, channel->communicator);
    if (!party) {
        party = memory_zeroed(1, sizeof *party);
        map_put(&search->by_communicator, channel->communicator, party);
        VECTOR_PUSH(search->parties, party);
    }
    VECTOR_PUSH(party->members, (struct member){process, channel});
    if (search->waiting[process->index]) {
        party->has_waiter = true;
        party->wanted = channel->count > party->wanted ? channel->count : party->wanted;
    }
}

static bool went_before(const struct search *search, const struct profile_process *process)
{
    return process->ended != ENDED_RUNNING && !search->waiting[process->index] &&
           process->pulse->stored.time < search->stuck_at;
}

static void blame(struct search *search, const struct profile_process *process, struct late_rank late)
{
    bool waits_itself = search->waiting[process->index] == WAITS && late.why == LATE_BEHIND;
    struct late_rank *slot = &(waits_itself ? search->also_waiting : search->late)[process->index];
    late.gone = went_before(search, process);
    if (!slot->why || late.why < slot->why)
        *slot = late;
}

/* False where as many members made other calls as made this one's, or more. */
static bool is_with_most(const struct party *party, const struct pulse_channel *own)
{
    struct map tallies = {0};
    uintptr_t with = 0, most_against = 0;
    for (size_t i = 0; i < party->members.count; i++) {
        const struct pulse_channel *other = party->members.items[i].channel;
        if (other->count != own->count)
            continue;
        uintptr_t tally = (uintptr_t)map_get(&tallies, other->digest) + 1;
        map_put(&tallies, other->digest, (void *)tally);
        if (other->digest == own->digest)
            with = tally;
        else if (tally > most_against)
            most_against = tally;
    }
    map_free(&tallies);
    return with > most_against;
}

static void judge_member(struct search *search, const struct party *party, const struct member *member)
{
    const struct profile_process *process = member->process;
    uint64_t made = member->channel->count;
    enum lateness why = LATE_NOT;
    if (made < party->wanted)
        why = LATE_BEHIND;
    else if (!is_with_most(party, member->channel))
        why = LATE_CALLED_OTHERS;
    else if (party->wanted && went_before(search, process))
        why = LATE_GONE;
    else if (search->any_waits && !search->waiting[process->index] && process->pulse->stored.alarms & ALARM_GPU)
        why = LATE_ON_GPU;
    if (why)
        blame(search, process, (struct late_rank){why, PULSE_COLLECTIVE, made, party->wanted, false});
}

static void judge_peer(struct search *search, const struct pulse_channel *waiter)
{
    const struct party *party = map_get(&search->by_communicator, waiter->communicator);
    enum pulse_traffic answer = waiter->traffic == PULSE_SEND ? PULSE_RECEIVE : PULSE_SEND;
    const struct pulse_channel *peer =
        map_get(&search->transfers, transfer_key(waiter->communicator, answer, waiter->peer, waiter->rank));
    uint64_t made = peer ? peer->count : 0;
    for (size_t i = 0; party && made < waiter->count && i < party->members.count; i++)
        if (party->members.items[i].channel->rank == waiter->peer)
            blame(search, party->members.items[i].process,
                  (struct late_rank){LATE_BEHIND, answer, made, waiter->count, false});
}

static bool any_is_late(const struct search *search)
{
    for (size_t i = 0; i < search->profile->processes.count; i++)
        if (search->late[i].why)
            return true;
    return false;
}

/* Engines have all-reduce kernels of their own. */
static void judge_without_counts(struct search *search, const struct profile_process *process)
{
    if (!process->pulse || search->waiting[process->index] || late_ranks_rank_of(process) < 0)
        return;
    const struct format_pulse *pulse = &process->pulse->stored;
    if (pulse->alarms & ALARM_GPU)
        blame(search, process, (struct late_rank){.why = LATE_ON_GPU});
    else if (pulse->last_launch && pulse->last_launch < search->stuck_at && !pulse->heads[0].site &&
             !pulse->calls[0].since)
        blame(search, process, (struct late_rank){.why = LATE_IDLE});
}

static void gather(struct search *search, const struct profile_process *process)
{
    if (!process->pulse)
        return;
    search->waiting[process->index] = waiting_of(search, process->pulse);
    for (size_t i = 0; i < PULSE_CHANNELS && process->pulse->stored.channels[i].communicator; i++)
        add_channel(search, process, &process->pulse->stored.channels[i]);
}

static void judge_peers_of(struct search *search, const struct profile_process *process)
{
    for (size_t i = 0; search->waiting[process->index] && i < PULSE_CHANNELS; i++)
        if (process->pulse->stored.channels[i].traffic != PULSE_COLLECTIVE)
            judge_peer(search, &process->pulse->stored.channels[i]);
}

static uint32_t judge_party(struct search *search, const struct party *party)
{
    if (!party->has_waiter)
        return 0;
    for (size_t i = 0; i < party->members.count; i++)
        judge_member(search, party, &party->members.items[i]);
    uint32_t ranks = party->members.items[0].channel->ranks;
    return ranks > party->members.count ? ranks - (uint32_t)party->members.count : 0;
}

struct late_rank *late_ranks_find(const struct profile *profile, uint32_t *unseen)
{
    size_t count = profile->processes.count;
    struct search search = {.profile = profile,
                            .late = memory_zeroed(count, sizeof *search.late),
                            .also_waiting = memory_zeroed(count, sizeof *search.late),
                            .waiting = memory_zeroed(count, sizeof *search.waiting)};
    *unseen = 0;
    for (size_t i = 0; i < count; i++)
        gather(&search, profile->processes.items[i]);
    for (size_t i = 0; i < search.parties.count; i++) {
        uint32_t missing = judge_party(&search, search.parties.items[i]);
        *unseen = missing > *unseen ? missing : *unseen;
    }
    for (size_t i = 0; i < count; i++)
        judge_peers_of(&search, profile->processes.items[i]);
    if (!any_is_late(&search))
        memcpy(search.late, search.also_waiting, count * sizeof *search.late);
    bool needs_guess = !any_is_late(&search) && search.any_outside_nccl;
    for (size_t i = 0; needs_guess && i < count; i++)
        judge_without_counts(&search, profile->processes.items[i]);

    for (size_t i = 0; i < search.parties.count; i++) {
        free(search.parties.items[i]->members.items);
        free(search.parties.items[i]);
    }
    free(search.parties.items);
    free(search.also_waiting);
    free(search.waiting);
    map_free(&search.by_communicator);
    map_free(&search.transfers);
    return search.late;
}
