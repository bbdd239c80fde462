/* Starts and ends a recording, and gives out the samples of a live one. */
#include "recorder/recorder.h"

#include "base/clock.h"
#include "perfdata/totals.h"

#include <perflet/control.h>

#include <poll.h>

enum {
    SNAPSHOT_FLAGS = PERFLET_PROFILE_NO_INLINE | PERFLET_PROFILE_EXACT | PERFLET_PROFILE_CPUS,
};

/* This touches only the descriptors, so it is safe while the recording thread has the sampler. */
static int start_sampling(struct perflet_recorder *recorder, struct perflet_error *error)
{
    return perflet_events_enable(perflet_sampler_events(recorder->sampler), PERFLET_ALL_EVENTS,
                                 error);
}

static bool is_attached_thread(const struct perflet_recorder *recorder, uint32_t tid)
{
    pid_t id = 0;
    for (size_t i = 0; (id = pfl_sampler_process(recorder->sampler, i)) && (uint32_t)id != tid;)
        i++;
    return id;
}

/* Takes up what the target was doing before its events began to run. */
static int attach(struct perflet_recorder *recorder, struct perflet_error *error)
{
    const struct perflet_target *target = &recorder->target;
    struct pfl_pipeline *pipeline = &recorder->pipeline;
    uint64_t time = pfl_now();
    int result = pfl_proc_scan_begin(&pipeline->scan, target->kind, recorder->sampler,
                                     pipeline->derivation_count > 0, error);
    const struct pfl_thread *thread;
    for (size_t at = 0; result == 0 && (thread = pfl_tracker_next(&pipeline->tracker, &at));) {
        bool is_target =
            target->kind == PERFLET_TARGET_PROCESS ||
            (target->kind == PERFLET_TARGET_THREAD && is_attached_thread(recorder, thread->tid));
        if (is_target && pfl_pipeline_adopt(pipeline, thread, time) < 0)
            result = pfl_fail_memory(error);
    }
    return result;
}

int perflet_recorder_start(struct perflet_recorder *recorder, struct perflet_error *error)
{
    if (recorder->state != OPEN)
        return pfl_fail(error, EALREADY, "the recorder was started before");

    /*
     * Another task is described once its events run, so that no change slips through between the
     * two. The calling thread changes nothing meanwhile, and starts last to keep this work
     * unsampled.
     */
    bool is_own = recorder->target.kind == PERFLET_TARGET_THIS_THREAD;
    int result = is_own || recorder->target.kind == PERFLET_TARGET_COMMAND
                     ? 0
                     : start_sampling(recorder, error);
    if (result == 0)
        result = attach(recorder, error);
    if (result == 0)
        result = pfl_ring_source_start(&recorder->rings, error);
    if (result == 0 && recorder->command)
        result = perflet_command_start(recorder->command, error);
    if (result == 0)
        result = recorder->saver ? pfl_saver_start(recorder->saver, error)
                                 : pfl_output_publish(&recorder->output, error);
    if (result == 0 && is_own)
        result = start_sampling(recorder, error);
    recorder->state = result == 0 ? RECORDING : OVER;
    return result;
}

int perflet_recorder_fd(const struct perflet_recorder *recorder)
{
    return recorder->rings.stopped_fd;
}

void perflet_recorder_resume(struct perflet_recorder *recorder)
{
    pfl_pipeline_resume(&recorder->pipeline);
}

void perflet_recorder_save(struct perflet_recorder *recorder)
{
    if (recorder->saver)
        pfl_saver_request(recorder->saver);
}

struct perflet_events *perflet_recorder_events(struct perflet_recorder *recorder)
{
    return perflet_sampler_events(recorder->sampler);
}

/* The file is whole before names are looked up, which may take long. */
static int finish_recording(struct perflet_recorder *recorder, struct pfl_totals *totals,
                            struct perflet_profile **profile)
{
    const struct perflet_sampler_totals *sampled = perflet_sampler_totals(recorder->sampler);
    totals->end = (uint64_t)time(NULL);
    totals->cpu_time =
        (struct pfl_cpu_time){sampled->cpu_time, sampled->unsampled_time, sampled->unsampled_cause};
    pfl_profile_sink_profile(recorder->profile)->cpu_time = totals->cpu_time;

    bool has_file = recorder->output.fd >= 0;
    struct pfl_tracker *tracker = &recorder->pipeline.tracker;
    int result = has_file ? pfl_file_sink_finish(&recorder->file, &tracker->kernel,
                                                 recorder->command_line.items)
                          : 0;
    tracker->binaries.paths->is_recording = false;
    if (result == 0)
        result = pfl_profile_sink_finish(recorder->profile, profile);
    if (result == 0 && has_file)
        result = pfl_file_sink_add_trailer(&recorder->file, &recorder->names, &tracker->binaries,
                                           &tracker->command_lines, totals);
    return result;
}

static int finish_saver(struct perflet_recorder *recorder, const struct pfl_notices *notices,
                        struct perflet_profile **profile, struct perflet_error *error)
{
    int result = pfl_saver_stop(recorder->saver, error);
    recorder->pipeline.tracker.binaries.paths->is_recording = false;
    return result ?: pfl_saver_finish(recorder->saver, notices, profile, error);
}

