#include "language/frame_table.h"

#include "perfdata/format.h"

#include <errno.h>

enum {
    LONGEST_TEXT = 2048,
    LARGEST_TABLE = 64 << 20, /* a program may make up new names without end */
    TEXTS = 4,
};

/* Frame 0 stands for those that found no room. */
static const char overflow[] = "\0[too many functions]\0\0\0";

void pfl_frame_table_free(struct pfl_frame_table *table)
{
    pfl_pool_free(&table->definitions);
    pfl_map_free(&table->restored);
}

static void put_text(struct pfl_buffer *out, const char *text)
{
    pfl_buffer_put(out, text ?: "", text ? strnlen(text, LONGEST_TEXT) : 0);
    pfl_buffer_put(out, NULL, 1);
}

uint64_t pfl_frame_table_add(struct pfl_frame_table *table, const struct perflet_frame *frame)
{
    uint8_t room[TEXTS * (LONGEST_TEXT + 1) + 8];
    struct pfl_buffer definition = pfl_buffer_over(room, sizeof room);
    pfl_buffer_uleb(&definition, frame->line);
    put_text(&definition, frame->function && *frame->function ? frame->function : "(anonymous)");
    put_text(&definition, frame->file);
    put_text(&definition, frame->signature);
    put_text(&definition, frame->declaration);

    int index = pfl_pool_find(&table->definitions, room, definition.size);
    if (index < 0 && table->bytes < LARGEST_TABLE) {
        pthread_mutex_lock(&table->lock);
        index = pfl_pool_add(&table->definitions, room, definition.size);
        pthread_mutex_unlock(&table->lock);
        table->bytes += definition.size + 64;
    }
    uint64_t number = index < 0 ? 0 : (uint64_t)index + 1;
    return pfl_language_first_address(table->language) + number * PFL_LANGUAGE_FRAME_SIZE +
           PFL_LANGUAGE_FRAME_SIZE / 2;
}

/* Empty if there is none. Its bytes never move. */
static struct pfl_cursor definition_at(struct pfl_frame_table *table, uint64_t offset)
{
    uint64_t number = offset / PFL_LANGUAGE_FRAME_SIZE;
    if (!number)
        return pfl_cursor_over(overflow, sizeof overflow);
    pthread_mutex_lock(&table->lock);
    uint64_t index = (table->restored.count ? pfl_map_get(&table->restored, number) : number) - 1;
    struct pfl_pool_entry entry = index < table->definitions.entries.count
                                      ? table->definitions.entries.items[index]
                                      : (struct pfl_pool_entry){0};
    pthread_mutex_unlock(&table->lock);
    return pfl_cursor_over(entry.bytes, entry.size);
}

void pfl_frame_table_save(struct pfl_frame_table *table, uint64_t offset, struct pfl_buffer *out)
{
    struct pfl_cursor definition = definition_at(table, offset);
    struct perf_event_header header = {.type = PFL_RECORD_EVENT_TYPE};
    size_t start = out->size;
    pfl_buffer_put(out, NULL, sizeof header);
    pfl_buffer_put(out, PFL_FRAME_TAG, sizeof PFL_FRAME_TAG);
    pfl_buffer_uleb(out, table->language);
    pfl_buffer_uleb(out, offset / PFL_LANGUAGE_FRAME_SIZE);
    pfl_buffer_put(out, definition.at, pfl_cursor_left(&definition));
    pfl_buffer_put(out, NULL, -(out->size - start) % 8);
    header.size = (uint16_t)(out->size - start);
    pfl_buffer_patch(out, start, &header, sizeof header);
}

int pfl_frame_table_restore(struct pfl_frame_table tables[static PFL_LANGUAGE_NUMBERS],
                            struct perflet_bytes record)
{
    struct pfl_cursor in = pfl_cursor_from(pfl_cursor_over(record.data, (size_t)record.size),
                                           sizeof(struct perf_event_header));
    if (!pfl_take_frame_tag(&in))
        return 0;
    uint64_t language = pfl_cursor_uleb(&in);
    uint64_t number = pfl_cursor_uleb(&in);
    if (in.failed || language >= PFL_LANGUAGE_NUMBERS)
        return 0;
    struct pfl_frame_table *table = &tables[language];
    pthread_mutex_lock(&table->lock);
    int index = pfl_pool_add(&table->definitions, in.at, pfl_cursor_left(&in));
    bool fits = index >= 0 && pfl_map_set(&table->restored, number, (uint64_t)index + 1);
    pthread_mutex_unlock(&table->lock);
    return fits ? 0 : -ENOMEM;
}

static int open_names(const struct pfl_subject *subject, void **state)
{
    *state = subject->binary->frame_table ? (void *)subject : NULL;
    return 0;
}

static int find(void *state, uint64_t offset, pfl_frame_list *frames)
{
    const struct pfl_subject *subject = state;
    struct pfl_cursor in = definition_at(subject->binary->frame_table, offset);
    struct perflet_frame frame = {.line = (uint32_t)pfl_cursor_uleb(&in)};
    const char **texts[TEXTS] = {&frame.function, &frame.file, &frame.signature,
                                 &frame.declaration};
    for (size_t i = 0; i < TEXTS; i++) {
        const char *text = pfl_cursor_string(&in);
        if (*text && !(*texts[i] = pfl_pool_string(subject->strings, text)))
            return -ENOMEM;
    }
    return in.failed || !frame.function || pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}

const struct pfl_provider pfl_frame_table_provider = {.open = open_names, .find = find};
