/* The page of viewer/, with a profile in it. As gzip in base64, no name can pass for markup. */
#include "format/formats.h"
#include "format/gzip.h"
#include "format/page/assets.h"
#include "format/page/page.h"

static void write_base64(FILE *stream, const struct pfl_buffer *data)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < data->size; at += 3) {
        size_t count = PFL_MIN(data->size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)data->bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            fputc_unlocked(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=', stream);
    }
}

static int append_tables(const struct pfl_page *page, struct pfl_buffer *data)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return -ENOMEM;
    bool failed = pfl_page_write_tables(page, stream) < 0 || ferror(stream);
    failed |= fclose(stream) != 0;
    pfl_buffer_put(data, text, size);
    free(text);
    return failed ? -ENOMEM : 0;
}

int pfl_write_html(struct pfl_view *view)
{
    struct pfl_page page = {.view = view};
    struct pfl_buffer data = {0};
    struct pfl_buffer packed = {0};
    int result = pfl_page_write_numbers(&page, &data);
    if (result == 0)
        result = append_tables(&page, &data);
    if (result == 0)
        result = pfl_gzip(&data, &packed);
    if (result == 0) {
        const char *html = (const char *)pfl_page_html;
        const char *mark = strstr(html, PFL_PAGE_DATA_MARK);
        fwrite(html, 1, (size_t)(mark - html), view->stream);
        write_base64(view->stream, &packed);
        fputs(mark + strlen(PFL_PAGE_DATA_MARK), view->stream);
    }

    pfl_buffer_free(&packed);
    pfl_buffer_free(&data);
    pfl_tracks_free(&page.tracks);
    pfl_pool_free(&page.frames);
    pfl_pool_free(&page.files);
    pfl_vector_free(&page.users);
    pfl_call_tree_free(&page.tree);
    return result;
}
