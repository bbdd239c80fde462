/*
 * One writer for each format. They return 0, -ENOMEM, or another negative errno after filling the
 * view's error. Errors in writing stay in the stream.
 */
#ifndef PFL_FORMAT_FORMATS_H
#define PFL_FORMAT_FORMATS_H

#include "query/diff.h"

int pfl_write_table(struct pfl_view *view);
int pfl_write_wait_table(struct pfl_view *view);
int pfl_write_longest(struct pfl_view *view);
int pfl_write_tree(struct pfl_view *view);
int pfl_write_folded(struct pfl_view *view);
int pfl_write_json(struct pfl_view *view);
int pfl_write_html(struct pfl_view *view);
int pfl_write_svg(struct pfl_view *view);
int pfl_write_pprof(struct pfl_view *view);
int pfl_write_firefox(struct pfl_view *view);
int pfl_write_speedscope(struct pfl_view *view);

/* These can refuse, so they are called without a stream too, to check. The first calls the others.
 */
int pfl_write_annotations(struct pfl_view *view);
int pfl_write_source(struct pfl_view *view);
int pfl_write_assembly(struct pfl_view *view);

int pfl_write_diff_text(struct pfl_diff *diff);
int pfl_write_diff_json(struct pfl_diff *diff);
int pfl_write_diff_folded(struct pfl_diff *diff);
int pfl_write_diff_html(struct pfl_diff *diff);
int pfl_write_diff_graph(struct pfl_diff *diff);

#endif
