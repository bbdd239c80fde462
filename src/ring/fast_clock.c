#include "ring/fast_clock.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "event/attr.h"

#include <sys/ioctl.h>

enum {
    HIGHEST_RATIO = 10,
    HIGHEST_RATE = 10000,  /* samples a second */
    RING_FILLS = 200,      /* times a second, at most: the reader may then be 5 ms late */
    PERIODS_PER_EXIT = 10, /* an exit loses half a period, so below this the loss is under 5% */
    DEMAND_TO_START = 16 * PERIODS_PER_EXIT, /* these two in periods */
    HIGHEST_DEMAND = 1000,
    REPEATS = 2,
    USUAL_CPU_KHZ = 3000000,
};

static bool reports_tasks(const struct perflet_events *set)
{
    pfl_vector_each (spec, &set->specs.list) {
        const struct perf_event_attr *attr = &spec->attr.known;
        if (attr->task || attr->comm || attr->mmap || attr->mmap2 || attr->mmap_data)
            return true;
    }
    return false;
}

static bool needs_counter(const struct pfl_spec *spec)
{
    uint32_t type = spec->attr.known.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
}

/*
 * Samples that carry counts or send signals cannot be replaced by another event's. A twin of cycles
 * must not compete for a hardware counter, nor for the single unit that some have for precision.
 */
static bool can_have_twin(const struct perflet_events *set, size_t event)
{
    const struct pfl_spec *spec = &set->specs.list.items[event];
    const struct perf_event_attr *attr = &spec->attr.known;
    bool has_counter = pfl_attr_is_cycles(attr) && !attr->precise_ip && !attr->pinned;
    pfl_vector_each (other, &set->specs.list)
        has_counter &= other->origin == spec->origin || !needs_counter(other);

    return (pfl_attr_is_clock(attr) || has_counter) && attr->freq && attr->inherit &&
           spec->event.leader == event && !attr->write_backward &&
           (attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) == PERF_SAMPLE_PERIOD &&
           !pfl_attr_value(&spec->attr, "sigtrap");
}

/* A wrong guess changes how many samples there are, but not their weights. */
static uint64_t events_per_second(const struct perf_event_attr *attr)
{
    static const char path[] = "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq";
    return pfl_attr_is_clock(attr) ? PFL_SECOND
                                   : 1000 * (uint64_t)pfl_file_read_number(path, USUAL_CPU_KHZ);
}

static void plan_twin(struct pfl_fast_clock *clock, const struct perflet_events *set,
                      const struct pfl_plan *plan)
{
    const struct pfl_spec *specs = set->specs.list.items;
    size_t event = 0;
    while (event < set->specs.list.count && !can_have_twin(set, event))
        event++;
    if (event == set->specs.list.count || (plan->options.flags & PERFLET_SAMPLER_UNSTITCHED))
        return;

    const struct perf_event_attr *attr = &specs[event].attr.known;
    uint64_t rate = plan->ring_size * RING_FILLS / (attr->sample_stack_user + 512);
    uint64_t unthrottled = (uint64_t)pfl_system_setting("max_sample_rate", 0) / 2;
    rate = PFL_MIN(PFL_MIN(rate, unthrottled), HIGHEST_RATE);
    uint32_t ratio = (uint32_t)PFL_MIN(rate / attr->sample_freq, HIGHEST_RATIO);
    if (ratio < 2)
        return;
    clock->period = events_per_second(attr) / attr->sample_freq;
    clock->fast_period = clock->period / ratio;
    clock->ratio = clock->fast_period ? ratio : 0;
    clock->hides_tasks = !reports_tasks(set);
    clock->first_event = event;
    while (event < set->specs.list.count && specs[event].origin == specs[clock->first_event].origin)
        event++;
    clock->end_event = event;
}

/* The sampled clock at a place, or `end_event` if none is open there. */
static size_t event_at(const struct pfl_fast_clock *clock, const struct perflet_events *set,
                       size_t place)
{
    size_t event = clock->first_event;
    while (event < clock->end_event && pfl_set_fd(set, event, place) < 0)
        event++;
    return event;
}

static bool is_clock_sample(const struct pfl_fast_clock *clock, const struct perflet_record *record)
{
    return record->type == PERF_RECORD_SAMPLE && record->event >= clock->first_event &&
           record->event < clock->end_event;
}

/* Samples without an id are of cpu-clock or task-clock, whose period only the caller changes. */
static bool is_twins_sample(const struct pfl_fast_clock *clock, const struct perflet_record *record)
{
    if (record->id)
        return pfl_map_get(&clock->public_ids, record->id);
    return (clock->is_on || clock->was_on) && record->sample.period == clock->fast_period;
}

