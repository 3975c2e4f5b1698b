/* Blocks, their deltas, the block index and the manifest. */
#include "storage_support.h"

#include "storage/block/delta.h"
#include "storage/block/manifest.h"

enum {
    ENTRIES = 1500,
    BLOCKS = 1000,
    DEFAULT_BATCH = 300,
};

/* A mix of tombstones, keys that start their row or not, sequences and hidden values. */
static struct entry entry_of(unsigned i, char room[static 64])
{
    struct entry entry = {.key = {room, 6},
                          .sequence = slice_of(i % 3 ? "" : "seq"),
                          .batch = i % 4 ? DEFAULT_BATCH : i + 1,
                          .row.changed_in = i};

    snprintf(room, 64, "k%05u,some text that repeats,%u", i, i);
    if (i % 5) {
        entry.row.fields = i % 2 ? 3 : 2;
        entry.row.text = slice_of(i % 2 ? room : room + 7);
        entry.row.hidden = slice_of(i % 7 ? "" : "hidden");
    }
    return entry;
}

static void expect_entry(const struct entry *entry, unsigned i)
{
    char room[64];
    struct entry expected = entry_of(i, room);

    assert_slice(entry->key, expected.key);
    assert_slice(entry->sequence, expected.sequence);
    assert_int_equal(entry->batch, expected.batch);
    assert_int_equal(entry->row.changed_in, expected.row.changed_in);
    assert_int_equal(entry->row.fields, expected.row.fields);
    assert_slice(entry->row.text, expected.row.text);
    assert_slice(entry->row.hidden, expected.row.hidden);
}

/* Stores all the entries, and loads the index of their blocks from the manifest. */
static struct block_index *store_entries(struct kv *kv, uint64_t default_batch)
{
    struct block_builder builder = {kv, default_batch};
    struct buffer write_batch = {0};
    struct block_index *index;
    uint64_t id = 1;
    char room[64];

    for (unsigned i = 0; i < ENTRIES; i++) {
        struct entry entry = entry_of(i, room);

        assert_ok(block_builder_add(&builder, &entry));
    }
    for (; builder.count; id++) {
        struct block_ref ref = {.id = id, .first_key = {room, 6}};

        slice_put(room, block_builder_first_key(&builder));
        ref.stats = block_builder_cut(&builder, BLOCK_SIZE, TABLE, id, &write_batch);
        manifest_add(kv, &write_batch, TABLE, &ref);
    }
    assert_ok(write_batch_commit(kv, &write_batch));
    assert_ok(manifest_load(kv, TABLE, id, &index));
    block_builder_release(&builder);
    buffer_release(&write_batch);
    return index;
}

static void round_trip(struct kv *kv, uint64_t default_batch)
{
    struct block_index *index = store_entries(kv, default_batch);
    struct block block = {0};
    struct buffer padded = {0};
    unsigned count = 0;

    assert_true(block_index_count(index) > 2);
    for (size_t position = 0; position < block_index_count(index); position++) {
        assert_ok(block_load(&block, kv, TABLE, block_index_at(index, position)));
        assert_int_equal(block.default_batch, default_batch);
        assert_true(block.bytes.size + BLOCK_RECORD_OVERHEAD <= (size_t)4 * KV_PAGE);
        for (struct entry entry; block_next(&block, &entry); count++) {
            expect_entry(&entry, count);
            if (row_is_live(&entry.row))
                row_add_line(&padded, &entry.row, 5);
        }
    }
    assert_int_equal(count, ENTRIES);
    assert_int_equal(csv_stats_size(block_index_stats(index), 5), padded.size);
    buffer_release(&padded);
    block_release(&block);
    block_index_release(index);
}

static void entries_read_back_in_format_1(struct kv *db)
{
    round_trip(db, 0);
}

static void entries_read_back_in_format_2(struct kv *db)
{
    round_trip(db, DEFAULT_BATCH);
}

static void a_finder_finds_keys_in_any_order(struct kv *db)
{
    struct block_index *index = store_entries(db, DEFAULT_BATCH);
    struct finder finder = {0};
    struct entry entry;
    char room[64];

    for (unsigned step = 0; step < 200; step++) {
        unsigned i = step * 101 % ENTRIES;

        assert_ok(finder_find(&finder, db, TABLE, index, entry_of(i, room).key, &entry));
        expect_entry(&entry, i);
    }
    assert_ok(finder_find(&finder, db, TABLE, index, slice_of("k00007x"), &entry));
    assert_text(entry.key, "k00007x");
    assert_int_equal(entry.batch, 0);
    finder_release(&finder);
    block_index_release(index);
}

