/*
 * The page for a comparison, in the format of page.h. Each function has one frame. Each stack has
 * one sample with all its weight, whose event is its run, plus 2 if it is an interrupt.
 */
#include "format/formats.h"
#include "format/page/embed.h"
#include "format/page/page.h"
#include "query/diff_heading.h"

enum {
    RUNS = 2,
};

struct diff_page {
    const struct pfl_diff *diff;
    size_t stack_count;
};

static void put_stacks(struct diff_page *page, struct pfl_buffer *out)
{
    const struct pfl_diff *diff = page->diff;
    struct pfl_buffer periods = {0};
    uint64_t last_period = 0;
    uint32_t last_node = 0;
    for (uint32_t at = 0; (at = pfl_call_tree_next(&diff->tree, at));) {
        uint32_t node = diff->tree.list.items[at].place;
        const struct pfl_diff_path *path = &diff->paths.items[at];
        for (unsigned run = 0; run < RUNS; run++) {
            uint64_t period = (uint64_t)path->self.weight[run];
            if (!period)
                continue;
            pfl_buffer_uleb(out, node - last_node);
            pfl_buffer_uleb(out, 0);
            pfl_buffer_uleb(out, run + RUNS * path->is_interrupt);
            pfl_buffer_uleb(out, 0);
            pfl_buffer_uleb(&periods, pfl_zigzag(period - last_period));
            last_node = node;
            last_period = period;
            page->stack_count++;
        }
    }
    for (size_t stack = 0; stack < page->stack_count; stack++)
        pfl_buffer_uleb(out, stack);
    pfl_buffer_put(out, NULL, page->stack_count); /* their times */
    pfl_buffer_put(out, periods.bytes, periods.size);
    out->failed |= periods.failed;
    pfl_buffer_free(&periods);
}

static void put_numbers(struct diff_page *page, struct pfl_buffer *out)
{
    for (size_t function = 0; function < page->diff->functions.count; function++) {
        pfl_buffer_uleb(out, function);
        pfl_buffer_put(out, NULL, 3); /* no file, no line, not inlined */
    }
    pfl_page_put_nodes(&page->diff->tree, out);
    put_stacks(page, out);
}

static void write_notices(const struct pfl_diff *diff, struct pfl_json *json)
{
    pfl_json_open(json, "notices", '[');
    for (int run = 0; run < RUNS; run++) {
        for (size_t i = 0; pfl_view_notice(&diff->views[run], i); i++) {
            char text[1024];
            snprintf(text, sizeof text, "%s: %s", run ? "New" : "Old",
                     pfl_view_notice(&diff->views[run], i));
            pfl_json_text(json, NULL, text);
        }
    }
    pfl_json_close(json, "]");
}

