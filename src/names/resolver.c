#include "names/resolver.h"

#include "base/text.h"
#include "language/frame_table.h"
#include "names/folded.h"
#include "names/kernel.h"
#include "runtime/generated_code.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* In the order in which they are asked. NULL for a runtime that has none. */
static const struct pfl_provider *provider_at(size_t index)
{
    static const struct pfl_provider *const general[PFL_PROVIDER_COUNT - PFL_RUNTIME_COUNT] = {
        &pfl_frame_table_provider, &pfl_generated_provider, &pfl_kernel_provider,
        &pfl_elf_provider};
    return index < PFL_RUNTIME_COUNT ? pfl_runtimes[index]->provider
                                     : general[index - PFL_RUNTIME_COUNT];
}

struct pfl_resolver *pfl_resolver_create(struct pfl_binary *binary)
{
    struct pfl_resolver *resolver = calloc(1, sizeof *resolver);
    uint32_t flags = (binary->kind == PFL_BINARY_KERNEL ? PERFLET_FRAME_KERNEL : 0) |
                     (binary->generated ? PERFLET_FRAME_JIT : 0) |
                     (binary->frame_table ? PERFLET_FRAME_LANGUAGE : 0);
    struct pfl_name_table *table = resolver ? pfl_name_table_create(binary->path, flags) : NULL;
    if (!table) {
        free(resolver);
        return NULL;
    }
    resolver->table = table;
    resolver->subject = (struct pfl_subject){.binary = pfl_binary_hold(binary),
                                             .strings = &table->strings,
                                             .notices = &resolver->notices};
    return resolver;
}

void pfl_resolver_destroy(struct pfl_resolver *resolver)
{
    if (!resolver)
        return;
    pfl_resolver_close(resolver);
    pfl_binary_release(resolver->subject.binary);
    pfl_name_table_release(resolver->table);
    pfl_notices_free(&resolver->notices);
    pfl_map_free(&resolver->outdated);
    free(resolver);
}

int pfl_resolver_take_image(struct pfl_resolver *resolver)
{
    struct pfl_subject *subject = &resolver->subject;
    if (subject->image)
        return 0;
    subject->image = pfl_binary_share_image(subject->binary, &resolver->failure);
    return subject->image ? pfl_frames_open(&subject->frames, subject->image) : 0;
}

int pfl_resolver_open(struct pfl_resolver *resolver)
{
    if (resolver->is_open)
        return 0;
    resolver->is_open = resolver->has_lacked_names = true;

    /* That a binary is missing is told once for all of them. */
    int failure = resolver->failure;
    if (failure && failure != ENOENT)
        pfl_notices_add(&resolver->notices, "%s has no names: %s", resolver->table->path,
                        failure == ESTALE   ? "it has changed since it ran"
                        : failure == ENODEV ? "it is no regular file"
                                            : strerror(failure));
    int result = 0;
    for (size_t i = 0; result == 0 && i < PFL_PROVIDER_COUNT; i++)
        if (provider_at(i) && provider_at(i)->open)
            result = provider_at(i)->open(&resolver->subject, &resolver->states[i]);
    return result;
}

void pfl_resolver_close(struct pfl_resolver *resolver)
{
    struct pfl_subject *subject = &resolver->subject;
    for (size_t i = 0; i < PFL_PROVIDER_COUNT; i++) {
        if (resolver->states[i] && provider_at(i)->close)
            provider_at(i)->close(resolver->states[i]);
        resolver->states[i] = NULL;
    }
    pfl_frames_free(&subject->frames);
    if (subject->image && resolver->is_open)
        pfl_image_release_pages(subject->image);
    pfl_image_close(subject->image);
    subject->image = NULL;
    pfl_vector_free(&resolver->frames);
    resolver->is_open = resolver->has_changed = false;
}

bool pfl_resolver_is_outdated(const struct pfl_resolver *resolver)
{
    int failure;
    struct pfl_image *image =
        resolver->failure ? pfl_binary_share_image(resolver->subject.binary, &failure) : NULL;
    bool has_turned_up = image;
    pfl_image_close(image);
    return has_turned_up || resolver->has_changed;
}

struct stored_names {
    bool has_names, has_lines; /* for any of its offsets */
};

static struct stored_names describe(const struct pfl_name_table *table)
{
    struct stored_names stored = {0};
    size_t position = 0;
    for (const struct perflet_frame *frame;
         !(stored.has_names && stored.has_lines) &&
         (frame = pfl_map_next_pointer(&table->by_offset, &position));) {
        stored.has_names |= pfl_frame_is_named(frame);
        stored.has_lines |= frame->file != NULL;
    }
    return stored;
}