/* Those that the sampler has added while recording go into `late` too. */
static void take_notices(struct perflet_recorder *recorder, struct pfl_notices *late)
{
    const char *line;
    for (size_t i = 0; (line = perflet_sampler_notice(recorder->sampler, i)); i++)
        if (pfl_pool_find(&recorder->notices.lines, line, strlen(line)) < 0)
            pfl_notices_add(late, "%s", line);
    pfl_languages_explain(&recorder->pipeline.languages, late);
    pfl_span_rings_explain(&recorder->pipeline.spans, late);
    for (size_t i = 0; i < recorder->pipeline.derivation_count; i++) {
        const struct pfl_derivation *derivation = &recorder->pipeline.derivations[i];
        if (derivation->kind->explain)
            derivation->kind->explain(derivation, late);
    }
    pfl_notices_add_all(&recorder->notices, late);
}

int perflet_recorder_finish(struct perflet_recorder *recorder, struct perflet_profile **wanted,
                            struct perflet_error *error)
{
    struct perflet_profile *profile = NULL;
    int result = recorder->state == RECORDING
                     ? pfl_ring_source_stop(&recorder->rings, error)
                     : pfl_fail(error, EINVAL, "nothing is being recorded");
    recorder->state = OVER;
    struct pfl_totals totals = {0};
    if (result == 0)
        take_notices(recorder, &totals.notices);
    if (result == 0 && recorder->saver)
        result = finish_saver(recorder, &totals.notices, &profile, error);
    else if (result == 0 && !recorder->live)
        result = pfl_recorder_check_writing(recorder, finish_recording(recorder, &totals, &profile),
                                            error);
    pfl_notices_free(&totals.notices);
    if (!recorder->saver && (result == -ENOSPC || result == -EDQUOT || result == -EFBIG))
        pfl_error_remedy(error, "it holds what was recorded until then");

    if (wanted)
        *wanted = result == 0 ? profile : NULL;
    if (!wanted || result < 0)
        perflet_profile_close(profile);
    return result;
}

/* Fails unless the recorder is live, is still well, and can be read in that way. */
static int check_reading(struct perflet_recorder *recorder, enum pfl_live_way way,
                         struct perflet_error *error)
{
    if (!recorder->live)
        return pfl_fail(error, EINVAL, "only a live recorder has samples, cuts and snapshots");
    if (pfl_ring_source_has_failed(&recorder->rings))
        return pfl_ring_source_stop(&recorder->rings, error);
    pfl_languages_explain(&recorder->pipeline.languages, &recorder->notices);
    pfl_span_rings_explain(&recorder->pipeline.spans, &recorder->notices);
    return pfl_live_choose(recorder->live, way, error);
}

int perflet_recorder_next(struct perflet_recorder *recorder, int timeout_ms,
                          const struct perflet_named_sample **sample, struct perflet_error *error)
{
    uint64_t end = timeout_ms > 0 ? pfl_now() + (uint64_t)timeout_ms * PFL_MILLISECOND : 0;
    for (;;) {
        int result = check_reading(recorder, PFL_LIVE_SAMPLES, error);
        if (result < 0)
            return result;
        result = pfl_live_next(recorder->live, sample, &recorder->notices);
        if (result != -EAGAIN)
            return result < 0 ? pfl_fail_memory(error) : result;

        uint64_t now = pfl_now();
        int left = timeout_ms < 0 ? -1 : (int)((PFL_MAX(end, now) - now) / PFL_MILLISECOND);
        struct pollfd watched[] = {{recorder->live->queue.ready_fd, POLLIN, 0},
                                   {recorder->rings.stopped_fd, POLLIN, 0}};
        if (poll(watched, PFL_COUNT(watched), left) <= 0)
            return pfl_fail(error, EAGAIN, "no sample is ready");
    }
}

int perflet_recorder_cut(struct perflet_recorder *recorder, uint32_t flags,
                         struct perflet_profile **profile, struct perflet_error *error)
{
    *profile = NULL;
    if (flags & ~(uint32_t)(SNAPSHOT_FLAGS | PERFLET_PROFILE_TIMES))
        return pfl_fail(error, EINVAL, "a cut cannot have the profile flags %#x", flags);
    int result = check_reading(recorder, PFL_LIVE_CUTS, error);
    if (result == 0 && pfl_live_cut(recorder->live, flags, profile) < 0)
        result = pfl_fail_memory(error);
    return result;
}

int perflet_recorder_snapshot(struct perflet_recorder *recorder, uint64_t window, uint32_t flags,
                              struct perflet_profile **profile, struct perflet_error *error)
{
    *profile = NULL;
    if (flags & ~(uint32_t)SNAPSHOT_FLAGS)
        return pfl_fail(error, EINVAL, "a snapshot cannot have the profile flags %#x", flags);
    int result = check_reading(recorder, PFL_LIVE_SNAPSHOTS, error);
    if (result == 0 && pfl_live_snapshot(recorder->live, window, flags, profile) < 0)
        result = pfl_fail_memory(error);
    return result;
}

const struct perflet_event *perflet_recorder_event(const struct perflet_recorder *recorder,
                                                   size_t index)
{
    return index < recorder->encoder.events.count ? &recorder->encoder.events.items[index] : NULL;
}

const char *perflet_recorder_notice(const struct perflet_recorder *recorder, size_t index)
{
    return pfl_notices_get(&recorder->notices, index);
}
