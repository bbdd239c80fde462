#include "report/time_range.h"

#include "common/cli.h"
#include "script/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LATEST_SECOND 1e10

static uint64_t parse_moment(char *text)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"ms", 1e6}, {"us", 1e3}, {"min", 60e9}, {"s", 1e9}};
    size_t unit = 0;
    while (unit + 1 < COUNT(units) && !strcasestr(text, units[unit].name))
        unit++;
    text = cli_trim(text);
    double number = *text ? cli_decimal("--time", text, units[unit].name, LATEST_SECOND) : 0;
    return (uint64_t)(fmin(number * units[unit].nanoseconds, LATEST_SECOND * 1e9) + 0.5);
}

static void apply_seconds(char *text, struct perflet_profile_options *options)
{
    char *separator = strchr(text, ',') ? strchr(text, ',') : strchr(text, '-');
    if (!separator)
        cli_usage("--time takes FROM,TO in seconds, as in 1.5,3 or 2, or ,500ms, or a part of the "
                  "recording, as in 0%%-10%% or 10%%/2; not '%s'",
                  text);
    if (strchr(separator + 1, ','))
        cli_usage("--time takes one range here, not '%s'; only script takes several", text);
    *separator = '\0';
    options->from = parse_moment(text);
    options->until = parse_moment(separator + 1);
    if (*cli_trim(separator + 1) && options->until <= options->from)
        cli_usage("the range of --time must end after it begins");
}

static int apply_percentages(char *text, const char *path, struct perflet_profile_options *options,
                             struct perflet_error *error)
{
    struct selection selection = {0};
    selection_add(&selection, BY_TIME, text);
    const struct selection_item *parts = selection.items[BY_TIME];
    size_t last = selection.counts[BY_TIME] - 1;
    for (size_t i = 0; i < last; i++)
        if (fabs(parts[i].last_share - parts[i + 1].first_share) > 1e-9)
            cli_usage("--time takes one range here, so each part of '%s' must begin where the last "
                      "one ends; only script takes several",
                      text);
    int result = selection_fix_times(&selection, path, error);
    options->from = parts[0].first_share > 0 ? parts[0].first : 0;
    options->until = parts[last].last_share < 1 - 1e-9 ? parts[last].last : 0;
    selection_free(&selection);
    return result;
}

int time_range_apply(const char *text, const char *path, struct perflet_profile_options *options,
                     struct perflet_error *error)
{
    char *copy = cli_need(strdup(text));
    int result = 0;
    if (strchr(copy, '%'))
        result = apply_percentages(copy, path, options, error);
    else
        apply_seconds(copy, options);
    free(copy);
    return result;
}
