/* Merging sorted runs, also when there are too many for the memory that is allowed. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "load/dedupe/run_ranges.h"

enum {
    KEYS = 3000,
    RUNS = 23,
};

/* Run r has every key that r + 1 divides. The keys share more bytes than a prefix has. */
static bool has_key(size_t run, size_t key)
{
    return key % (run + 1) == 0;
}

static uint64_t line_of(size_t run, size_t key)
{
    return (run * 7 + key) % RUNS * KEYS + key;
}

static void add_run(struct runs *runs, size_t run)
{
    struct sort_row *row = calloc(1, sort_row_room((size_t)3 * FRAME_SIZE));

    assert_non_null(row);
    for (size_t key = 0; key < KEYS; key++) {
        *row = (struct sort_row){.line = line_of(run, key),
                                 .text_size = key % 1000 ? 200 : 2 * FRAME_SIZE};
        row->key_size = (uint16_t)snprintf(row->bytes, 32, "%02zu-shared-%04zu", key / 100, key);
        memset(row->bytes + row->key_size, (int)key, row->text_size);
        if (has_key(run, key))
            assert_int_equal(
                runs_add(runs,
                         (struct sort_list){&(struct sort_item){.duplicates = 1, .row = row}, 1}),
                0);
    }
    assert_int_equal(runs_end_run(runs), 0);
    free(row);
}

static void expect_winner(struct sort_item winner, size_t key)
{
    uint64_t rows = 0;
    uint64_t last_line = 0;

    for (size_t run = 0; run < RUNS; run++) {
        rows += has_key(run, key) ? 2 : 0;
        last_line = max(last_line, has_key(run, key) ? line_of(run, key) : 0);
    }
    assert_int_equal(winner.row->line, last_line);
    assert_int_equal(sort_row_text(winner.row).data[winner.row->text_size - 1], (char)key);
    assert_int_equal(winner.duplicates, rows - 1);
}

static void merge_with_room_for(size_t most, uint64_t plain_limit)
{
    int directory = open(".", O_RDONLY | O_DIRECTORY);
    struct run_ranges ranges = {0};
    struct run_range range = {0};
    struct buffer from = {0};
    struct buffer to = {0};
    struct runs runs[2];
    size_t key = 0;

    runs_init(&runs[0], directory);
    runs_init(&runs[1], directory);
    runs[0].plain_limit = runs[1].plain_limit = plain_limit;
    for (size_t run = 0; run < RUNS; run++)
        add_run(&runs[run % 2], run);
    assert_int_equal(runs_absorb(&runs[0], &runs[1]), 0);
    assert_int_equal(run_ranges_start(&ranges, &runs[0], 50000, most * MEMORY_FOR_A_RUN), 0);
    assert_in_range(ranges.count, 1, most);
    do {
        struct sort_list rows;

        buffer_set(&from, buffer_slice(&to));
        assert_int_equal(run_ranges_next(&ranges, &to, &range), 0);
        assert_in_range(range.bytes, 1, 2 * most * MEMORY_FOR_A_RUN);
        assert_int_equal(run_range_load(&range, buffer_slice(&from), buffer_slice(&to), &rows), 0);
        while (rows.count)
            expect_winner(sort_list_take_winner(&rows), key++);
    } while (to.size);
    assert_int_equal(key, KEYS);

    buffer_release(&from);
    buffer_release(&to);
    run_range_release(&range);
    run_ranges_release(&ranges);
    runs_release(&runs[0]);
    close(directory);
}

static void each_key_has_one_winner_however_few_runs_fit(void **state)
{
    (void)state;
    for (size_t most = 4; most <= RUNS + 1; most++)
        merge_with_room_for(most, UINT64_MAX);
}

static void compression_may_start_anywhere(void **state)
{
    (void)state;
    for (uint64_t plain_limit = 0; plain_limit < 2000000; plain_limit += 333333) {
        merge_with_room_for(4, plain_limit);
        merge_with_room_for(RUNS, plain_limit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_has_one_winner_however_few_runs_fit),
        cmocka_unit_test(compression_may_start_anywhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
