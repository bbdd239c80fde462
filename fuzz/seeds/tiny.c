/* Needs no library, so that it makes a file of a few kilobytes for any processor. */
int imported(volatile char *bytes);

static inline int inner(volatile char *bytes, int size)
{
    return size > 3 ? imported(bytes) + bytes[size] : imported(bytes + 1) * 3;
}

int aligned(int size);
int aligned(int size)
{
    _Alignas(64) volatile char bytes[64];
    return inner(bytes, size) + imported(__builtin_alloca((unsigned)size));
}

int mangled(int size) __asm__("_ZN5space4TypeIiE6methodEi");
int mangled(int size)
{
    volatile char bytes[5000];
    return size ? inner(bytes, size) : imported(0);
}

int outer(int size);
int outer(int size)
{
    return size & 1 ? aligned(size) + mangled(size) + size : mangled(size + 1);
}
