/* Containers and address spaces, against plain arrays, with random operations. */
#include "test.h"

#include "base/options.h"
#include "base/text.h"
#include "codec/order.h"
#include "runtime/code_map.h"
#include "tracker/tracker.h"
#include "unwind/history.h"

TEST(a_map_behaves_like_an_array)
{
    uint64_t truth[512] = {0};
    struct pfl_map map = {0};
    for (int round = 0; round < 200000; round++) {
        uint64_t key = random_below(COUNT(truth));
        assert_int_equal(pfl_map_get(&map, key << 20), truth[key]);
        truth[key] = random_below(2) ? random_word() : 0;
        if (truth[key])
            assert_true(pfl_map_set(&map, key << 20, truth[key]));
        else
            pfl_map_remove(&map, key << 20);
    }
    pfl_map_free(&map);
}

TEST(order_gives_items_by_time_and_then_by_arrival)
{
    static uint64_t times[20000];
    struct pfl_order order = {0};
    const uint64_t *last = NULL;
    size_t taken = 0;
    for (size_t i = 0; i <= COUNT(times); i++) {
        if (i < COUNT(times)) {
            times[i] = i / 4 + random_below(10);
            assert_true(pfl_order_add(&order, times[i], &times[i]));
        }
        uint64_t limit = i == COUNT(times) ? UINT64_MAX : i / 4;
        for (const uint64_t *time; (time = pfl_order_take(&order, limit)); last = time, taken++)
            assert_true(*time <= limit &&
                        (!last || *last < *time || (*last == *time && last < time)));
    }
    assert_int_equal(taken, COUNT(times));
    pfl_order_free(&order);
}

TEST(a_later_mapping_replaces_what_it_covers)
{
    struct {
        struct pfl_binary *binary;
        uint64_t offset;
    } truth[200] = {0};
    static struct pfl_binary binaries[5];
    struct pfl_space *space = pfl_space_create(NULL);
    for (int round = 0; round < 3000; round++) {
        struct perflet_mmap mapping = {.addr = random_below(170), .len = random_below(30)};
        struct pfl_binary *binary = &binaries[random_below(COUNT(binaries))];
        mapping.pgoff = random_below(1000);
        assert_int_equal(pfl_space_map(space, &mapping, binary), 0);
        for (uint64_t i = 0; i < mapping.len; i++) {
            truth[mapping.addr + i].binary = binary;
            truth[mapping.addr + i].offset = mapping.pgoff + i;
        }
        for (uint64_t address = 0; address < COUNT(truth); address++) {
            const struct pfl_mapping *found = pfl_space_find(space, address);
            assert_ptr_equal(found ? found->binary : NULL, truth[address].binary);
            assert_int_equal(found ? address - found->bias : 0, truth[address].offset);
        }
    }
    pfl_space_release(space);
}

TEST(forked_spaces_change_apart_and_let_go_of_their_binaries)
{
    enum {
        SPACES = 4,
        SIZE = 1500
    };
    static struct pfl_binary binaries[5];
    static struct pfl_binary *truth[SPACES][SIZE];
    struct pfl_space *spaces[SPACES];
    for (size_t i = 0; i < SPACES; i++)
        spaces[i] = pfl_space_create(NULL);

    for (int round = 0; round < 20000; round++) {
        size_t own = random_below(SPACES);
        size_t parent = random_below(SPACES);
        if (round % 500 == 0 && own != parent) {
            pfl_space_release(spaces[own]);
            spaces[own] = pfl_space_create(spaces[parent]);
            memcpy(truth[own], truth[parent], sizeof truth[own]);
        }
        /* Mostly small ones, so that there are many blocks; now and then one over several. */
        struct perflet_mmap mapping = {.addr = random_below(SIZE)};
        mapping.len = 1 + random_below(round % 997 ? 2 : SIZE - mapping.addr);
        mapping.len = PFL_MIN(mapping.len, SIZE - mapping.addr);
        struct pfl_binary *binary = round % 7 ? &binaries[random_below(COUNT(binaries))] : NULL;
        assert_int_equal(pfl_space_map(spaces[own], &mapping, binary), 0);
        for (uint64_t i = 0; i < mapping.len; i++)
            truth[own][mapping.addr + i] = binary;
        for (uint64_t address = 0; round % 50 == 0 && address < SIZE; address++) {
            const struct pfl_mapping *found = pfl_space_find(spaces[parent], address);
            assert_ptr_equal(found ? found->binary : NULL, truth[parent][address]);
        }
    }
    for (size_t i = 0; i < SPACES; i++)
        pfl_space_release(spaces[i]);
    for (size_t i = 0; i < COUNT(binaries); i++)
        assert_int_equal(binaries[i].users, 0);
}

