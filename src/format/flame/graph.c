#include "format/flame/graph.h"

#include "format/page/assets.h"
#include "format/page/embed.h"

enum {
    WIDTH = 1200, /* until the script gives it that of the window */
    ROW = 17,
    LINE = 18,
    TITLE_HEIGHT = 30,
    MARGIN = 8,
    CHARACTER_WIDTH = 7,
    LINE_LENGTH = 140,
    FEWEST_AROUND_ELLIPSIS = 10,
    FINEST = 5000, /* a box is at least this fraction of the whole */
    MOST_BOXES = 6000,
};

/* Steps back to the first byte of a UTF-8 character. */
static size_t character_start(const char *text, size_t at)
{
    while (at > 0 && ((unsigned char)text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

void pfl_flame_add_text(struct pfl_flame *flame, const char *title, const char *text)
{
    for (; *text; title = "") {
        size_t length = strnlen(text, LINE_LENGTH + 1);
        if (length > LINE_LENGTH) {
            const char *space = memrchr(text, ' ', length);
            length =
                space ? (size_t)(space - text) : PFL_MAX(character_start(text, LINE_LENGTH), 1);
        }
        struct pfl_words line;
        snprintf(line.text, sizeof line.text, "%s %.*s", title, (int)length, text);
        flame->failed |= !pfl_vector_push(&flame->lines, line);
        text += length + (text[length] == ' ');
    }
}

/* The least weight of a box, such that a browser copes with their number. */
static uint64_t least_to_draw(const struct pfl_call_tree *tree)
{
    uint64_t whole = tree->list.count ? tree->list.items[0].total : 0;
    for (uint64_t least = whole / FINEST + 1;; least += least / 4 + 1) {
        size_t boxes = 0;
        pfl_vector_each (branch, &tree->list)
            boxes += branch->total >= least;
        if (boxes <= MOST_BOXES || least > whole / 100)
            return least;
    }
}

static void write_heading(FILE *stream, const struct pfl_flame *flame, size_t height)
{
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"graph\" width=\"%d\" height=\"%zu\" "
            "font-family=\"system-ui, sans-serif\" font-size=\"12\" fill=\"#1c2128\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<g id=\"heading\" fill=\"#59636e\">\n",
            WIDTH, height);
    for (size_t i = 0; i < flame->lines.count; i++) {
        fprintf(stream, "<text x=\"1%%\" y=\"%zu\">", TITLE_HEIGHT + (i + 1) * LINE - 6);
        pfl_quote_xml(stream, flame->lines.items[i].text);
        fputs("</text>\n", stream);
    }
    fputs("</g>\n", stream);
}

/* It comes after the boxes, because the script keeps it over them as they scroll. */
static void write_title(FILE *stream, const struct pfl_flame *flame)
{
    fprintf(stream,
            "<g id=\"bar\"><rect width=\"100%%\" height=\"%d\" fill=\"#fff\"/>"
            "<text x=\"1%%\" y=\"20\" font-size=\"15\" font-weight=\"600\">",
            TITLE_HEIGHT - 2);
    pfl_quote_xml(stream, flame->title);
    fputs("</text></g>\n", stream);
}

/* A guess at what fits, for viewers that run no script. It cuts as viewer/common/shorten.js does.
 */
static struct pfl_words shorten(const char *name, double share)
{
    struct pfl_words label = {""};
    size_t room = (size_t)(share * 0.98 * WIDTH / CHARACTER_WIDTH);
    size_t length = strlen(name);
    if (length < room) {
        snprintf(label.text, sizeof label.text, "%s", name);
    } else if (room > 3) {
        size_t kept = room - 3;
        size_t tail = kept < FEWEST_AROUND_ELLIPSIS ? 0 : kept / 2;
        snprintf(label.text, sizeof label.text, "%.*s…%s", (int)character_start(name, kept - tail),
                 name, name + character_start(name, length - tail));
    }
    return label;
}

/* A box is an SVG of its own, which clips its label at any width. */
static void write_box(FILE *stream, const struct pfl_flame *flame, uint32_t branch, uint64_t start,
                      size_t y)
{
    const struct pfl_branch *branches = flame->tree->list.items;
    const char *name = flame->name_of(flame->context, branches[branch].key);
    double share = (double)branches[branch].total / (double)branches[0].total;
    struct pfl_flame_box box = {0};
    flame->describe(flame->context, branch, &box);
    fputs("<svg x=\"", stream);
    pfl_write_decimal(stream, 100 * (double)start / (double)branches[0].total);
    fputs("%\" width=\"", stream);
    pfl_write_decimal(stream, 100 * share);
    fprintf(stream, "%%\" y=\"%zu\" height=\"%d\"><title>", y, ROW);
    pfl_quote_xml(stream, name);
    fputc('\n', stream);
    pfl_quote_xml(stream, box.details.text);
    fprintf(stream,
            "</title><rect width=\"100%%\" height=\"%d\" fill=\"#%06" PRIx32 "\" stroke=\"#fff\"/>"
            "<text x=\"4\" y=\"13\"%s>",
            ROW, box.color, box.is_inlined ? " font-style=\"italic\"" : "");
    pfl_quote_xml(stream, shorten(name, share).text);
    fputs("</text></svg>\n", stream);
}

static int write_boxes(FILE *stream, const struct pfl_flame *flame, size_t top, size_t rows)
{
    const struct pfl_call_tree *tree = flame->tree;
    uint64_t *starts = calloc(rows + 2, sizeof *starts); /* of the next box in each row */
    if (!starts)
        return -ENOMEM;
    fputs("<svg id=\"boxes\" x=\"1%\" width=\"98%\" cursor=\"pointer\">\n", stream);
    for (uint32_t at = 0; (at = pfl_call_tree_next(tree, at));) {
        size_t depth = tree->list.items[at].depth;
        if (tree->list.items[at].total < flame->least)
            continue;
        write_box(stream, flame, at, starts[depth], top + (depth - 1) * ROW);
        starts[depth + 1] = starts[depth];
        starts[depth] += tree->list.items[at].total;
    }
    fputs("</svg>\n", stream);
    free(starts);
    return 0;
}

/* The whole tree, for searching. The numbers are each branch's depth, key and weight, parents
 * first. */
static int write_data(FILE *stream, const struct pfl_flame *flame)
{
    struct pfl_embedded data;
    int result = pfl_embedded_begin(&data);
    if (result == 0) {
        for (uint32_t at = 0; (at = pfl_call_tree_next(flame->tree, at));) {
            const struct pfl_branch *branch = &flame->tree->list.items[at];
            pfl_buffer_uleb(&data.numbers, branch->depth);
            pfl_buffer_uleb(&data.numbers, branch->key);
            pfl_buffer_uleb(&data.numbers, branch->total);
        }
        pfl_json_number(&data.tables, "count", flame->tree->order.count);
        pfl_json_number(&data.tables, "least", flame->least);
        pfl_json_text(&data.tables, "whole", flame->whole);
        pfl_json_open(&data.tables, "names", '[');
        for (uint32_t key = 0; key < flame->key_count; key++)
            pfl_json_text(&data.tables, NULL, flame->name_of(flame->context, key));
        pfl_json_close(&data.tables, "]");

        fputs("<metadata id=\"data\">", stream);
        result = pfl_embedded_write(&data, stream);
        fputs("</metadata>\n", stream);
    }
    pfl_embedded_free(&data);
    return result;
}

int pfl_flame_finish(struct pfl_flame *flame, FILE *stream)
{
    flame->least = PFL_MAX(flame->least, least_to_draw(flame->tree));
    size_t rows = 0;
    pfl_vector_each (branch, &flame->tree->list)
        rows = branch->total < flame->least ? rows : PFL_MAX(rows, branch->depth);

    size_t top = TITLE_HEIGHT + flame->lines.count * LINE + MARGIN;
    write_heading(stream, flame, top + rows * ROW + MARGIN);
    int result = flame->failed ? -ENOMEM : write_boxes(stream, flame, top, rows);
    write_title(stream, flame);
    if (result == 0)
        result = write_data(stream, flame);
    fprintf(stream, "<script><![CDATA[\n%s]]></script>\n</svg>\n", (const char *)pfl_graph_script);
    pfl_vector_free(&flame->lines);
    return result;
}
