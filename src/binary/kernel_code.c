#include "binary/kernel_code.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FUNCTIONS = 8192, /* so that a long recording stays small and quick */
    TYPE_BPF = 1,
    TYPE_OUT_OF_LINE = 2, /* the trampolines of ftrace and kprobes */
};

int pfl_kernel_code_add(struct pfl_kernel_code *code, const struct perflet_ksymbol *symbol)
{
    bool is_code = symbol->ksym_type == TYPE_BPF || symbol->ksym_type == TYPE_OUT_OF_LINE;
    if (!is_code || code->count == MOST_FUNCTIONS || !*symbol->name)
        return 0;
    for (const struct pfl_kernel_function *known = code->latest; known; known = known->earlier)
        if (known->start == symbol->addr && strcmp(known->name, symbol->name) == 0)
            return 0;

    size_t size = strlen(symbol->name) + 1;
    struct pfl_kernel_function *function = malloc(sizeof *function + size);
    if (!function)
        return -ENOMEM;
    *function = (struct pfl_kernel_function){code->latest, symbol->addr, symbol->len};
    memcpy(function->name, symbol->name, size);
    __atomic_store_n(&code->latest, function, __ATOMIC_RELEASE);
    code->count++;
    return 0;
}

void pfl_kernel_code_free(struct pfl_kernel_code *code)
{
    while (code->latest) {
        struct pfl_kernel_function *earlier = code->latest->earlier;
        free(code->latest);
        code->latest = earlier;
    }
}

const struct pfl_kernel_function *pfl_kernel_code_find(const struct pfl_kernel_code *code,
                                                       uint64_t address, bool *is_alone)
{
    const struct pfl_kernel_function *found = NULL;
    *is_alone = true;
    for (const struct pfl_kernel_function *function =
             __atomic_load_n(&code->latest, __ATOMIC_ACQUIRE);
         function; function = function->earlier) {
        if (address - function->start >= function->size)
            continue;
        *is_alone &= !found || strcmp(found->name, function->name) == 0;
        found = found ? found : function;
    }
    return found;
}
