#include "format/page/embed.h"

#include "base/macros.h"
#include "format/gzip.h"
#include "format/page/assets.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int pfl_embedded_begin(struct pfl_embedded *data)
{
    *data = (struct pfl_embedded){0};
    data->tables.stream = open_memstream(&data->text, &data->text_size);
    if (!data->tables.stream)
        return -ENOMEM;
    pfl_buffer_u32(&data->numbers, 0);
    pfl_json_open(&data->tables, NULL, '{');
    return 0;
}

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

int pfl_embedded_write(struct pfl_embedded *data, FILE *stream)
{
    struct pfl_buffer *plain = &data->numbers;
    pfl_json_close(&data->tables, "}");
    if (fflush(data->tables.stream) != 0 || ferror(data->tables.stream) || plain->failed ||
        plain->size > UINT32_MAX)
        return -ENOMEM;
    uint32_t size = htole32((uint32_t)(plain->size - sizeof size));
    pfl_buffer_patch(plain, 0, &size, sizeof size);
    pfl_buffer_put(plain, data->text, data->text_size);

    struct pfl_buffer packed = {0};
    int result = pfl_gzip(plain, &packed);
    if (result == 0)
        write_base64(stream, &packed);
    pfl_buffer_free(&packed);
    return result;
}

int pfl_embedded_write_page(struct pfl_embedded *data, FILE *stream)
{
    const char *html = (const char *)pfl_page_html;
    const char *mark = strstr(html, PFL_PAGE_DATA_MARK);
    fwrite(html, 1, (size_t)(mark - html), stream);
    int result = pfl_embedded_write(data, stream);
    fputs(mark + strlen(PFL_PAGE_DATA_MARK), stream);
    return result;
}

void pfl_embedded_free(struct pfl_embedded *data)
{
    if (data->tables.stream)
        fclose(data->tables.stream);
    free(data->text);
    pfl_buffer_free(&data->numbers);
}