bool pfl_resolver_may_improve(const struct pfl_resolver *resolver)
{
    return !describe(resolver->table).has_lines;
}

void pfl_resolver_check_stored(struct pfl_resolver *resolver)
{
    struct stored_names stored = describe(resolver->table);
    resolver->stored = PFL_STORED_COMPLETE;
    for (size_t i = 0; !stored.has_lines && i < PFL_PROVIDER_COUNT; i++)
        if (provider_at(i) && provider_at(i)->knows_more &&
            provider_at(i)->knows_more(&resolver->subject, stored.has_names))
            resolver->stored = PFL_STORED_OUTDATED;

    const struct pfl_map *names = &resolver->table->by_offset;
    for (size_t i = 0; resolver->stored == PFL_STORED_OUTDATED && i < names->capacity; i++)
        if (names->slots[i].value)
            pfl_map_set(&resolver->outdated, names->slots[i].key, 1);
}

const struct perflet_frame *pfl_resolver_known(const struct pfl_resolver *resolver, uint64_t offset)
{
    const struct perflet_frame *frame = pfl_name_table_find(resolver->table, offset);
    if (!frame || pfl_map_get(&resolver->outdated, offset))
        return NULL;

    /* A running process may name its code after it was sampled. */
    bool may_come = resolver->subject.binary->generated && resolver->stored == PFL_NOTHING_STORED;
    return may_come && !pfl_frame_is_named(frame) ? NULL : frame;
}

static bool check_files(struct pfl_resolver *resolver)
{
    bool is_intact = !resolver->has_changed && pfl_image_is_intact(resolver->subject.image);
    for (size_t i = 0; is_intact && i < PFL_PROVIDER_COUNT; i++)
        if (resolver->states[i] && provider_at(i)->is_intact)
            is_intact = provider_at(i)->is_intact(resolver->states[i]);
    if (!is_intact && !resolver->has_changed)
        pfl_notices_add(&resolver->notices,
                        "%s lacks names: it or its debug file changed while it was being read",
                        resolver->table->path);
    resolver->has_changed = !is_intact;
    return is_intact;
}

static int ask_provider(struct pfl_resolver *resolver, size_t index, uint64_t offset)
{
    const struct pfl_provider *provider = provider_at(index);
    struct perflet_frame callee = {0};
    int result = provider->find(resolver->states[index], offset, &resolver->frames);
    if (result == 0 && provider->find_callee)
        result = provider->find_callee(resolver->states[index], offset, &callee);
    if (result <= 0)
        return result;
    return pfl_name_table_add(resolver->table, offset | PFL_CALLEE_KEY, &callee, 1) ? 0 : -ENOMEM;
}

static int ask_providers(struct pfl_resolver *resolver, uint64_t offset)
{
    pfl_frame_list *frames = &resolver->frames;
    int result = pfl_resolver_open(resolver);
    frames->count = 0;
    if (result < 0 || !check_files(resolver))
        return result;
    for (size_t i = 0; result == 0 && !frames->count && i < PFL_PROVIDER_COUNT; i++)
        if (resolver->states[i])
            result = ask_provider(resolver, i, offset);
    if (!check_files(resolver))
        frames->count = 0;
    return result;
}

/* Where the unwind table shows the function, its start stands for all of it, so samples add up. */
static const char *name_by_offset(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct pfl_subject *subject = &resolver->subject;
    uint64_t address;
    struct pfl_fde fde;
    if (subject->image && !resolver->has_changed &&
        pfl_image_address(subject->image, offset, &address) &&
        pfl_frames_find(&subject->frames, address, &fde))
        offset -= address - fde.start;
    char name[PATH_MAX + 24];
    snprintf(name, sizeof name, "%s+0x%" PRIx64, pfl_text_base_name(resolver->table->path), offset);
    return pfl_pool_string(subject->strings, name);
}

const struct perflet_frame *pfl_resolver_look_up(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct perflet_frame *earlier = pfl_resolver_known(resolver, offset);
    if (earlier)
        return earlier;
    earlier = pfl_name_table_find(resolver->table, offset);
    if (earlier)
        pfl_map_remove(&resolver->outdated, offset);

    pfl_frame_list *frames = &resolver->frames;
    if (ask_providers(resolver, offset) < 0 ||
        (!frames->count && !pfl_vector_push(frames, (struct perflet_frame){0})))
        return NULL;
    struct perflet_frame *outermost = &frames->items[frames->count - 1];
    if (!outermost->function && earlier)
        return earlier;
    if (!outermost->function) {
        outermost->function = name_by_offset(resolver, offset);
        outermost->flags = PERFLET_FRAME_UNNAMED;
    }
    return outermost->function
               ? pfl_name_table_add(resolver->table, offset, frames->items, frames->count)
               : NULL;
}