/* The clock's layout of samples, without any of its other records. */
static union perflet_attr hidden_attr(const struct pfl_spec *spec)
{
    static const char *const unwanted[] = {
        "pinned",    "exclusive", "enable_on_exec", "freq",         "inherit_stat",
        "task",      "comm",      "comm_exec",      "mmap",         "mmap2",
        "mmap_data", "build_id",  "context_switch", "namespaces",   "cgroup",
        "ksymbol",   "bpf_event", "text_poke",      "defer_output",
    };
    union perflet_attr attr = pfl_spec_for_kernel(spec);
    for (size_t i = 0; i < PFL_COUNT(unwanted); i++)
        perflet_attr_set(&attr, unwanted[i], 0);
    return attr;
}

/* As members of the clock's group, the hidden events stop and start with it. */
static bool open_twin(const struct pfl_fast_clock *clock, const struct perflet_events *set,
                      size_t place, struct pfl_twin *twin)
{
    size_t event = event_at(clock, set, place);
    if (event == clock->end_event)
        return true;
    int leader = pfl_set_fd(set, event, place);
    union perflet_attr attr = hidden_attr(&set->specs.list.items[event]);
    attr.known.disabled = 1;
    attr.known.sample_period = clock->fast_period;
    twin->fd = pfl_places_open(&set->places, place, &attr, leader);
    if (!pfl_event_is_affordable(twin->fd) || !clock->hides_tasks)
        return pfl_event_is_affordable(twin->fd);

    attr.known.type = PERF_TYPE_SOFTWARE;
    attr.known.config = PERF_COUNT_SW_DUMMY;
    attr.known.disabled = 0;
    attr.known.task = 1;
    twin->exits_fd = pfl_places_open(&set->places, place, &attr, leader);
    return pfl_event_is_affordable(twin->exits_fd);
}

static void close_from(struct pfl_fast_clock *clock, size_t place)
{
    while (clock->twins.count > place) {
        struct pfl_twin *twin = &clock->twins.items[--clock->twins.count];
        pfl_file_close(&twin->fd);
        pfl_file_close(&twin->exits_fd);
    }
}

void pfl_fast_clock_open(struct pfl_fast_clock *clock, const struct perflet_events *set,
                         size_t first_place, const struct pfl_plan *plan)
{
    close_from(clock, first_place);
    if (first_place == 0) {
        pfl_fast_clock_free(clock);
        plan_twin(clock, set, plan);
    }
    for (size_t place = first_place; clock->ratio && place < set->places.list.count; place++)
        if (!pfl_vector_push(&clock->twins, (struct pfl_twin){-1, -1}) ||
            !open_twin(clock, set, place, &clock->twins.items[place]))
            pfl_fast_clock_free(clock);
}

static int connect_one(struct pfl_fast_clock *clock, int fd, const struct perflet_events *set,
                       size_t place, struct pfl_demux *demux)
{
    uint64_t id;
    uint64_t public_id;
    if (fd < 0)
        return 0;
    size_t event = event_at(clock, set, place);
    int clock_fd = pfl_set_fd(set, event, place);
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, clock_fd) < 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0 || ioctl(clock_fd, PERF_EVENT_IOC_ID, &public_id) < 0)
        return -pfl_errno();
    return pfl_map_set(&clock->public_ids, id, public_id) && pfl_demux_add_id(demux, id, event)
               ? 0
               : -ENOMEM;
}

int pfl_fast_clock_connect(struct pfl_fast_clock *clock, const struct perflet_events *set,
                           struct pfl_demux *demux, size_t lane_count)
{
    if (!clock->ratio)
        return 0;
    clock->lanes = calloc(lane_count, sizeof *clock->lanes);
    clock->scratch = malloc(PFL_RECORD_LARGEST);
    int result = clock->lanes && clock->scratch ? 0 : -ENOMEM;
    for (size_t place = 0; result == 0 && place < clock->twins.count; place++) {
        result = connect_one(clock, clock->twins.items[place].fd, set, place, demux);
        if (result == 0)
            result = connect_one(clock, clock->twins.items[place].exits_fd, set, place, demux);
    }
    if (result < 0)
        pfl_fast_clock_free(clock);
    return result == -ENOMEM ? result : 0;
}

