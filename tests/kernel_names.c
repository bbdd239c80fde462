/* The cache of the kernel's functions, against /proc/kallsyms itself. */
#include "recording.h"

#include "names/kernel_cache.h"

static struct pfl_kernel running_kernel(void)
{
    struct pfl_kernel kernel = {.text = pfl_kallsyms_start().address,
                                .identity = pfl_kallsyms_identity()};
    skip_unless(kernel.text, "/proc/kallsyms hides addresses");
    skip_unless(kernel.identity.build_id_size, "the kernel has no build id");
    return kernel;
}

static const char *cache_file(void)
{
    return format("%s/perflet/kernel-functions-1", getenv("XDG_CACHE_HOME"));
}

TEST(the_cache_answers_as_kallsyms_does_and_only_for_its_kernel)
{
    struct pfl_kernel kernel = running_kernel();
    struct pfl_kernel_cache cache = {0};
    struct pfl_buffer text = {0};
    struct pfl_symbols symbols = {0};
    assert_false(pfl_kernel_cache_open(&cache, &kernel));
    assert_int_equal(pfl_kallsyms_load(&kernel, &text, &symbols, &(struct pfl_notices){0}), 0);
    pfl_kernel_cache_write(&kernel, &symbols);
    assert_true(pfl_kernel_cache_open(&cache, &kernel));

    size_t found = 0;
    for (int round = 0; round < 100000; round++) {
        uint64_t address =
            symbols.list.items[random_below(symbols.list.count)].start + random_below(300) - 100;
        const struct pfl_symbol *truth = pfl_symbols_at(&symbols, NULL, address);
        uint64_t within = 0;
        const char *name = pfl_kernel_cache_find(&cache, address - kernel.text, &within);
        bool is_cached = truth && !truth->is_of_module && truth->start >= kernel.text;
        assert_string_equal(name ?: "", is_cached ? truth->name : "");
        assert_true(!is_cached || within == address - truth->start);
        found += is_cached;
    }
    assert_true(found > 10000);
    pfl_kernel_cache_close(&cache);
    pfl_symbols_free(&symbols);
    pfl_buffer_free(&text);

    struct pfl_kernel other = kernel;
    other.identity.build_id[0] ^= 1;
    assert_false(pfl_kernel_cache_open(&cache, &other));
    assert_int_equal(truncate(cache_file(), 100000), 0);
    assert_false(pfl_kernel_cache_open(&cache, &kernel));
}

TEST(a_damaged_cache_is_written_again)
{
    struct pfl_kernel kernel = running_kernel();
    struct pfl_kernel_cache cache = {0};
    skip_unless(may(MAY_SAMPLE_KERNEL), "the kernel may not be sampled");
    for (int run = 0; run < 3; run++) {
        if (run == 1)
            write_file(cache_file(), "damaged", 7);
        record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000");
        expect_text(folded(), ";vfs_read");
        assert_true(pfl_kernel_cache_open(&cache, &kernel));
        pfl_kernel_cache_close(&cache);
    }
}

RUN_TESTS(CASE(the_cache_answers_as_kallsyms_does_and_only_for_its_kernel),
          CASE(a_damaged_cache_is_written_again))
