// Each form of new allocates 8 MiB and keeps 2. With REPLACED, the program has a new of its own.
#include "program.h"

#include <cstdint>
#include <cstdlib>
#include <new>

struct Plain {
    char bytes[1 << 20];
};

struct alignas(4096) Aligned {
    char bytes[1 << 20];
};

#ifdef REPLACED
// The standard library's other forms must come here too, or the offset would break free().
void *operator new(size_t size)
{
    char *block = size < SIZE_MAX / 4 ? static_cast<char *>(malloc(size + 16)) : nullptr;
    return block ? block + 16 : throw std::bad_alloc();
}

void operator delete(void *block) noexcept
{
    if (block)
        free(static_cast<char *>(block) - 16);
}
#endif

#define FORM(name, allocate, release)                     \
    FRAME static void name()                              \
    {                                                     \
        for (int i = 0; i < 8; i++) {                     \
            auto *block = allocate;                       \
            __asm__ volatile("" : "+r"(block)::"memory"); \
            if (i % 4)                                    \
                release block;                            \
        }                                                 \
    }

FORM(by_object, new Plain, delete)
FORM(by_array, new Plain[1], delete[])
FORM(by_nothrow, new (std::nothrow) Plain, delete)
FORM(by_aligned, new Aligned, delete)
FORM(by_aligned_array, new (std::nothrow) Aligned[1], delete[])

FRAME static bool fails_as_it_should(size_t size)
{
    try {
        void *volatile block = operator new(size);
        operator delete(block);
        return false;
    } catch (const std::bad_alloc &) {
        void *volatile block = operator new(size, std::nothrow);
        bool is_refused = !block;
        operator delete(block);
        return is_refused;
    }
}

extern "C" __attribute__((visibility("default"))) int run_forms()
{
    by_object();
    by_array();
    by_nothrow();
    by_aligned();
    by_aligned_array();
    return fails_as_it_should(SIZE_MAX / 2) ? 0 : 3;
}

int main()
{
    return run_forms();
}
