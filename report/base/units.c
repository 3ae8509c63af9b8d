#include "report/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

static int decimals_for(double number)
{
    if (fabs(number) < 9.995)
        return 2;
    return fabs(number) < 99.95 ? 1 : 0;
}

static struct units scaled(uint64_t amount, double step, const char *const *names)
{
    struct units result;
    double number = (double)amount;
    size_t unit = 0;
    for (; number >= step - 0.5 && names[unit + 1]; unit++)
        number /= step;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit ? decimals_for(number) : 0, number, names[unit]);
    return result;
}

struct units units_time(uint64_t ns)
{
    return scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct units units_bytes(uint64_t bytes)
{
    return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

struct units units_count(uint64_t count)
{
    struct units result = {0};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    return result;
}

struct units units_short_count(uint64_t count)
{
    struct units result = units_count(count);
    if (count >= 999950000)
        snprintf(result.text, sizeof result.text, "%.1fG", (double)count / 1e9);
    else if (count >= 1000000)
        snprintf(result.text, sizeof result.text, "%.1fM", (double)count / 1e6);
    return result;
}

struct units units_share(double fraction)
{
    struct units result;
    double percent = fraction * 100;
    if (!isfinite(percent))
        return (struct units){"-"};
    if (percent > 0 && percent < 0.05)
        return (struct units){"<0.1%"};
    if (percent >= 99.95 && percent < 100)
        return (struct units){">99.9%"};
    int decimals = (percent != 0 && fabs(percent) < 9.95) || (percent >= 99.5 && percent < 100);
    snprintf(result.text, sizeof result.text, "%.*f%%", decimals, percent);
    return result;
}

struct units units_part(uint64_t part, uint64_t whole)
{
    return units_share(units_ratio((double)part, (double)whole));
}

struct units units_number(double number)
{
    struct units result = {"-"};
    if (!isfinite(number))
        return result;
    if (fabs(number) < 0.1 || fabs(number) >= 1e15)
        snprintf(result.text, sizeof result.text, "%.3g", number);
    else
        snprintf(result.text, sizeof result.text, "%.*f", decimals_for(number), number);
    return result;
}

struct units units_instant(uint64_t ns)
{
    struct units result = {"-"};
    time_t seconds = (time_t)(ns / 1000000000);
    struct tm date;
    if (gmtime_r(&seconds, &date))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S UTC", &date);
    return result;
}

const char *units_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

double units_ratio(double part, double whole)
{
    return whole != 0 ? part / whole : NAN;
}
