#include "query/sort_keys.h"

#include "base/error.h"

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

static enum pfl_sort_key find_key(const char *word, size_t length)
{
    for (enum pfl_sort_key key = 0; key < PFL_SORT_KEYS; key++) {
        for (size_t i = 0; i < PFL_COUNT(known_keys->names); i++) {
            const char *name = known_keys[key].names[i];
            if (name && strlen(name) == length && strncasecmp(name, word, length) == 0)
                return key;
        }
    }
    return PFL_SORT_KEYS;
}

int pfl_sort_keys_read(struct pfl_sort_keys *keys, const char *text, struct perflet_error *error)
{
    static const char separators[] = ", \t\r\n";
    unsigned seen = 0;
    *keys = (struct pfl_sort_keys){0};
    for (size_t length = 0; text && *(text += strspn(text, separators)); text += length) {
        length = strcspn(text, separators);
        enum pfl_sort_key key = find_key(text, length);
        if (key == PFL_SORT_KEYS)
            return pfl_fail(
                error, EINVAL,
                "'%.*s' is no sort key; the keys are pid, tid, comm, cmdline, cpu, dso, "
                "sym, srcline and srcfile",
                (int)length, text);
        if (!(seen & 1U << key))
            keys->list[keys->count++] = key;
        seen |= 1U << key;
        keys->has_code |= key >= PFL_KEY_DSO;
    }
    return 0;
}

const char *pfl_sort_key_name(enum pfl_sort_key key)
{
    return known_keys[key].names[0];
}

const char *pfl_sort_key_title(enum pfl_sort_key key)
{
    return known_keys[key].title;
}
