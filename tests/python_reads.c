/* What the reader of Python makes of reads that come late, are torn, or find other code. */
#include "python_process.h"
#include "test.h"

enum {
    SITE = 0x500,
    RETURN = BYTECODE_SIZE - 2,
};

static struct python_process *fake;
static uint64_t root, left, right, helper;

static uint64_t frame_of(const char *function, uint32_t line)
{
    return pfl_frame_table_add(
        &fake->table,
        &(struct perflet_frame){function, .file = "a.py", .line = line, .declaration = "a.py:10"});
}

static const struct pfl_chain *sample(size_t depth, uint64_t code)
{
    return sample_python(fake, SITE, frame_at(fake, depth), code + fake->layout->code.size + 12);
}

/* The reader has learned its registers from samples in left(), which root() has called. */
static void begin(unsigned minor)
{
    if (fake)
        destroy_python(fake);
    fake = create_python(pfl_python_layout_find(minor, false));
    expect(fake, "no memory");
    root = put_code(fake, "root");
    left = put_code(fake, "left");
    right = put_code(fake, "right");
    helper = put_code(fake, "helper");
    put_frame(fake, 0, root, 4);
    put_frame(fake, 1, left, 4);
    for (int i = 0; i < 20; i++)
        sample(1, left);
}

/* Only the leaf is exact. With NULL for its caller, the stack is cut there. */
static void expect_stack(const struct pfl_chain *chain, const char *leaf, const char *caller)
{
    assert_int_equal(chain->entries[2], frame_of(leaf, 11));
    assert_int_equal(chain->status.truncation, caller ? 0 : PERFLET_TRUNCATION_RUNTIME);
    assert_int_equal(chain->count, caller ? 6 : 3);
    if (caller) {
        assert_int_equal(chain->entries[3], frame_of(caller, 10));
        assert_int_equal(chain->entries[4], frame_of("root", 10));
        assert_int_equal(chain->status.inference, PFL_INFERENCE_LATER_READ);
        assert_int_equal(chain->status.exact_count, 3);
    }
}

TEST(callers_are_those_of_the_latest_read_that_had_the_function)
{
    for (unsigned minor = 11; minor <= 15; minor++) {
        begin(minor);
        put_frame(fake, 2, helper, 4);
        expect_stack(sample(2, helper), "helper", "left");
        put_frame(fake, 1, right, 4);
        expect_stack(sample(2, helper), "helper", "left");
        put_frame(fake, 2, helper, 4);
        expect_stack(sample(2, helper), "helper", "right");
    }
}

TEST(a_function_that_no_read_has_met_is_named_and_cut)
{
    begin(13);
    expect_stack(sample(2, helper), "helper", NULL);
}

TEST(a_frame_that_has_returned_is_not_given_to_the_next_caller)
{
    begin(13);
    put_frame(fake, 1, right, 4);
    put_frame(fake, 2, helper, RETURN);
    expect_stack(sample(2, helper), "helper", NULL);
}

TEST(a_frame_that_does_not_fit_its_caller_is_not_believed)
{
    begin(13);
    put_frame(fake, 2, helper, 4);
    put_number(fake, frame_at(fake, 2) + fake->layout->frame.previous, frame_at(fake, 0), 8);
    expect_stack(sample(2, helper), "helper", NULL);
}

TEST(a_cycle_of_frames_ends_the_read)
{
    begin(13);
    put_frame(fake, 2, helper, 4);
    put_number(fake, frame_at(fake, 0) + fake->layout->frame.previous, frame_at(fake, 2), 8);
    expect_stack(sample(2, helper), "helper", NULL);
}

TEST(code_in_the_place_of_other_code_is_renamed_and_at_first_inferred)
{
    begin(13);
    put_number(fake, left + fake->layout->code.name, put_string(fake, "other"), 8);
    fake->python.codes.now += 3 * PFL_MILLISECOND;
    const struct pfl_chain *chain = sample(1, left);
    assert_int_equal(chain->entries[2], frame_of("other", 11));
    assert_int_equal(chain->status.exact_count, 2);
    fake->python.codes.now += PFL_SECOND;
    assert_int_equal(sample(1, left)->status.exact_count, 3);
}

TEST(freed_code_is_not_named_after_the_strings_that_took_its_names)
{
    begin(13);
    put_number(fake, helper, right, 8);
    const struct pfl_chain *chain = sample(2, helper);
    assert_int_equal(chain->count, 2);
    assert_int_equal(chain->status.truncation, PERFLET_TRUNCATION_RUNTIME);
}

RUN_TESTS(CASE(freed_code_is_not_named_after_the_strings_that_took_its_names),
          CASE(callers_are_those_of_the_latest_read_that_had_the_function),
          CASE(a_function_that_no_read_has_met_is_named_and_cut),
          CASE(a_frame_that_has_returned_is_not_given_to_the_next_caller),
          CASE(a_frame_that_does_not_fit_its_caller_is_not_believed),
          CASE(a_cycle_of_frames_ends_the_read),
          CASE(code_in_the_place_of_other_code_is_renamed_and_at_first_inferred))
