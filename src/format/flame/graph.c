#include "format/flame/graph.h"

#include "format/json_writer.h"
#include "format/page/assets.h"

enum {
    WIDTH = 1200,
    ROW = 17,
    LINE = 18,
    MARGIN = 10,
    FINEST = 5000, /* a box is at least this fraction of the whole */
    MOST_BOXES = 6000,
};

uint64_t pfl_flame_least(const struct pfl_call_tree *tree)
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

static void write_top(FILE *stream, const struct pfl_flame *flame, size_t lines, size_t height)
{
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"graph\" width=\"%d\" height=\"%zu\" "
            "font-family=\"system-ui, sans-serif\" font-size=\"12\" fill=\"#1c2128\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, height);
    for (size_t i = 0; i < lines; i++) {
        fprintf(stream, "<text x=\"1%%\" y=\"%zu\" %s>", MARGIN + (i + 1) * LINE - 4,
                i ? "fill=\"#59636e\"" : "font-size=\"15\" font-weight=\"600\"");
        pfl_quote_xml(stream, flame->lines[i]);
        fputs("</text>\n", stream);
    }
    fprintf(stream,
            "<text id=\"search\" x=\"99%%\" y=\"%d\" text-anchor=\"end\" fill=\"#0b62d6\" "
            "cursor=\"pointer\"></text>\n"
            "<svg id=\"boxes\" x=\"1%%\" width=\"98%%\" cursor=\"pointer\">\n",
            MARGIN + LINE - 4);
}

/* A box is an SVG of its own, which clips its name at any width. */
static void write_box(FILE *stream, const struct pfl_flame *flame, uint32_t branch, uint64_t start,
                      size_t y)
{
    struct pfl_flame_box box = {0};
    double whole = (double)flame->tree->list.items[0].total;
    flame->describe(flame->context, branch, &box);
    fputs("<svg x=\"", stream);
    pfl_write_decimal(stream, 100 * (double)start / whole);
    fputs("%\" width=\"", stream);
    pfl_write_decimal(stream, 100 * (double)flame->tree->list.items[branch].total / whole);
    fprintf(stream, "%%\" y=\"%zu\" height=\"%d\"><title>", y, ROW);
    pfl_quote_xml(stream, box.name);
    fputc('\n', stream);
    pfl_quote_xml(stream, box.details.text);
    fprintf(stream,
            "</title><rect width=\"100%%\" height=\"%d\" fill=\"#%06" PRIx32 "\" stroke=\"#fff\"/>"
            "<text x=\"4\" y=\"13\"%s>",
            ROW, box.color, box.is_inlined ? " font-style=\"italic\"" : "");
    pfl_quote_xml(stream, box.name);
    fputs("</text></svg>\n", stream);
}

int pfl_flame_write(FILE *stream, const struct pfl_flame *flame)
{
    const struct pfl_call_tree *tree = flame->tree;
    size_t lines = 0;
    while (lines < PFL_COUNT(flame->lines) && flame->lines[lines])
        lines++;
    size_t depth = 0;
    size_t rows = 0;
    for (uint32_t at = 0; (at = pfl_call_tree_next(tree, at, &depth));)
        rows = PFL_MAX(rows, depth);
    uint64_t *starts = calloc(rows + 2, sizeof *starts); /* of the next box in each row */
    if (!starts)
        return -ENOMEM;

    size_t top = 2 * MARGIN + lines * LINE;
    write_top(stream, flame, lines, top + rows * ROW + MARGIN);
    depth = 0;
    for (uint32_t at = 0; (at = pfl_call_tree_next(tree, at, &depth));) {
        write_box(stream, flame, at, starts[depth], top + (depth - 1) * ROW);
        starts[depth + 1] = starts[depth];
        starts[depth] += tree->list.items[at].total;
    }
    fprintf(stream, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
            (const char *)pfl_graph_script);
    free(starts);
    return 0;
}