static void a_block_stored_as_a_delta_is_built_from_its_base(struct kv *kv)
{
    /* Format 1: key "k", no sequence, batch 2, changed in 1, two fields, five bytes. */
    const struct slice base = {"\x07\x01k\x00\x02\x01\x04\x05k,old\n", 14};
    const struct block_ref ref = {.id = 2, .base = 1};
    struct block block = {0};
    struct entry entry = {0};
    struct kv_key kv_key;

    kv_set_format(kv, (struct kv_format){1});
    assert_ok(kv_put(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, TABLE, 1), base));
    kv_key_in(&kv_key, KEYSPACE_BLOCK, TABLE, 2);
    assert_ok(kv_put(kv, &kv_key, (struct slice){"\x14\x00\x09new\n", 7}));
    assert_ok(block_load(&block, kv, TABLE, &ref));
    assert_true(block_next(&block, &entry));
    assert_text(entry.key, "k");
    assert_text(entry.row.text, "k,new");
    assert_int_equal(entry.batch, 2);
    assert_false(block_next(&block, &entry));

    assert_ok(kv_put(kv, &kv_key, slice_of("\x1c\x01")));
    assert_int_equal(block_load(&block, kv, TABLE, &ref), EUCLEAN);
    block_release(&block);
}

static void a_block_of_another_type_or_an_unknown_codec_is_refused(struct kv *kv)
{
    static const char *const heads[] = {"\x01\x00", "\x02\x00", "\x01\x02"};
    char record[] = "..\x07\x01k\x00\x02\x01\x04\x05k,old\n";
    struct block block = {0};
    struct kv_key kv_key;

    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        memcpy(record, heads[i], 2);
        assert_ok(kv_put(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, TABLE, 1),
                         (struct slice){record, sizeof record - 1}));
        assert_int_equal(block_load(&block, kv, TABLE, &(struct block_ref){.id = 1}),
                         i ? EUCLEAN : 0);
    }
    block_release(&block);
}

static void encode(struct delta_encoder *encoder, const char *base, const char *old,
                   const char *new)
{
    delta_encoder_start(encoder, base, base);
    delta_encoder_replace(encoder, (struct slice){strstr(base, old), strlen(old)}, slice_of(new));
    delta_encoder_finish(encoder, base + strlen(base));
}

static void deltas_hold_only_what_changed_and_compose(void **state)
{
    const char *base = "one two three";
    struct delta_encoder first = {0};
    struct delta_encoder second = {0};
    struct buffer both = {0};
    struct buffer out = {0};

    (void)state;
    encode(&first, base, "two", "tomato");
    assert_slice(buffer_slice(&first.steps), ((struct slice){"\x0a\x00\x09omat\x0e\x06", 9}));
    assert_true(delta_apply(buffer_slice(&first.steps), slice_of(base), &out));
    assert_string_equal(buffer_string(&out), "one tomato three");

    /* The second delta resumes inside the first's new bytes, or inside one of its copies. */
    static const char *const cases[][2] = {{"om", "one t-ato three"}, {"hr", "one tomato t-ee"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        encode(&second, "one tomato three", cases[i][0], "-");
        both.size = out.size = 0;
        delta_compose(buffer_slice(&first.steps), buffer_slice(&second.steps), &both);
        assert_true(delta_apply(buffer_slice(&both), slice_of(base), &out));
        assert_text(buffer_slice(&out), cases[i][1]);
    }
    delta_encoder_release(&first);
    delta_encoder_release(&second);
    buffer_release(&both);
    buffer_release(&out);
}

static void a_delta_that_is_cut_short_or_leaves_its_base_is_refused(void **state)
{
    static const char *const deltas[] = {"\x06\x01", "\x02\x04", "\x02", "\x07xy", "\x80"};
    struct buffer out = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(deltas); i++)
        assert_false(delta_apply(slice_of(deltas[i]), slice_of("abc"), &out));
    buffer_release(&out);
}

/* A block with one row, of one field and ten bytes. */
static struct block_ref ref_of(uint64_t id, const char *first_key)
{
    return (struct block_ref){.id = id, .first_key = slice_of(first_key), .stats = {1, 10, 1, 0}};
}

