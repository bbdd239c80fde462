#include "sink/queue.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/label_set.h"
#include "profile/caveats.h"
#include "tracker/command_lines.h"

#include <sys/eventfd.h>

enum {
    LARGEST_INBOX = 256 << 20,
};

/* A frame, and the return addresses in the same binary that follow it. It holds that binary. */
struct pfl_frame_run {
    struct pfl_binary *binary;
    uint32_t count;
    bool starts_with_return;
};

void pfl_queued_free(struct pfl_queued *item)
{
    if (!item)
        return;
    for (size_t i = 0; i < item->run_count; i++)
        pfl_binary_release(item->runs[i].binary);
    pfl_command_line_release(item->sample.command_line);
    free(item);
}

static void free_items(pfl_queued_list *items)
{
    pfl_vector_each (item, items)
        pfl_queued_free(*item);
    pfl_vector_free(items);
}

/* Puts a sample's runs, and then its offsets, into a buffer. Returns how many runs there are. */
static size_t pack_frames(const struct pfl_sample *sample, struct pfl_buffer *packed)
{
    const struct pfl_code_address *frames = sample->frames;
    size_t count = 0;
    for (size_t first = 0, end = 1; first < sample->depth; first = end++, count++) {
        while (end < sample->depth && frames[end].binary == frames[first].binary &&
               frames[end].is_return)
            end++;
        struct pfl_frame_run run = {frames[first].binary, (uint32_t)(end - first),
                                    frames[first].is_return};
        pfl_buffer_put(packed, &run, sizeof run);
    }
    for (size_t i = 0; i < sample->depth; i++)
        pfl_buffer_uleb(packed, frames[i].offset);
    return count;
}

static void unpack_frames(const struct pfl_queued *item, struct pfl_code_address *frames)
{
    struct pfl_cursor offsets = item->offsets;
    for (const struct pfl_frame_run *run = item->runs; run < item->runs + item->run_count; run++)
        for (size_t i = 0; i < run->count; i++)
            *frames++ = (struct pfl_code_address){run->binary, pfl_cursor_uleb(&offsets),
                                                  i || run->starts_with_return};
}

/* Queues the record that the encoder has just written with that `size`. `sample` may be NULL. */
static int enqueue(struct pfl_queue_sink *queue, uint64_t time, int size,
                   const struct pfl_sample *sample)
{
    if (size < 0)
        return size;
    struct pfl_buffer *packed = &queue->packed;
    packed->size = 0;
    size_t run_count = sample ? pack_frames(sample, packed) : 0;
    size_t labels_at = packed->size;
    const char *labels =
        sample && queue->adds_labels ? pfl_process_labels_of(&queue->labels, sample) : "";
    if (!labels)
        return -ENOMEM;
    pfl_buffer_put(packed, labels, *labels ? pfl_label_set_size(labels) + 1 : 0);
    size_t record_size = (size_t)pfl_align((uint64_t)size, 8);
    struct pfl_queued *item = malloc(sizeof *item + record_size + packed->size);
    if (!item || packed->failed || !pfl_order_add(&queue->order, time, item)) {
        free(item);
        return -ENOMEM;
    }
    void *runs = item->record + record_size / 8;
    *item = (struct pfl_queued){
        .size = sizeof *item + record_size + packed->size,
        .time = time,
        .born = sample ? sample->space->born : 0,
        .runs = runs,
        .run_count = run_count,
        .offsets = pfl_cursor_from(pfl_cursor_over(runs, packed->size),
                                   run_count * sizeof(struct pfl_frame_run)),
    };
    memcpy(item->record, queue->encoder->bytes, (size_t)size);
    if (packed->size)
        memcpy(runs, packed->bytes, packed->size);
    for (size_t i = 0; i < run_count; i++)
        pfl_binary_hold(item->runs[i].binary);
    if (sample)
        item->sample = (struct pfl_sample){
            .comm = memcpy(item->comm, sample->comm, sizeof item->comm),
            .labels = *labels ? (const char *)runs + labels_at : NULL,
            .command_line = queue->keeps_all ? pfl_command_line_hold(sample->command_line) : NULL,
            .period = sample->period,
            .status = sample->status,
            .source = sample->source == PFL_CHAIN_UNWOUND ? PFL_CHAIN_RECORDED : sample->source,
            .depth = sample->depth,
            .exact_depth = sample->exact_depth,
            .generated = sample->generated,
        };
    return 0;
}

static int take_sample(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_queue_sink *queue = (struct pfl_queue_sink *)base;
    return enqueue(queue, sample->record->time, pfl_encoder_put_sample(queue->encoder, sample),
                   sample);
}

/* The sinks beyond need the losses, and the kernel's modules. */
static int take_record(struct pfl_sink *base, const struct perflet_record *record)
{
    struct pfl_queue_sink *queue = (struct pfl_queue_sink *)base;
    if (queue->adds_labels && pfl_process_labels_follow(&queue->labels, record) < 0)
        return -ENOMEM;
    if (!queue->keeps_all && !pfl_loss_of(record).count && record->type != PERF_RECORD_MMAP)
        return 0;
    return enqueue(queue, record->time, pfl_encoder_put_record(queue->encoder, record), NULL);
}

