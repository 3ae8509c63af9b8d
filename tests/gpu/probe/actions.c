/* The steps by which a client changes CUPTI's state, by name. */
#include <string.h>

#include "tests/gpu/probe/probe.h"

static void nothing(bool on)
{
    (void)on;
}

static void subscription(bool on)
{
    if (on)
        probe_subscribe();
    else
        CHECK(cuptiUnsubscribe(subscriber));
}

static void buffers(bool on)
{
    (void)on;
    probe_offer_buffers();
}

/* A question that CUPTI can answer only once it has attached itself to the driver. */
static void ask(bool on)
{
    (void)on;
    CUcontext current = NULL;
    uint32_t id = 0;
    CHECK(cuCtxGetCurrent(&current));
    CHECK(cuptiGetContextId(current, &id));
}

static void whole(bool on)
{
    if (on)
        CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
    else
        CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
}

static void settle(bool on)
{
    (void)on;
    probe_settle();
}

static void set_flag(CUpti_ActivityAttribute attribute, uint8_t value)
{
    size_t size = sizeof value;
    CHECK(cuptiActivitySetAttribute(attribute, &size, &value));
}

static void zeroed(bool on)
{
    client.zeroed = on;
    set_flag(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, on);
}

static void per_thread(bool on)
{
    set_flag(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, on);
}

static _Atomic bool finalized;

static void finalize_on_exit(const CUpti_CallbackData *call)
{
    if (call->callbackSite != CUPTI_API_EXIT)
        return;
    client.on_call = NULL;
    CHECK(cuptiFinalize());
    finalized = true;
}

/* NVIDIA advises doing it in the exit callback of a driver call. It needs a subscription. */
static void finalize(bool on)
{
    (void)on;
    finalized = false;
    client.on_call = finalize_on_exit;
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize));
    CHECK(cuCtxSynchronize());
    CHECK(!finalized);
}

static const struct {
    const char *name;
    void (*act)(bool on); /* `on` is false where the name follows "no-" */
} table[] = {
    {"nothing", nothing},
    {"ask", ask},
    {"subscribe", subscription},
    {"callbacks", probe_switch_callbacks},
    {"buffers", buffers},
    {"records", probe_kinds},
    {"whole", whole},
    {"settle", settle},
    {"zeroed", zeroed},
    {"per-thread", per_thread},
    {"finalize", finalize},
};

static void act(const char *word)
{
    if (!strncmp(word, "bytes=", strlen("bytes="))) {
        client.buffer_size = strtoul(word + strlen("bytes="), NULL, 10);
        return;
    }
    bool on = strncmp(word, "no-", strlen("no-")) != 0;
    const char *name = on ? word : word + strlen("no-");
    for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
        if (!strcmp(name, table[i].name)) {
            table[i].act(on);
            return;
        }
    }
    printf("error: %s is no action\n", word);
    exit(2);
}

void probe_act(const char *actions)
{
    char words[256], *rest = NULL;
    snprintf(words, sizeof words, "%s", actions);
    for (char *word = strtok_r(words, "+", &rest); word; word = strtok_r(NULL, "+", &rest))
        act(word);
}
