#include "collector/base/state.h"

#include <pthread.h>

#include "collector/base/clock.h"

#define MAX_LISTENERS 4

_Atomic uint32_t state_word;
_Atomic enum format_timer state_timer_in_use;
_Atomic uint8_t state_open_glimpse = GLIMPSE_ALWAYS;

static struct settings early_settings, final_settings;
static const struct settings *_Atomic current_settings;

static _Atomic uint64_t opened, closed; /* the last window; `closed` is UINT64_MAX while it is open */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*listeners[MAX_LISTENERS])(bool describing);
static int listener_count;

static void load_early_settings(void)
{
    const struct settings *none = NULL;
    settings_load(&early_settings, NULL);
    atomic_compare_exchange_strong(&current_settings, &none, &early_settings);
}

const struct settings *state_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&current_settings, memory_order_acquire))
        pthread_once(&once, load_early_settings);
    return atomic_load_explicit(&current_settings, memory_order_acquire);
}

static void settle_detail(struct settings *settings, void (*complain)(const char *line), bool hooked)
{
    if (settings->detail != DETAIL_FULL && !hooked) {
        complain("KHOOK_DETAIL: this program passes khook's hooks by, so only the full level can count its launches");
        settings->detail = DETAIL_FULL;
    }
    if (settings->detail == DETAIL_FULL)
        return;
    /* Events time whole graphs at these levels. */
    settings->graphs = GRAPHS_NODES;
    if (settings->timer == TIMER_WANTED_EVENTS)
        settings->detail = DETAIL_LIGHT;
    state_open_glimpse = GLIMPSE_NONE;
}

void state_load_settings(void (*complain)(const char *line), bool hooked)
{
    settings_load(&final_settings, complain);
    settle_detail(&final_settings, complain, hooked);
    current_settings = &final_settings;
}

bool state_times_nodes(void)
{
    return state_is_full() && timer_traces(state_timer()) && state_settings()->graphs != GRAPHS_WHOLE;
}

bool state_may_time_nodes(void)
{
    return state_is_full() ? state_times_nodes() : state_settings()->timer != TIMER_WANTED_EVENTS;
}

void state_listen(void (*changed)(bool describing))
{
    pthread_mutex_lock(&lock);
    if (listener_count < MAX_LISTENERS) {
        listeners[listener_count++] = changed;
        changed(state_describing());
    }
    pthread_mutex_unlock(&lock);
}

static void change_state(uint32_t clear, uint32_t add)
{
    pthread_mutex_lock(&lock);
    uint32_t before = state_word, after = 0;
    /* The end of the process clears the word without the lock, and nothing may bring it back. */
    do
        after = before & STATE_STARTED ? (before & ~clear) + add : before;
    while (!atomic_compare_exchange_weak(&state_word, &before, after));
    bool describing = after >= STATE_RECORDING;
    bool is_news = (before >= STATE_RECORDING) != describing || state_word_names(before) != state_word_names(after);
    for (int i = 0; is_news && i < listener_count; i++)
        listeners[i](describing);
    pthread_mutex_unlock(&lock);
}

void state_set_nameless(bool nameless)
{
    change_state(STATE_NAMELESS, nameless ? STATE_NAMELESS : 0);
}

void state_set_recording(bool on)
{
    if (on) {
        opened = clock_now();
        closed = UINT64_MAX;
        change_state(STATE_RECORDING, STATE_RECORDING);
    } else {
        change_state(STATE_RECORDING, 0);
        closed = clock_now();
    }
}

bool state_window_is_open(void)
{
    return closed == UINT64_MAX;
}

bool state_window_covers(uint64_t time)
{
    /* The GPU's clock is only mapped to the host's, and may lag it. */
    return state_window_is_open() || !time || (time >= opened && time <= closed);
}

void state_count_capture(int change)
{
    change_state(0, (uint32_t)change * STATE_CAPTURE);
}

/* The child has only the thread that forked, so whoever held the lock is gone. */
static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void survive_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}