TEST(only_binaries_that_nobody_holds_are_evicted)
{
    struct pfl_binaries binaries = {0};
    struct pfl_binary *held = pfl_binary_hold(pfl_binaries_get(&binaries, "/held", NULL));
    for (uint64_t inode = 1; inode <= 5000; inode++) {
        assert_non_null(pfl_binaries_get(&binaries, "/a", &(struct pfl_identity){.inode = inode}));
        pfl_binaries_evict(&binaries);
    }
    assert_in_range(binaries.list.count, 2, 200);
    assert_ptr_equal(pfl_binaries_get(&binaries, "/held", NULL), held);
    pfl_binaries_free(&binaries);
}

TEST(a_code_map_gives_the_function_that_had_an_address_at_a_time)
{
    enum {
        FUNCTIONS = 400
    };
    struct pfl_code_range added[FUNCTIONS];
    struct pfl_code_map map = {0};
    for (size_t count = 1; count <= FUNCTIONS; count++) {
        struct pfl_code_range *last = &added[count - 1];
        *last = (struct pfl_code_range){random_below(4000), 1 + random_below(40),
                                        1 + random_below(100), .name = format("f%zu", count)};
        assert_int_equal(pfl_code_map_add(&map, last->start, last->size, last->time, last->name),
                         0);
        assert_int_equal(pfl_code_map_index(&map), 0);

        for (int i = 0; i < 20; i++) {
            uint64_t address = random_below(4000);
            struct pfl_validity validity = {1 + random_below(100), 0, UINT64_MAX};
            const struct pfl_code_range *truth = NULL;
            for (const struct pfl_code_range *each = added; each <= last; each++)
                if (address - each->start < each->size && each->time <= validity.time &&
                    (!truth || each->time >= truth->time))
                    truth = each;
            uint64_t offset = address;
            uint64_t within;
            pfl_code_map_locate(&map, &offset, &validity);
            const struct pfl_code_range *found = pfl_code_map_find(&map, offset, &within);
            assert_true(validity.from <= validity.time && validity.time < validity.until);
            if (truth)
                assert_true(found && found->name == truth->name &&
                            within == address - truth->start);
            else /* the only function that ever had an address has it at all times */
                assert_true(!found || !found->overlaps);
        }
    }
    pfl_code_map_free(&map);
}

#define APPLY(...) \
    assert_int_equal(pfl_tracker_apply(&tracker, &(struct perflet_record){__VA_ARGS__}), 0)
#define MAP(pid, address)                           \
    APPLY(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, \
          .mmap = {pid, pid, address, 1, .filename = "/a"})
#define SEES(pid, tid, address) \
    (pfl_space_find(pfl_tracker_thread(&tracker, pid, tid)->space, address) != NULL)

TEST(threads_share_a_space_children_copy_it_and_exec_clears_it)
{
    struct pfl_tracker tracker = {0};
    APPLY(PERF_RECORD_COMM, .comm = {1, 1, "first"});
    MAP(1, 100);
    APPLY(PERF_RECORD_FORK, .task = {.pid = 1, .tid = 2, .ppid = 1, .ptid = 1});
    APPLY(PERF_RECORD_FORK, .task = {.pid = 3, .tid = 3, .ppid = 1, .ptid = 2});
    MAP(1, 200);
    assert_true(SEES(1, 2, 100) && SEES(1, 2, 200) && SEES(3, 3, 100) && !SEES(3, 3, 200));
    assert_string_equal(pfl_tracker_thread(&tracker, 3, 3)->comm, "first");
    APPLY(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .comm = {3, 3, "second"});
    assert_true(!SEES(3, 3, 100) && SEES(1, 1, 100));

    /* The main thread ends; much later its sibling still has the code, and the dead are gone. */
    APPLY(PERF_RECORD_EXIT, .task = {.pid = 1, .tid = 1});
    for (uint32_t pid = 10; pid < 5000; pid++) {
        APPLY(PERF_RECORD_FORK, .task = {.pid = pid, .tid = pid, .ppid = 3, .ptid = 3});
        APPLY(PERF_RECORD_EXIT, .task = {.pid = pid, .tid = pid});
    }
    assert_true(SEES(1, 2, 200));
    assert_int_equal(tracker.threads.count, 2 + PFL_EXITED_KEPT);
    pfl_tracker_free(&tracker);
}

