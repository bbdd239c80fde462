/* Names of events, on two made-up machines, and lists of registers. Nothing is opened. */
#include "fuzz.h"

#include <perflet/fields.h>

static void parse(const char *names, const char *sysfs)
{
    struct perflet_event_options options = {
        .size = sizeof options, .sysfs = sysfs, .tracefs = "tracing"};
    struct perflet_error error = {0};
    struct perflet_events *events;
    if (perflet_events_parse(names, &options, &events, &error) < 0) {
        require(*error.message && !error.message[perflet_text_plain_length(error.message)]);
        return;
    }
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_events_get(events, i)); i++) {
        require(event->leader <= i);
        touch(event->attr, event->attr->size);
        touch_text(event->name);
        touch_text(event->unit);
        touch_text(event->cpus);
    }
    perflet_events_close(events);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint64_t mask;
    char *names = strndup((const char *)bytes, size);
    require(names);
    parse(names, "plain");
    parse(names, "hybrid");
    perflet_register_mask("x86_64", names, &mask, NULL);
    free(names);
    return 0;
}
