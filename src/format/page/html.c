/* The page of viewer/, with a profile in it. */
#include "format/formats.h"
#include "format/page/embed.h"
#include "format/page/waits.h"

int pfl_write_html(struct pfl_view *view)
{
    struct pfl_page page = {.view = view};
    struct pfl_embedded data;
    int result = pfl_embedded_begin(&data);
    if (result == 0)
        result = pfl_page_write_numbers(&page, &data.numbers);
    if (result == 0)
        result = pfl_page_write_waits(&page, &data.numbers, &data.tables);
    if (result == 0)
        result = pfl_page_write_tables(&page, &data.tables);
    if (result == 0)
        result = pfl_embedded_write_page(&data, view->stream);

    pfl_embedded_free(&data);
    pfl_vector_free(&page.spans);
    pfl_tracks_free(&page.tracks);
    pfl_pool_free(&page.frames);
    pfl_pool_free(&page.files);
    pfl_vector_free(&page.users);
    pfl_call_tree_free(&page.tree);
    return result;
}