void pfl_fast_clock_free(struct pfl_fast_clock *clock)
{
    close_from(clock, 0);
    pfl_vector_free(&clock->twins);
    pfl_map_free(&clock->public_ids);
    free(clock->lanes);
    free(clock->scratch);
    *clock = (struct pfl_fast_clock){0};
}

/* A fixed choice would beat with tasks that all live equally long. */
static bool is_chosen(struct pfl_fast_clock *clock, struct pfl_fast_lane *lane)
{
    if (lane->seen == 0) {
        clock->random = clock->random * 6364136223846793005 + 1442695040888963407;
        lane->chosen = (uint32_t)(clock->random >> 33) % clock->ratio;
    }
    bool chosen = lane->seen == lane->chosen;
    lane->seen = (lane->seen + 1) % clock->ratio;
    return chosen;
}

bool pfl_fast_clock_admit(struct pfl_fast_clock *clock, size_t lane_index, uint64_t position,
                          const struct perflet_record *record)
{
    if (record->type == PERF_RECORD_EXIT)
        clock->demand = PFL_MIN(clock->demand + PERIODS_PER_EXIT * clock->period,
                                HIGHEST_DEMAND * clock->period);
    if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK)
        return !clock->hides_tasks;
    if (!is_clock_sample(clock, record))
        return true;

    struct pfl_fast_lane *lane = &clock->lanes[lane_index];
    bool twin_ran = position < lane->switch_position ? clock->was_on : clock->is_on;
    bool is_twins = is_twins_sample(clock, record);
    if (is_twins != twin_ran || (is_twins && !is_chosen(clock, lane)))
        return false;
    clock->demand -= PFL_MIN(clock->demand, is_twins ? clock->period : record->sample.period);
    return true;
}

static bool make_public(const struct pfl_fast_clock *clock, uint64_t *id)
{
    uint64_t public_id = pfl_map_get(&clock->public_ids, *id);
    *id = public_id ? public_id : *id;
    return public_id;
}

int pfl_fast_clock_relabel(struct pfl_fast_clock *clock, struct pfl_ring *ring,
                           struct pfl_demux *demux, struct perflet_record **record,
                           struct perflet_error *error)
{
    struct perflet_record *changed = *record;
    uint32_t type = changed->type;
    bool is_hidden = is_clock_sample(clock, changed) && is_twins_sample(clock, changed);
    if (is_hidden)
        changed->sample.period = clock->period;
    is_hidden |= make_public(clock, &changed->id);
    if (type == PERF_RECORD_LOST)
        is_hidden |= make_public(clock, &changed->lost.id);
    if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
        is_hidden |= make_public(clock, &changed->throttle.id);
    if (!is_hidden)
        return 0;

    int size = perflet_codec_encode(demux->events.items[changed->event].codec, changed,
                                    clock->scratch, PFL_RECORD_LARGEST, error);
    if (size < 0)
        return size;
    const struct perf_event_header *copy = pfl_ring_replace(ring, clock->scratch, (size_t)size);
    return copy ? pfl_demux_decode(demux, copy, record, error) : pfl_fail_memory(error);
}

static void switch_twins(const struct pfl_fast_clock *clock, bool on)
{
    pfl_vector_each (twin, &clock->twins)
        if (twin->fd >= 0)
            ioctl(twin->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void mark_switch(struct pfl_fast_clock *clock, const struct pfl_merge *merge)
{
    for (size_t i = 0; i < merge->lane_count; i++) {
        struct pfl_ring ring = merge->lanes[i].ring;
        pfl_ring_load_head(&ring);
        clock->lanes[i].switch_position = ring.head;
    }
}

/*
 * The sampled clock never stops, so the twin's samples count only from after its start until before
 * its stop. A task that is being born can miss a switch, which is why that is repeated.
 */
void pfl_fast_clock_steer(struct pfl_fast_clock *clock, const struct perflet_events *set,
                          const struct pfl_merge *merge)
{
    if (set->was_retuned && !clock->is_on) {
        close_from(clock, 0);
        clock->was_on = false;
        return;
    }
    bool on =
        !set->was_retuned && clock->demand >= (clock->is_on ? 1 : DEMAND_TO_START * clock->period);
    if (on == clock->is_on) {
        if (clock->repeats)
            switch_twins(clock, on);
        clock->repeats -= clock->repeats > 0;
        return;
    }
    if (on)
        switch_twins(clock, true);
    mark_switch(clock, merge);
    if (!on)
        switch_twins(clock, false);
    clock->was_on = clock->is_on;
    clock->is_on = on;
    clock->repeats = REPEATS;
}
