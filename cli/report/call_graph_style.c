#include "report/call_graph_style.h"

#include "common/cli.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *word;
    struct call_graph_style meaning; /* its zeros change nothing */
} words[] = {
    {"graph", {.format = PERFLET_REPORT_TREE}},
    {"fractal", {.format = PERFLET_REPORT_TREE}},
    {"flat", {.format = PERFLET_REPORT_FOLDED}},
    {"folded", {.format = PERFLET_REPORT_FOLDED}},
    {"caller", {.order = FROM_ROOTS}},
    {"callee", {.order = FROM_LEAVES}},
    {"srcline", {.flags = PERFLET_REPORT_LINES}},
    {"address", {.flags = PERFLET_REPORT_LINES}},
    {"period", {.flags = PERFLET_REPORT_COUNT_PERIOD}},
    {"function", {0}},
    {"percent", {0}},
    {"count", {0}},
};

/* A second number limits perf's rows under each function, and means nothing in one tree. */
static bool take_word(const char *word, struct call_graph_style *style)
{
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(word, words[i].word) == 0) {
            style->format = words[i].meaning.format ?: style->format;
            style->order = words[i].meaning.order ?: style->order;
            style->flags |= words[i].meaning.flags;
            return true;
        }
    }
    if (strcasecmp(word, "none") == 0) {
        style->format = PERFLET_REPORT_TEXT;
        return true;
    }
    char *end;
    double number = strtod(word, &end);
    if (style->least_percent >= 0)
        return end != word && !*end;
    style->least_percent = number;
    return end != word && !*end && number >= 0 && number <= 100;
}

bool call_graph_style_read(const char *text, struct call_graph_style *style)
{
    struct call_graph_style read = {PERFLET_REPORT_TREE, style->order, .least_percent = -1};
    char *copy = cli_need(strdup(text));
    char *rest = *copy ? copy : NULL;
    bool is_valid = true;
    while (is_valid && rest)
        is_valid = take_word(cli_trim(strsep(&rest, ",")), &read);
    free(copy);
    if (is_valid)
        *style = read;
    return is_valid;
}
