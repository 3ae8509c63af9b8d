#include "report/write/html_curve.h"

#include <math.h>

#include "report/analyze/family_curve.h"
#include "report/write/view_fields.h"

/* These keep the page small: only a family with this share of GPU time gets the finer curve. */
#define HEAVY_SHARE 0.005
#define POINTS_IF_HEAVY 200
#define POINTS_IF_LIGHT 20

static void write_point(struct html_writer *writer, const struct curve_row *point)
{
    struct json *json = writer->json;
    struct efficiency efficiency = view_efficiency_of(writer->profile, point->sites, point->site_count);
    json_object(json, NULL);
    json_int(json, "min", point->span.min);
    json_int(json, "max", point->span.max);
    json_double(json, "size", point->size);
    json_uint(json, "calls", point->calls);
    json_uint_or_null(json, "ns", point->total_ns, point->timed);
    json_double(json, "each", round(point->call_ns));
    json_double(json, "ofPeak", efficiency.share);
    json_string(json, "efficiency", efficiency.text);
    family_curve_describe_variant(&writer->text, point->heaviest);
    html_rows_flush(writer, "kernel");
    json_uint(json, "others", point->variants - 1);
    json_end(json);
}

void html_curve_write(struct html_writer *writer, const struct group *row)
{
    bool heavy = (double)row->totals.sum >= HEAVY_SHARE * (double)writer->gpu_ns;
    struct family_curve curve;
    family_curve_build(&curve, row->sites.items, row->sites.count, heavy ? POINTS_IF_HEAVY : POINTS_IF_LIGHT);
    json_object(writer->json, "curve");
    json_uint(writer->json, "sizes", curve.sizes);
    json_bool(writer->json, "othersMove", row->family->letter_count > 1);
    json_array(writer->json, "points");
    for (size_t i = 0; i < curve.rows.count; i++)
        write_point(writer, &curve.rows.items[i]);
    json_end(writer->json);
    json_end(writer->json);
    family_curve_free(&curve);
}
