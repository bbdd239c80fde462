#include "query/sort_keys.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/spans.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *title;
    const char *names[2];
} known_keys[PFL_SORT_KEYS] = {
    [PFL_KEY_PID] = {"Process", {"pid", "tgid"}},
    [PFL_KEY_TID] = {"Thread", {"tid", "thread"}},
    [PFL_KEY_COMM] = {"Command", {"comm", "command"}},
    [PFL_KEY_CMDLINE] = {"Command line", {"cmdline"}},
    [PFL_KEY_CPU] = {"CPU", {"cpu"}},
    [PFL_KEY_DSO] = {"Binary", {"dso", "binary"}},
    [PFL_KEY_SYM] = {"Function", {"sym", "symbol"}},
    [PFL_KEY_SRCLINE] = {"Line", {"srcline", "line"}},
    [PFL_KEY_SRCFILE] = {"File", {"srcfile", "file"}},
};

enum pfl_sort_key pfl_sort_key_find(const char *name)
{
    for (enum pfl_sort_key key = 0; key < PFL_SORT_KEYS; key++)
        for (size_t i = 0; i < PFL_COUNT(known_keys->names); i++)
            if (known_keys[key].names[i] && strcasecmp(known_keys[key].names[i], name) == 0)
                return key;
    return PFL_KEY_LABEL;
}

static int add_key(struct pfl_sort_keys *keys, char *word, bool is_for_store,
                   struct perflet_error *error)
{
    enum pfl_sort_key key = pfl_sort_key_find(word);
    if (key == PFL_KEY_LABEL && !is_for_store && strcasecmp(word, PFL_SPAN_KEY) != 0)
        return pfl_fail(
            error, EINVAL,
            "'%s' is no sort key; the keys are pid, tid, comm, cmdline, cpu, span, dso, "
            "sym, srcline and srcfile",
            word);
    if (is_for_store && key < PFL_KEY_LABEL && key != PFL_KEY_COMM)
        return pfl_fail(error, EINVAL, "a store keeps no %s; sort by comm or by a label", word);

    const char *name = known_keys[key].names[0] ?: pfl_text_lower(word);
    for (size_t i = 0; i < keys->count; i++)
        if (strcmp(keys->names[i], name) == 0)
            return 0;
    if (keys->count == PFL_SORT_KEYS)
        return pfl_fail(error, EINVAL, "there can be at most %d sort keys", PFL_SORT_KEYS);
    keys->list[keys->count] = key;
    keys->names[keys->count] = name;
    keys->titles[keys->count++] = known_keys[key].title ?: name;
    keys->has_code |= key >= PFL_KEY_DSO;
    return 0;
}

int pfl_sort_keys_read(struct pfl_sort_keys *keys, const char *text, bool is_for_store,
                       struct pfl_arena *arena, struct perflet_error *error)
{
    static const char separators[] = ", \t\r\n";
    int result = 0;
    *keys = (struct pfl_sort_keys){0};
    for (size_t length = 0; result == 0 && text && *(text += strspn(text, separators));
         text += length) {
        length = strcspn(text, separators);
        char *word = pfl_arena_copy(arena, text, length);
        result = word ? add_key(keys, word, is_for_store, error) : pfl_fail_memory(error);
    }
    return result;
}
