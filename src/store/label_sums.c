#include "store/label_sums.h"

#include "base/label_set.h"

#include <errno.h>

int pfl_label_sums_add(struct pfl_label_sums *sums, const char *set, uint64_t cpu_time)
{
    pfl_label_set_each (key, set) {
        int number =
            pfl_pool_add(&sums->labels, key, strlen(key) + 1 + strlen(pfl_label_value(key)));
        if (number < 0)
            return number;
        const char *kept = sums->labels.entries.items[number].bytes;
        struct perflet_store_label label = {kept, pfl_label_value(kept), 0};
        if ((size_t)number == sums->list.count && !pfl_vector_push(&sums->list, label))
            return -ENOMEM;
        sums->list.items[number].cpu_time += cpu_time;
    }
    return 0;
}

static int compare_labels(const void *left, const void *right)
{
    const struct perflet_store_label *a = left;
    const struct perflet_store_label *b = right;
    return strcmp(a->key, b->key) ?: PFL_COMPARE(b->cpu_time, a->cpu_time) ?: strcmp(a->value, b->value);
}

void pfl_label_sums_sort(struct pfl_label_sums *sums)
{
    pfl_vector_sort(&sums->list, compare_labels);
}

void pfl_label_sums_free(struct pfl_label_sums *sums)
{
    pfl_pool_free(&sums->labels);
    pfl_vector_free(&sums->list);
}
