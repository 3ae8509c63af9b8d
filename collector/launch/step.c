#include "collector/launch/step.h"

#include <errno.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/glimpse.h"
#include "collector/site/range_names.h"
#include "collector/tally/queue.h"
#include "collector/tally/steps.h"
#include "common/step_labels.h"

#define KNOWN_NAMES 1024

_Atomic uint64_t step_word;

static _Atomic uint32_t last_serial = 1 - STEP_SERIAL_STRIDE;
static _Atomic enum step_source engine;
static _Atomic uint64_t chosen_label; /* the first label to appear is the only one that starts steps */

static struct step_rule rule;
static char rule_fault[360];

/* What the user's expression has said of names: a hash of each, with the answer in its lowest bit. */
static _Atomic uint64_t known_names[KNOWN_NAMES];

static void read_rule(void)
{
    step_rule_read(&rule, state_settings()->step, rule_fault, sizeof rule_fault);
}

static const struct step_rule *own_rule(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_rule);
    return &rule;
}

bool step_is_for_engines(void)
{
    return own_rule()->mode == STEPS_AUTO;
}

void step_set_engine(enum step_source source)
{
    DEBUG("step", "the engine that gives steps: %s", step_source_name(source));
    engine = source;
}

static uint32_t enter(uint32_t serial, enum phase phase)
{
    return (uint32_t)atomic_exchange(&step_word, (uint64_t)phase << 32 | serial);
}

static void note_first_step(uint64_t time)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&noted))
        return;
    define_fact("step_source", step_source_name(engine ? engine : STEP_SOURCE_LABEL));
    define_fact_number("first_step_ns", time);
}

static void begin(const struct step_plan *plan, bool after_wait)
{
    struct thread *thread = state_recording() ? queue_thread() : NULL;
    if (!thread) {
        enter(0, plan->phase);
        return;
    }
    if (plan->phase != PHASE_STEP && !state_is_full())
        glimpse_at_step();
    struct entry entry = {.type = ENTRY_STEP, .time = clock_now(), .plan = *plan, .after_wait = after_wait};
    entry.step = atomic_fetch_add(&last_serial, STEP_SERIAL_STRIDE) + STEP_SERIAL_STRIDE;
    if (entry.step == 1)
        note_first_step(entry.time);
    queue_push(thread, &entry);
    enter(entry.step, plan->phase);
}

void step_begin(const struct step_plan *plan)
{
    begin(plan, false);
}

static void end(uint32_t serial)
{
    struct thread *thread = serial && state_started() ? queue_thread() : NULL;
    if (!thread)
        return;
    queue_push(thread, &(struct entry){.type = ENTRY_STEP_END, .time = clock_now(), .step = serial});
    if (!state_is_full())
        glimpse_at_idle();
}

void step_end(void)
{
    end(enter(0, PHASE_STARTUP));
}

void step_cut(void)
{
    end((uint32_t)atomic_fetch_and(&step_word, ~(uint64_t)UINT32_MAX));
}

static struct step_label read_label(const char *name)
{
    if (own_rule()->mode != STEPS_MATCH)
        return step_label_read(&rule, name);
    /* Matching takes long, and most names come again and again. */
    uint64_t hash = hash_bytes(0, name, strlen(name)) & ~1ULL;
    _Atomic uint64_t *known = &known_names[hash / 2 % KNOWN_NAMES];
    uint64_t answer = atomic_load_explicit(known, memory_order_relaxed);
    if (answer == hash)
        return (struct step_label){.kind = LABEL_NONE};
    if (answer == (hash | 1))
        return (struct step_label){LABEL_USER, .plan.phase = PHASE_STEP};
    int saved = errno;
    struct step_label label = step_label_read(&rule, name);
    errno = saved;
    if (!label.kind || (label.plan.phase == PHASE_STEP && !label.is_idle))
        atomic_store_explicit(known, hash | (label.kind != LABEL_NONE), memory_order_relaxed);
    return label;
}

static void note_label(const char *name)
{
    char own[RANGE_NAME_SIZE] = "";
    memcpy(own, name, strnlen(name, sizeof own - 1));
    step_label_pattern(own, own);
    define_fact("step_label", rule.mode == STEPS_MATCH ? state_settings()->step : own);
    DEBUG("step", "%s starts steps", own);
}

/* An optimizer may wrap another, whose step is then the same one. */
static bool is_chosen(enum step_channel channel, enum step_label_kind kind, const char *name)
{
    uint64_t key = hash_word(kind, channel) | 1, chosen = chosen_label;
    if (kind == LABEL_OPTIMIZER)
        key = hash_bytes(key, name, strlen(name)) | 1;
    if (!chosen && atomic_compare_exchange_strong(&chosen_label, &chosen, key)) {
        note_label(name);
        return true;
    }
    return chosen == key;
}

bool step_note_range(enum step_channel channel, const char *name)
{
    struct step_label label = read_label(name);
    if (!label.kind)
        return false;
    /* What a capture holds runs later. */
    if (engine || state_capturing() || !is_chosen(channel, label.kind, name))
        return label.kind != LABEL_OPTIMIZER;
    if (label.is_idle)
        step_end();
    else
        begin(&label.plan, label.plan.phase == PHASE_PREFILL);
    return label.kind != LABEL_OPTIMIZER;
}

void step_start(void)
{
    own_rule();
    if (*rule_fault)
        notice_tell("%s; it is ignored", rule_fault);
    if (rule.mode != STEPS_AUTO)
        define_fact("step", state_settings()->step);
    if (step_now().phase == PHASE_STEP)
        begin(&(struct step_plan){.phase = PHASE_STEP}, false);
}