static int settle(struct pfl_sink *base, bool is_last)
{
    struct pfl_queue_sink *queue = (struct pfl_queue_sink *)base;
    uint64_t limit = is_last ? UINT64_MAX : queue->settled_time;
    uint64_t now = pfl_now();
    bool fits = true;

    pthread_mutex_lock(&queue->lock);
    for (struct pfl_queued *item; (item = pfl_order_take(&queue->order, limit));) {
        bool is_dropped = item->sample.comm && queue->inbox_bytes > LARGEST_INBOX;
        queue->dropped += is_dropped;
        if (!is_dropped && (fits &= pfl_vector_push(&queue->inbox, item)))
            queue->inbox_bytes += item->size;
        else
            pfl_queued_free(item);
    }
    queue->inbox_until = is_last ? now : queue->settled_at;
    queue->has_ended = is_last;
    if (queue->inbox.count || is_last)
        eventfd_write(queue->ready_fd, 1);
    pthread_mutex_unlock(&queue->lock);

    queue->settled_time = queue->order.latest;
    queue->settled_at = now;
    return fits ? 0 : -ENOMEM;
}

int pfl_queue_sink_begin(struct pfl_queue_sink *queue, struct pfl_encoder *encoder)
{
    queue->sink =
        (struct pfl_sink){.take_sample = take_sample, .take_record = take_record, .settle = settle};
    queue->encoder = encoder;
    pthread_mutex_init(&queue->lock, NULL);
    queue->until = queue->inbox_until = queue->settled_at = pfl_now();
    queue->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int result = queue->ready_fd < 0 ? -pfl_errno() : 0;
    for (size_t i = 0; result == 0 && i < encoder->events.count; i++)
        result = pfl_demux_add(&queue->demux, &encoder->events.items[i], NULL);
    return result;
}

void pfl_queue_sink_free(struct pfl_queue_sink *queue)
{
    for (struct pfl_queued *item; (item = pfl_order_take(&queue->order, UINT64_MAX));)
        pfl_queued_free(item);
    pfl_order_free(&queue->order);
    pfl_buffer_free(&queue->packed);
    pfl_process_labels_free(&queue->labels);
    free_items(&queue->inbox);
    free_items(&queue->fetched);
    pfl_demux_free(&queue->demux);
    if (queue->encoder)
        pfl_file_close(&queue->ready_fd);
}

void pfl_queue_sink_release(struct pfl_queue_sink *queue)
{
    free_items(&queue->fetched);
    queue->next = 0;
}

void pfl_queue_sink_fetch(struct pfl_queue_sink *queue)
{
    pfl_queue_sink_release(queue);
    pthread_mutex_lock(&queue->lock);
    eventfd_read(queue->ready_fd, &(eventfd_t){0});
    queue->fetched = queue->inbox;
    queue->inbox = (pfl_queued_list){0};
    queue->inbox_bytes = 0;
    queue->fetched_drops += queue->dropped;
    queue->dropped = 0;
    queue->until = queue->inbox_until;
    queue->is_at_end = queue->has_ended;
    pthread_mutex_unlock(&queue->lock);
}

/* Samples were dropped only once the inbox was full, so their record comes after all in it. */
static int pass_on_drops(struct pfl_queue_sink *queue, struct pfl_sink *sink)
{
    struct perflet_record record = {.type = PERF_RECORD_LOST_SAMPLES, .time = queue->until};
    record.lost.lost = queue->fetched_drops;
    queue->fetched_drops = 0;
    return record.lost.lost ? sink->take_record(sink, &record) : 0;
}

struct pfl_queued *pfl_queue_sink_take(struct pfl_queue_sink *queue)
{
    if (queue->next == queue->fetched.count)
        return NULL;
    struct pfl_queued *item = queue->fetched.items[queue->next];
    queue->fetched.items[queue->next++] = NULL;
    return item;
}

int pfl_queue_sink_unpack(struct pfl_queue_sink *queue, struct pfl_queued *item,
                          struct perflet_record **record)
{
    int result = pfl_demux_decode(&queue->demux, (const void *)item->record, record, NULL);
    if (result < 0)
        return result;
    unpack_frames(item, queue->frames);
    item->sample.record = *record;
    item->sample.frames = queue->frames;
    return 0;
}

int pfl_queue_sink_pass_on(struct pfl_queue_sink *queue, struct pfl_sink *sink)
{
    if (queue->next == queue->fetched.count)
        return pass_on_drops(queue, sink);
    struct pfl_queued *item = queue->fetched.items[queue->next++];
    struct perflet_record *record;
    int result = pfl_queue_sink_unpack(queue, item, &record);
    if (result < 0)
        return result;
    result = item->sample.comm ? sink->take_sample(sink, &item->sample)
                               : sink->take_record(sink, record);
    return result < 0 ? result : 1;
}
