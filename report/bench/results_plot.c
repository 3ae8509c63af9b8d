/* An SVG of time against size, on logarithmic axes. */
#include <math.h>

#include "report/analyze/cost_call.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/bench/results.h"

enum { WIDTH = 860, LEFT = 84, RIGHT = 830, TOP = 44, BOTTOM = 420, LEGEND_TOP = 488, LEGEND_STEP = 20 };

/* Okabe and Ito's colours, which readers with any colour vision tell apart. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};

struct point {
    const struct bench_result *result;
    enum bench_side side;
    double bytes, ns;
};

struct axis {
    double low, high, from, to;
};

static void write_text(FILE *out, const char *text)
{
    struct buffer plain = {0};
    text_add_fitted(&plain, text, 100);
    for (const char *c = buffer_text(&plain); *c;) {
        uint32_t character = text_next(&c);
        if (character >= 0x7f || strchr("<>&\"'", (int)character))
            fprintf(out, "&#%u;", character == 0xfffe || character == 0xffff ? 0xfffd : character);
        else
            fputc((int)character, out);
    }
    buffer_free(&plain);
}

static double size_of(const struct repro_case *call)
{
    const struct profile_operator *op = call->op;
    double bytes = call->cost.bytes;
    if (bytes > 0)
        return bytes;
    bytes = 0;
    for (uint32_t i = 0; i < op->argument_count; i++)
        bytes += value_bytes(&op->arguments[i]);
    return bytes;
}

static int by_line(const struct point *a, const struct point *b)
{
    int order = strcmp(a->result->call->op->name, b->result->call->op->name);
    return order ? order : COMPARE(a->side, b->side);
}

static int by_line_and_size(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    int order = by_line(a, b);
    order = order ? order : COMPARE(a->bytes, b->bytes);
    return order ? order : COMPARE(a->ns, b->ns);
}

static void include(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, value / 1.3);
    axis->high = fmax(axis->high, value * 1.3);
}

static double place(const struct axis *axis, double value)
{
    return axis->from + (axis->to - axis->from) * log(value / axis->low) / log(axis->high / axis->low);
}

/* The first digits of the values that get a tick: fewer where the axis spans more. */
static const char *tick_digits(double span)
{
    if (span > 1000)
        return "1";
    return span > 8 ? "125" : "1234568";
}

static void write_axes(FILE *out, const struct axis *x, const struct axis *y)
{
    int step = 1 + (int)(log2(x->high / x->low) / 8);
    for (int power = 0; power < 62; power += step) {
        double bytes = ldexp(1, power), at = place(x, bytes);
        if (bytes >= x->low && bytes <= x->high)
            fprintf(out, "<path d='M%.1f %dV%d' stroke='#ddd'/><text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
                    at, TOP, BOTTOM, at, BOTTOM + 18, units_bytes((uint64_t)bytes).text);
    }
    const char *digits = tick_digits(y->high / y->low);
    for (int power = 0; power < 15; power++) {
        for (const char *digit = digits; *digit; digit++) {
            double ns = (*digit - '0') * pow(10, power), at = place(y, ns);
            if (ns >= y->low && ns <= y->high)
                fprintf(out, "<path d='M%d %.1fH%d' stroke='#ddd'/><text x='%d' y='%.1f' text-anchor='end'>%s</text>\n",
                        LEFT, at, RIGHT, LEFT - 8, at + 4, units_time((uint64_t)ns).text);
        }
    }
    fprintf(out, "<text x='%d' y='%d' text-anchor='middle'>bytes read and written by one call</text>\n",
            (LEFT + RIGHT) / 2, BOTTOM + 42);
}

static void write_line(FILE *out, const struct bench *bench, const struct point *first, const struct point *end,
                       const struct axis *x, const struct axis *y, size_t number)
{
    const char *colour = COLOURS[number % COUNT_OF(COLOURS)], *dashes = first->side ? " stroke-dasharray='6 3'" : "";
    fprintf(out, "<polyline fill='none' stroke='%s' stroke-width='2'%s points='", colour, dashes);
    for (const struct point *point = first; point < end; point++)
        fprintf(out, "%s%.1f,%.1f", point == first ? "" : " ", place(x, point->bytes), place(y, point->ns));
    fputs("'/>\n", out);
    for (const struct point *point = first; point < end; point++) {
        fprintf(out, "<circle cx='%.1f' cy='%.1f' r='3' fill='%s'><title>%s: ", place(x, point->bytes),
                place(y, point->ns), colour, units_time((uint64_t)point->ns).text);
        write_text(out, point->result->call->shapes);
        fputs("</title></circle>\n", out);
    }
    size_t at = LEGEND_TOP + number * LEGEND_STEP;
    fprintf(out, "<path d='M%d %zuh27' stroke='%s' stroke-width='2'%s/><text x='%d' y='%zu'>", LEFT, at - 4, colour,
            dashes, LEFT + 36, at);
    write_text(out, first->result->call->op->name);
    if (first->side) {
        fputs(", candidate ", out);
        write_text(out, bench->options->candidate);
    }
    fputs("</text>\n", out);
}

void results_write_plot(const struct bench *bench, FILE *out)
{
    VECTOR(struct point) points = {0};
    struct axis x = {INFINITY, 0, LEFT, RIGHT}, y = {INFINITY, 0, BOTTOM, TOP};
    for (const struct bench_result *result = bench->results; result < bench->results + bench->count; result++) {
        for (enum bench_side side = 0; side < SIDES; side++) {
            struct point point = {result, side, size_of(result->call), results_time(result, side)};
            if (result->sides[side].status == BENCH_OK && point.bytes > 0 && point.ns > 0) {
                VECTOR_PUSH(points, point);
                include(&x, point.bytes);
                include(&y, point.ns);
            }
        }
    }
    VECTOR_SORT(points, by_line_and_size);
    size_t lines = 0;
    for (size_t i = 0; i < points.count; i++)
        lines += !i || by_line(&points.items[i - 1], &points.items[i]);

    size_t height = LEGEND_TOP + lines * LEGEND_STEP;
    const struct profile_device *device = points.count ? points.items[0].result->device : NULL;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu' "
            "font-family='sans-serif' font-size='13'>\n<rect width='100%%' height='100%%' fill='white'/>\n"
            "<text x='%d' y='26' font-size='16'>",
            WIDTH, height, WIDTH, height, LEFT);
    if (!points.count)
        fputs("No call has both a time and a known size", out);
    else
        fputs(device ? "Median kernel time with L2 warm, on " : "Mean time of a call on the CPU", out);
    if (device)
        write_text(out, device->name ? device->name : "the GPU");
    fprintf(out, "</text>\n<path d='M%d %dV%dH%d' fill='none' stroke='#555'/>\n", LEFT, TOP, BOTTOM, RIGHT);
    if (points.count)
        write_axes(out, &x, &y);
    for (size_t first = 0, end = 0, number = 0; first < points.count; first = end) {
        while (end < points.count && !by_line(&points.items[first], &points.items[end]))
            end++;
        write_line(out, bench, points.items + first, points.items + end, &x, &y, number++);
    }
    fputs("</svg>\n", out);
    free(points.items);
}
