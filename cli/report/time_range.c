#include "report/time_range.h"

#include "common/cli.h"
#include "common/times.h"
#include "script/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t parse_moment(const char *text)
{
    if (*cli_skip_spaces(text) && cli_read_span(text, 1) < 0)
        cli_usage("--time takes a number of seconds, or a time such as 500ms; not '%s'", text);
    return cli_read_nanoseconds(text, 1);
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
