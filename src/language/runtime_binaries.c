#include "language/runtime_binaries.h"

unsigned pfl_runtime_recognise(struct pfl_binary *binary)
{
    for (unsigned i = 1; binary->image && !binary->is_examined && i < PFL_LANGUAGE_NUMBERS; i++) {
        const struct pfl_language *language = pfl_language_table[i].language;
        if (!binary->language && language && language->recognise(binary))
            binary->language = (uint8_t)i;
    }
    binary->is_examined |= binary->image != NULL;
    return binary->language;
}

struct pfl_runtime_binary *pfl_runtime_binaries_get(pfl_runtime_binaries *list,
                                                    struct pfl_binary *binary)
{
    pfl_vector_each (each, list)
        if ((*each)->binary == binary)
            return *each;
    struct pfl_runtime_binary *runtime = malloc(sizeof *runtime);
    if (!runtime || !pfl_vector_push(list, runtime)) {
        free(runtime);
        return NULL;
    }
    *runtime = (struct pfl_runtime_binary){.binary = pfl_binary_hold(binary),
                                           .language = binary->language};
    return runtime;
}

bool pfl_runtime_binary_open(struct pfl_runtime_binary *runtime, struct pfl_notices *notices)
{
    const struct pfl_language *language = pfl_language_table[runtime->language].language;
    if (!runtime->binary->image) /* it was overwritten */
        return false;
    if (!runtime->was_tried && !language->open)
        pfl_notices_add(notices, "perflet does not read %s functions, so its stacks are native; %s",
                        language->name, language->advice);
    if (!runtime->was_tried && language->open)
        runtime->is_open = language->open(runtime->binary, notices, &runtime->shared) == 0;
    runtime->was_tried = true;
    return runtime->is_open;
}

void pfl_runtime_binaries_trim(pfl_runtime_binaries *list, size_t kept)
{
    size_t excess = list->count - (list->count < kept ? list->count : kept);
    size_t count = 0;
    pfl_vector_each (each, list) {
        struct pfl_runtime_binary *runtime = *each;
        if (!excess || runtime->users) {
            list->items[count++] = runtime;
            continue;
        }
        if (runtime->is_open)
            pfl_language_table[runtime->language].language->close(runtime->shared);
        pfl_binary_release(runtime->binary);
        free(runtime);
        excess--;
    }
    list->count = count;
}