TEST(history_speaks_only_while_it_is_unanimous)
{
    struct pfl_history history = {0};
    struct perflet_callchain first = {2, (uint64_t[]){1, 2}};
    pfl_history_note(&history, 9, first);
    assert_int_equal(pfl_history_agreed(&history, 9).nr, 0);
    pfl_history_note(&history, 9, first);
    assert_int_equal(pfl_history_agreed(&history, 9).ips[1], 2);
    assert_int_equal(pfl_history_agreed(&history, 8).nr, 0);
    pfl_history_note(&history, 9, (struct perflet_callchain){2, (uint64_t[]){1, 3}});
    pfl_history_note(&history, 9, first);
    pfl_history_note(&history, 9, first);
    assert_int_equal(pfl_history_agreed(&history, 9).nr, 0);
    pfl_history_free(&history);
}

TEST(only_printable_utf8_is_plain)
{
    assert_int_equal(perflet_text_plain_length("größe 大小 \xf0\x9f\x94\xa5"), 19);
    static const char *const unsafe[] = {"\n",           "\x7f",         "\x80",
                                         "\xc2\x9b",     "\xc0\xaf",     "\xe2\x80",
                                         "\xe2\x80\xa8", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT(unsafe); i++)
        assert_int_equal(perflet_text_plain_length(format("ok%s", unsafe[i])), 2);
}

TEST(options_of_other_sizes_are_taken_unless_they_ask_for_more)
{
    size_t ours[3];
    expect_ok(pfl_options_copy(ours, sizeof ours, (size_t[]){2 * sizeof(size_t), 5, 6}, &error));
    assert_true(ours[1] == 5 && ours[2] == 0);
    expect_ok(pfl_options_copy(ours, sizeof ours, (size_t[]){4 * sizeof(size_t), 5, 6, 0}, &error));
    assert_int_equal(ours[2], 6);
    assert_int_equal(
        pfl_options_copy(ours, sizeof ours, (size_t[]){4 * sizeof(size_t), 5, 6, 7}, NULL), -E2BIG);
    assert_int_equal(pfl_options_copy(ours, sizeof ours, (size_t[]){0, 5}, NULL), -EINVAL);
}

TEST(sorting_by_key_is_right_and_keeps_equal_items_in_order)
{
    static struct {
        uint64_t key, place;
    } items[3000];
    for (int round = 0; round < 300; round++) {
        size_t count = (size_t)random_below(round % 2 ? 100 : COUNT(items));
        uint64_t mask = random_word() & random_word() >> random_below(64);
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++) {
            items[i].key = random_word() & mask << random_below(2) * 20;
            items[i].place = i;
            sum += pfl_hash(items[i].key + i);
        }
        pfl_sort_by_key(items, count, sizeof *items);
        for (size_t i = 0; i < count; i++) {
            assert_true(!i || items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].place < items[i].place));
            sum -= pfl_hash(items[i].key + items[i].place);
        }
        assert_int_equal(sum, 0);
    }
}

RUN_TESTS(CASE(forked_spaces_change_apart_and_let_go_of_their_binaries),
          CASE(only_binaries_that_nobody_holds_are_evicted),
          CASE(a_code_map_gives_the_function_that_had_an_address_at_a_time),
          CASE(sorting_by_key_is_right_and_keeps_equal_items_in_order),
          CASE(a_map_behaves_like_an_array), CASE(order_gives_items_by_time_and_then_by_arrival),
          CASE(a_later_mapping_replaces_what_it_covers),
          CASE(threads_share_a_space_children_copy_it_and_exec_clears_it),
          CASE(history_speaks_only_while_it_is_unanimous), CASE(only_printable_utf8_is_plain),
          CASE(options_of_other_sizes_are_taken_unless_they_ask_for_more))
