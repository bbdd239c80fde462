/* Such a thread begins in Thread._bootstrap(self), and its name is self._name. */
#include "language/cpython/thread_name.h"

enum {
    WORD = sizeof(uint64_t),
    LAST_UNNAMED_VERSION = 13,
    MOST_ATTRIBUTES = 64,
    KEYS_HEADER = 40,
};

/* An object's attributes. Without `values`, each is in the entry of its key. */
struct attributes {
    uint64_t keys, values;
};

/* Where a PyDictKeysObject has its entries. */
struct entries {
    uint64_t first, count, size, key;
};

static struct attributes attributes_of(const struct pfl_python_heap *heap, uint64_t object)
{
    const struct pfl_python_layout *layout = heap->layout;
    uint64_t type = pfl_language_read_word(heap->process, object + layout->object.type);
    uint64_t of_type = pfl_language_read_word(heap->process, type + layout->object.attributes);
    uint64_t header = layout->object.length;
    uint64_t values_header = layout->minor == 13 ? WORD : 0;
    uint64_t words_before = layout->is_free_threaded ? 1 : 3;
    uint64_t dictionary = pfl_language_read_word(
        heap->process, layout->minor <= 10 ? object + of_type : object - words_before * WORD);

    /* From 3.11 on, there is no dictionary until one is asked for. */
    if (layout->minor == 11 && !dictionary)
        return (struct attributes){
            of_type, pfl_language_read_word(heap->process, object - UINT64_C(4) * WORD)};
    if (layout->minor == 12 && dictionary % 2)
        return (struct attributes){of_type, dictionary + 1};
    if (layout->minor == 13 && !dictionary)
        return (struct attributes){of_type, object + header + values_header};

    uint64_t keys = dictionary + header + UINT64_C(2) * WORD; /* after its length and version */
    uint64_t values = pfl_language_read_word(heap->process, keys + WORD);
    return (struct attributes){pfl_language_read_word(heap->process, keys),
                               values ? values + values_header : 0};
}

/* The entries follow a header and a hash table. From 3.11 on, strings need no hash there. */
static struct entries entries_of(const struct pfl_python_heap *heap, uint64_t keys)
{
    uint8_t header[KEYS_HEADER];
    if (!pfl_language_read(heap->process, keys, sizeof header, header))
        return (struct entries){0};
    if (heap->layout->minor <= 10) {
        uint64_t slots = pfl_python_u64(header, 8);
        return (struct entries){keys + 40 + (slots > UINT8_MAX ? 2 * slots : slots),
                                pfl_python_u64(header, 32), 24, 8};
    }
    bool has_hashes = header[10] == 0;
    return (struct entries){keys + 32 + (UINT64_C(1) << header[9] % 32), pfl_python_u64(header, 24),
                            has_hashes ? 24 : 16, has_hashes ? 8 : 0};
}

bool pfl_python_read_thread_name(const struct pfl_python_heap *heap,
                                 const struct pfl_python_frame *root,
                                 char name[static PFL_PYTHON_LONGEST_TEXT])
{
    const struct pfl_python_layout *layout = heap->layout;
    const char *function = layout->minor <= 10 ? "_bootstrap" : "Thread._bootstrap";
    if (layout->minor > LAST_UNNAMED_VERSION || strcmp(root->position.code->name, function) != 0)
        return false;
    struct attributes attributes = attributes_of(
        heap, pfl_language_read_word(heap->process, root->address + layout->frame.locals));
    struct entries entries = entries_of(heap, attributes.keys);
    for (uint64_t i = 0; i < PFL_MIN(entries.count, MOST_ATTRIBUTES); i++) {
        uint64_t key = entries.first + i * entries.size + entries.key;
        uint64_t value = attributes.values ? attributes.values + i * WORD : key + WORD;
        if (pfl_python_read_text(heap, pfl_language_read_word(heap->process, key), NULL, name) &&
            strcmp(name, "_name") == 0)
            return pfl_python_read_text(heap, pfl_language_read_word(heap->process, value), NULL,
                                        name) &&
                   *name;
    }
    return false;
}
