#include "format/flame/families.h"

static bool is_letter(char character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

/*
 * Replaces each number by a star, and returns the length. Digits that follow a letter are part of a
 * word, as in sha256sum or python3, unless they end the name of a thread that is not the main one.
 */
static size_t pattern_of(const struct pfl_stack_key *key, char pattern[PFL_COMM_SIZE])
{
    const char *name = pfl_thread_name(key);
    size_t length = 0;
    for (const char *at = name; *at;) {
        size_t digits = strspn(at, "0123456789");
        bool is_in_word = at > name && is_letter(at[-1]) && (at[digits] || key->pid == key->tid);
        size_t taken = PFL_MAX(digits, 1);
        if (digits && !is_in_word) {
            pattern[length++] = '*';
        } else {
            memcpy(pattern + length, at, taken);
            length += taken;
        }
        at += taken;
    }
    return length;
}

int pfl_families_find(struct pfl_families *families, const struct pfl_view *view)
{
    const struct pfl_stack_key *key = NULL;
    for (size_t stack = 0; stack < view->profile->stacks.count; stack++) {
        if (key == pfl_profile_key(view->profile, stack) || !pfl_view_shows(view, stack))
            continue;
        key = pfl_profile_key(view->profile, stack);
        char pattern[PFL_COMM_SIZE];
        int index = pfl_pool_add(&families->patterns, pattern, pattern_of(key, pattern));
        if (index < 0 ||
            ((size_t)index == families->names.count &&
             !pfl_vector_push(&families->names, pfl_thread_name(key))) ||
            !families->names.items)
            return -ENOMEM;
        if (strcmp(families->names.items[index], pfl_thread_name(key)) != 0)
            families->names.items[index] = families->patterns.entries.items[index].bytes;
    }
    return 0;
}

void pfl_families_free(struct pfl_families *families)
{
    pfl_pool_free(&families->patterns);
    pfl_vector_free(&families->names);
}

const char *pfl_family_name(const struct pfl_families *families, const struct pfl_stack_key *key)
{
    char pattern[PFL_COMM_SIZE];
    int index = pfl_pool_find(&families->patterns, pattern, pattern_of(key, pattern));
    return index < 0 ? pfl_thread_name(key) : families->names.items[index];
}
