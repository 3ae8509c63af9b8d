/* The part of `khook show` on samples: the spread of lengths or routing, and a row for each. */
#include <math.h>

#include "report/analyze/families.h"
#include "report/analyze/samples.h"
#include "report/base/units.h"
#include "report/write/detail_page.h"
#include "report/write/prose.h"

static void put_spread(struct detail_page *page, const sample_list *samples)
{
    size_t usable = 0;
    for (size_t i = 0; i < samples->count; i++)
        usable += samples_is_usable(&samples->items[i]);
    buffer_format(&page->line, "%s of %s calls", units_count(samples->count).text, units_count(page->all.calls).text);
    if (usable < samples->count)
        buffer_format(&page->line, "; %zu with no token, or not valid", samples->count - usable);
    detail_put(page, "samples");
    samples_describe_absences(&page->line, samples);
    detail_put(page, "");
    samples_describe_contexts(&page->line, samples);
    detail_put(page, "contexts");
    samples_describe_balance(&page->line, samples);
    detail_put(page, "experts");
}

/* As --sample counts them. */
static size_t number_of(const sample_list *samples, size_t index)
{
    size_t number = 0;
    for (size_t i = 0; i <= index; i++)
        number += samples->items[i].op == samples->items[index].op;
    return number;
}

static void add_row(struct table *table, const sample_list *samples, size_t index)
{
    const struct worked_sample *sample = &samples->items[index];
    const struct cost *cost = &sample->work.cost;
    struct buffer work = {0};
    samples_describe_work(&work, &sample->work);
    table_text(table, sample->op->id);
    table_amount(table, number_of(samples, index), true);
    table_amount(table, sample->sample->ns, sample->sample->ns);
    table_amount(table, isnan(cost->bytes) ? 0 : (uint64_t)cost->bytes, !isnan(cost->bytes));
    table_real(table, units_ratio(cost->bytes, (double)sample->sample->ns));
    table_real(table, cost->flops > 0 ? units_ratio(cost->flops, (double)sample->sample->ns) / 1e3 : NAN);
    table_text(table, buffer_text(&work));
    buffer_free(&work);
}

static void write_rows(struct detail_page *page, const sample_list *samples)
{
    struct table table = {0};
    table_column(&table, page->found->op ? NULL : "id", "id", COLUMN_TEXT);
    table_column(&table, "sample", "sample", COLUMN_COUNT);
    table_column(&table, "time", "ns", COLUMN_TIME);
    table_column(&table, "bytes", "bytes", COLUMN_BYTES)->optional = 2;
    table_column(&table, "GB/s", "gbps", COLUMN_NUMBER)->optional = 1;
    table_column(&table, "TFLOP/s", "tflops", COLUMN_NUMBER)->optional = 3;
    table_column(&table, "work", "work", COLUMN_WORDS);
    size_t shown = page->top && page->top < samples->count ? page->top : samples->count;
    for (size_t i = 0; i < shown; i++)
        add_row(&table, samples, i * samples->count / shown);
    fputc('\n', page->out);
    table_write(&table, page->out, page->style);
    if (shown < samples->count)
        prose_write(page->out, page->style, PROSE_PLAIN, "%zu of the samples, across the run; --top 0 gives all",
                    shown);
    table_free(&table);
}

static void say_why_there_are_none(struct detail_page *page)
{
    const struct profile_site *site = page->all.heaviest;
    struct role_call roles;
    if (!site || !site->op || !role_call_read(&roles, site->op))
        return;
    if (!profile_fact(site->process, "values"))
        buffer_add(&page->line, "none; a run with KHOOK_VALUES=on has samples of its lengths or routing");
    else if (page->all.in_graph == totals_count(&page->all.totals) && roles.layout->work >= WORK_ROUTING)
        buffer_add(&page->line, "none; what a graph works out itself cannot be sampled, so run without graphs");
    else if (page->found->op && site->op->family)
        buffer_format(&page->line, "none of this shape; 'khook show %s' has those of its family", site->op->family->id);
    else
        buffer_add(&page->line, "none");
    fputc('\n', page->out);
    detail_put(page, "samples");
}

void detail_write_samples(struct detail_page *page)
{
    sample_list samples = {0};
    samples_add_of_sites(&samples, page->all.sites.items, page->all.sites.count);
    if (samples.count) {
        fputc('\n', page->out);
        put_spread(page, &samples);
        write_rows(page, &samples);
    } else {
        say_why_there_are_none(page);
    }
    samples_free(&samples);
}