static void write_profile(const struct diff_page *page, struct pfl_json *json)
{
    const struct pfl_diff *diff = page->diff;
    const struct pfl_measure *measure = diff->views->measure;
    pfl_json_text(json, "title", "What changed");
    pfl_json_number(json, "frameCount", diff->functions.count);
    pfl_json_number(json, "nodeCount", diff->tree.order.count + 1);
    pfl_json_number(json, "stackCount", page->stack_count);
    pfl_json_raw(json, "waitEvents", "[0,0,0,0]");
    pfl_json_open(json, "measures", '[');
    pfl_json_open(json, NULL, '{');
    pfl_json_raw(json, "factors", "[1,1,1,1]");
    pfl_json_text(json, "name", measure->name);
    pfl_json_truth(json, "isTime", measure->is_time);
    pfl_json_truth(json, "isBytes", measure->is_bytes);
    write_notices(diff, json);
    pfl_json_close(json, "}]");
    fprintf(pfl_json_item(json, "spans"),
            "[{\"samples\":%zu,\"pid\":0,\"tid\":0,\"name\":\"\",\"family\":\"\"}]",
            page->stack_count);
    pfl_json_number(json, "from", 0);
    pfl_json_number(json, "until", 0);

    pfl_json_open(json, "functions", '[');
    pfl_vector_each (function, &diff->functions) {
        pfl_json_open(json, NULL, '{');
        pfl_json_number(json, "kind", function->kind);
        pfl_json_text(json, "name", function->name);
        pfl_json_text(json, "binary", function->binary);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

static void write_heading(const struct pfl_diff *diff, struct pfl_json *json)
{
    struct pfl_diff_heading heading;
    pfl_diff_heading(diff, &heading);
    pfl_json_open(json, "heading", '[');
    for (size_t i = 0; i < heading.count; i++) {
        pfl_json_open(json, NULL, '{');
        pfl_json_text(json, "title", heading.lines[i].title);
        pfl_json_text(json, "text", heading.lines[i].text);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

static void write_words(struct pfl_json *json)
{
    static const struct {
        const char *key;
        struct pfl_change_verdict verdict;
        bool is_interrupt;
    } cases[] = {{"more", {.sure = 1}, false},
                 {"less", {.sure = -1}, false},
                 {"same", {.sure = 0}, false},
                 {"apart", {.sure = 0}, true}};
    pfl_json_open(json, "words", '{');
    for (size_t i = 0; i < PFL_COUNT(cases); i++)
        pfl_json_text(json, cases[i].key,
                      pfl_diff_verdict_word(&cases[i].verdict, cases[i].is_interrupt));
    pfl_json_close(json, "}");
}

static void write_cost(struct pfl_json *json, const char *key, const struct pfl_cost *cost,
                       double sure)
{
    pfl_json_open(json, key, '[');
    pfl_json_signed(json, NULL, (int64_t)cost->weight[0]);
    pfl_json_signed(json, NULL, (int64_t)cost->weight[1]);
    pfl_json_signed(json, NULL, (int64_t)sure);
    pfl_json_close(json, "]");
}

static void write_costs(const struct pfl_diff *diff, struct pfl_json *json)
{
    pfl_json_open(json, "costs", '[');
    pfl_vector_each (function, &diff->functions) {
        pfl_json_open(json, NULL, '{');
        write_cost(json, "self", &function->self, function->self_verdict.sure);
        write_cost(json, "total", &function->total, function->total_verdict.sure);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

/* A real change, and the functions from its branch up to the root. */
static void write_change(struct pfl_json *json, const struct pfl_call_tree *tree, uint32_t branch,
                         double sure)
{
    if (sure == 0)
        return;
    pfl_json_open(json, NULL, '[');
    pfl_json_signed(json, NULL, (int64_t)sure);
    for (uint32_t at = branch; at; at = tree->list.items[at].parent)
        pfl_json_number(json, NULL, tree->list.items[at].key);
    pfl_json_close(json, "]");
}

/* A branch of the inverted tree: the part of a function's own cost that has certain callers. */
struct own_cost {
    uint32_t function;
    struct pfl_cost cost;
    double sure_below; /* stands for a mark such as [blocked], which many functions share */
};

struct inverted_tree {
    struct pfl_call_tree tree;
    PFL_VECTOR(struct own_cost) costs; /* by branch */
    PFL_VECTOR(uint32_t) keys;
};

static int invert_path(const struct pfl_diff *diff, uint32_t branch, struct inverted_tree *inverted)
{
    const struct pfl_branch *branches = diff->tree.list.items;
    uint32_t leaf = branch;
    while (leaf && diff->functions.items[branches[leaf].key].kind >= PFL_LABEL_THREAD)
        leaf = branches[leaf].parent;
    uint32_t function = branches[leaf].key;

    inverted->keys.count = 0;
    for (uint32_t at = branch; at; at = branches[at].parent)
        if (!pfl_vector_push(&inverted->keys, branches[at].key))
            return -ENOMEM;
    int end =
        pfl_call_tree_add(&inverted->tree, inverted->keys.items, inverted->keys.count, false, 0);
    while (end >= 0 && inverted->costs.count < inverted->tree.list.count)
        if (!pfl_vector_push(&inverted->costs, (struct own_cost){.function = function}))
            return -ENOMEM;
    if (end < 0 || !inverted->costs.items)
        return -ENOMEM;
    pfl_cost_add(&inverted->costs.items[end].cost, &diff->paths.items[branch].self);
    return 0;
}

static int write_changes(const struct pfl_diff *diff, struct pfl_json *json)
{
    struct inverted_tree inverted = {0};
    int result = 0;
    pfl_json_open(json, "changes", '[');
    for (uint32_t at = 0; result == 0 && at < diff->paths.count; at++) {
        write_change(json, &diff->tree, at, diff->paths.items[at].verdict.sure);
        if (diff->tree.list.items[at].self && !diff->paths.items[at].is_interrupt)
            result = invert_path(diff, at, &inverted);
    }
    pfl_json_close(json, "]");

    pfl_json_open(json, "invertedChanges", '[');
    write_change(json, &diff->tree, 0, diff->paths.items[0].verdict.sure);
    for (size_t at = inverted.costs.count; at-- > 1;) {
        struct own_cost *own = &inverted.costs.items[at];
        const struct pfl_branch *branch = &inverted.tree.list.items[at];
        bool is_mark =
            !branch->parent && diff->functions.items[branch->key].kind >= PFL_LABEL_THREAD;
        double sure =
            is_mark ? own->sure_below : pfl_diff_judge_part(diff, own->function, &own->cost).sure;
        pfl_cost_add(&inverted.costs.items[branch->parent].cost, &own->cost);
        inverted.costs.items[branch->parent].sure_below += sure;
        write_change(json, &inverted.tree, (uint32_t)at, sure);
    }
    pfl_json_close(json, "]");
    pfl_call_tree_free(&inverted.tree);
    pfl_vector_free(&inverted.costs);
    pfl_vector_free(&inverted.keys);
    return result;
}

int pfl_write_diff_html(struct pfl_diff *diff)
{
    struct diff_page page = {.diff = diff};
    struct pfl_embedded data;
    int result = pfl_embedded_begin(&data);
    if (result == 0)
        result = pfl_diff_order(diff, 1);
    if (result == 0) {
        put_numbers(&page, &data.numbers);
        write_profile(&page, &data.tables);
        pfl_json_open(&data.tables, "diff", '{');
        pfl_json_number(&data.tables, "least", pfl_view_least(diff->views));
        write_heading(diff, &data.tables);
        write_words(&data.tables);
        write_costs(diff, &data.tables);
        result = write_changes(diff, &data.tables);
        pfl_json_close(&data.tables, "}");
    }
    if (result == 0)
        result = pfl_embedded_write_page(&data, diff->views->stream);
    pfl_embedded_free(&data);
    return result;
}