static void an_edit_makes_a_new_index_and_leaves_the_old(void **state)
{
    static struct block_index_edit all[BLOCKS];
    static char keys[BLOCKS][16];
    const struct block_index_edit edits[] = {{.position = 0},
                                             {500, ref_of(2000, "0500")},
                                             {500, ref_of(2001, "0500m")},
                                             {.position = BLOCKS - 1}};
    struct block_index *old;
    struct block_index *edited;
    uint64_t start;

    (void)state;
    for (unsigned i = 0; i < BLOCKS; i++) {
        snprintf(keys[i], sizeof keys[i], "%04u", i);
        all[i].added = ref_of(i + 1, keys[i]);
    }
    assert_ok(block_index_edit(NULL, all, BLOCKS, &old));
    assert_ok(block_index_edit(old, edits, COUNT_OF(edits), &edited));
    for (size_t i = 0; i < BLOCKS; i++) {
        assert_int_equal(block_index_at(old, i)->id, i + 1);
        assert_int_equal(block_index_find(old, slice_of(keys[i])), i);
    }
    block_index_release(old);

    assert_int_equal(block_index_count(edited), BLOCKS - 1);
    for (size_t i = 0; i < BLOCKS - 1; i++) {
        assert_int_equal(block_index_at(edited, i)->id, i < 499   ? i + 2
                                                        : i > 500 ? i + 1
                                                                  : i + 1501);
        assert_int_equal(block_index_seek(edited, 3, 12 * i + 11, &start), i);
        assert_int_equal(start, 12 * i);
    }
    assert_int_equal(block_index_find(edited, slice_of("0")), 0);
    assert_int_equal(block_index_find(edited, slice_of("0500l")), 499);
    assert_int_equal(block_index_find(edited, slice_of("0500n")), 500);
    assert_int_equal(block_index_find(edited, slice_of("z")), BLOCKS - 2);
    block_index_release(edited);
}

static bool has_block(struct kv *kv, uint64_t id)
{
    struct kv_key kv_key;

    return has_record(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, TABLE, id));
}

static void garbage_leaves_the_manifest_at_once_and_the_store_when_reclaimed(struct kv *kv)
{
    struct block_index *old = store_entries(kv, DEFAULT_BATCH);
    struct block_index_edit edits[] = {{0, ref_of(100, "a")}, {.position = 1}};
    struct buffer write_batch = {0};
    struct block_index *loaded;
    size_t allowance = 10;

    edits[0].added.base = 1;
    manifest_add(kv, &write_batch, TABLE, &edits[0].added);
    assert_ok(write_batch_commit(kv, &write_batch));
    assert_ok(manifest_retire(kv, TABLE, 5, old, edits, COUNT_OF(edits)));
    assert_ok(manifest_load(kv, TABLE, 101, &loaded));
    assert_int_equal(block_index_count(loaded), block_index_count(old) - 1);
    assert_int_equal(block_index_at(loaded, 0)->id, 100);
    assert_int_equal(block_index_at(loaded, 0)->base, 1);
    assert_int_equal(block_index_at(loaded, 1)->id, 3);

    assert_ok(manifest_reclaim(kv, TABLE, 5, 3, &allowance));
    assert_true(has_block(kv, 2));
    assert_ok(manifest_reclaim(kv, TABLE, 5, 0, &allowance));
    assert_false(has_block(kv, 2));
    assert_true(has_block(kv, 1));
    assert_int_equal(allowance, 8);
    buffer_release(&write_batch);
    block_index_release(loaded);
    block_index_release(old);
}

static void unpublished_blocks_are_ignored_and_swept(struct kv *db)
{
    struct block_index *index;

    block_index_release(store_entries(db, DEFAULT_BATCH));
    assert_ok(manifest_load(db, TABLE, 3, &index));
    assert_int_equal(block_index_count(index), 2);
    block_index_release(index);
    assert_ok(manifest_sweep(db, TABLE, 3));
    assert_true(has_block(db, 2));
    assert_false(has_block(db, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(entries_read_back_in_format_1),
        DATABASE_TEST(entries_read_back_in_format_2),
        DATABASE_TEST(a_finder_finds_keys_in_any_order),
        UPDATE_TEST(a_block_stored_as_a_delta_is_built_from_its_base),
        UPDATE_TEST(a_block_of_another_type_or_an_unknown_codec_is_refused),
        cmocka_unit_test(deltas_hold_only_what_changed_and_compose),
        cmocka_unit_test(a_delta_that_is_cut_short_or_leaves_its_base_is_refused),
        cmocka_unit_test(an_edit_makes_a_new_index_and_leaves_the_old),
        UPDATE_TEST(garbage_leaves_the_manifest_at_once_and_the_store_when_reclaimed),
        DATABASE_TEST(unpublished_blocks_are_ignored_and_swept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
