/* Whatever two sources have, a delta gives the one back from the other. */
#include "gc/source_diff.h"
#include "storage_support.h"

/* Few letters give many false matches. */
static void add_letters(struct buffer *out, size_t size, size_t letters)
{
    while (size--)
        buffer_add_char(out, (char)('a' + roll(letters)));
}

/* Copies the base with some parts left out, added, or taken from elsewhere. */
static void edit(struct slice base, size_t edit_size, size_t letters, struct buffer *out)
{
    for (size_t at = 0; at < base.size; at += roll(2) * roll(edit_size)) {
        const size_t kept = min(roll(20 * edit_size), base.size - at);
        const size_t elsewhere = roll(base.size);

        buffer_add(out, base.data + at, kept);
        at += kept;
        if (roll(4))
            add_letters(out, roll(edit_size), letters);
        else
            buffer_add(out, base.data + elsewhere, min(roll(edit_size), base.size - elsewhere));
    }
}

struct stored {
    struct slice bytes;
    uint64_t source;
};

static int store_bytes(struct kv *kv, void *context)
{
    struct stored *stored = context;

    return source_add_bytes(kv, &fixture.blobs, &stored->source, stored->bytes);
}

/* Also checks that copies only move forward, from `*copied_to`. */
static void expect_result(struct slice delta, struct slice base, struct slice wanted,
                          uint64_t *copied_to)
{
    struct source_delta_cursor cursor = source_delta_start(delta);
    struct source_delta_step step;
    struct buffer result = {0};

    while (source_delta_seek(&cursor, result.size, &step)) {
        assert_in_range(step.from, *copied_to, base.size - step.size);
        *copied_to = step.from + step.size;
        buffer_add_slice(&result, step.literal);
        buffer_add(&result, base.data + step.from, step.size);
    }
    assert_slice(buffer_slice(&result), wanted);

    const size_t offset = roll(wanted.size);
    assert_true(source_delta_seek(&cursor, offset, &step));
    assert_int_equal(step.literal.size ? step.literal.data[0] : base.data[step.from],
                     wanted.data[offset]);
    buffer_release(&result);
}

/* Returns the share of the edited bytes that the deltas repeat, in percent. */
static uint64_t try_pair(size_t size, size_t edit_size, size_t letters)
{
    struct buffer base = {0};
    struct buffer edited = {0};
    struct buffer delta = {0};
    struct source_diff diff;
    uint64_t copied_to = 0;

    add_letters(&base, size, letters);
    edit(buffer_slice(&base), edit_size, letters, &edited);

    struct stored stored = {buffer_slice(&base)};
    assert_ok(kv_update(fixture.db, store_bytes, &stored));
    assert_ok(source_diff_init(&diff, &fixture.blobs, stored.source));
    for (struct slice rest = buffer_slice(&edited); rest.size;) {
        const struct slice extent = {rest.data, min(1 + roll(200000), rest.size)};

        assert_ok(source_diff_encode(&diff, extent, &delta));
        expect_result(buffer_slice(&delta), stored.bytes, extent, &copied_to);
        rest = slice_after(rest, extent.size);
    }

    const uint64_t share = 100 * diff.literal_size / max(edited.size, 1);
    source_diff_release(&diff);
    buffer_release(&base);
    buffer_release(&edited);
    buffer_release(&delta);
    return share;
}

static void any_pair_gives_its_bytes_back(struct kv *db)
{
    (void)db;
    for (size_t round = 0; round < 300; round++)
        try_pair(1 + roll(round % 2 ? 100 : 60000), 2 + roll(300), 1 + roll(4));
}

static void what_is_kept_is_found_across_windows(struct kv *db)
{
    (void)db;
    assert_in_range(try_pair(2500000, 100, 26), 1, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(any_pair_gives_its_bytes_back),
        DATABASE_TEST(what_is_kept_is_found_across_windows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
