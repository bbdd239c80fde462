#include "language/runtime_binaries.h"

#include "binary/exports.h"

unsigned pfl_runtime_recognise(struct pfl_binary *binary)
{
    for (unsigned i = 1; binary->image && !binary->is_examined && i < PFL_LANGUAGE_NUMBERS; i++) {
        const struct pfl_language *language = pfl_language_table[i].language;
        Elf64_Sym symbol;
        if (!binary->language && language &&
            pfl_image_find_export(binary->image, language->symbol, &symbol))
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

void pfl_runtime_explain(const struct pfl_language *language, const struct perflet_error *error,
                         struct pfl_notices *notices)
{
    pfl_notices_add(notices, "%s functions are not shown, because %s; %s", language->name,
                    error->message, language->advice);
}

static int open_shared(struct pfl_runtime_binary *runtime, const struct pfl_language *language,
                       struct perflet_error *error)
{
    if (!language->open)
        return pfl_fail(error, ENOTSUP, "perflet does not read that runtime");
    void *shared = calloc(1, language->shared_size);
    int result = shared ? language->open(shared, runtime->binary, error) : pfl_fail_memory(error);
    if (result < 0)
        free(shared);
    else
        runtime->shared = shared;
    return result;
}

bool pfl_runtime_binary_open(struct pfl_runtime_binary *runtime, struct pfl_notices *notices)
{
    const struct pfl_language *language = pfl_language_table[runtime->language].language;
    struct perflet_error error;
    if (!runtime->binary->image) /* it was overwritten */
        return false;
    if (!runtime->was_tried && open_shared(runtime, language, &error) < 0)
        pfl_runtime_explain(language, &error, notices);
    runtime->was_tried = true;
    return runtime->shared != NULL;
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
        const struct pfl_language *language = pfl_language_table[runtime->language].language;
        if (runtime->shared && language->close)
            language->close(runtime->shared);
        free(runtime->shared);
        pfl_binary_release(runtime->binary);
        free(runtime);
        excess--;
    }
    list->count = count;
}
