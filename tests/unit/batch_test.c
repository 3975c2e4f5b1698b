/* What a batch stores: its record, plan, rejects and checkpoints. */
#include "storage_support.h"

#include "storage/table/checkpoint.h"
#include "storage/table/plan.h"
#include "storage/table/rejects.h"

enum {
    BATCH = 3,
    DECISIONS = 4000,
};

static void a_batch_record_keeps_every_number_and_text(struct kv *kv)
{
    struct batch batch = {.file = slice_of("a,b.csv"),
                          .user = slice_of("ann"),
                          .message = slice_of("why"),
                          .checkpoint_path = slice_of("a.csv")};
    struct batch loaded = {0};
    struct buffer bytes = {0};

    add_noise(&bytes, sizeof batch.meta);
    memcpy(&batch.meta, bytes.data, sizeof batch.meta);
    batch.meta.number = 12;
    memset(&batch.meta.state.inferred.marker_was_seen, 0, sizeof(uint64_t)); /* and its padding */
    batch.meta.state.inferred.marker_was_seen = true;
    memset(&batch.meta.reading.drops_currency, 0, sizeof(uint64_t));
    batch.meta.reading.drops_currency = true;
    memset(&batch.meta.range.parts, 0, sizeof(uint64_t));
    batch.meta.range.parts = PARTS_OF_DIRECTORY;
    batch.meta.range.omits_parts = batch.meta.range.is_fix = batch.meta.range.is_approved = true;
    memset(&batch.meta.range.lacks_regions, 0, sizeof(uint64_t));
    batch.meta.range.lacks_regions = true;
    memset(&batch.meta.rereads, 0, sizeof(uint64_t));
    batch.meta.rereads = true;
    assert_ok(batch_store(&batch, kv, TABLE));
    assert_ok(batch_load(&loaded, kv, TABLE, 12));
    assert_memory_equal(&loaded.meta, &batch.meta, sizeof batch.meta);
    assert_text(loaded.user, "ann");
    assert_text(loaded.message, "why");
    assert_text(loaded.checkpoint_path, "a.csv");

    bytes.size = 0;
    batch_add_prefix(&loaded, &bytes);
    assert_text(buffer_slice(&bytes), "12,\"a,b.csv\",");
    assert_int_equal(batch_prefix_size(&loaded), bytes.size);
    batch_release(&loaded);
    buffer_release(&bytes);
}

static void only_batch_0_needs_no_whole_record(struct kv *kv)
{
    struct batch_meta meta;
    struct kv_key kv_key;

    assert_ok(batch_load_meta(&meta, kv, TABLE, 0));
    assert_int_equal(meta.state.next_block, 1);
    assert_int_equal(meta.state.first_batch, 1);
    assert_int_equal(batch_load_meta(&meta, kv, TABLE, 1), EUCLEAN);
    assert_ok(kv_put(kv, kv_key_in(&kv_key, KEYSPACE_BATCH, TABLE, 1), slice_of("short")));
    assert_int_equal(batch_load_meta(&meta, kv, TABLE, 1), EUCLEAN);
}

static void failed_and_restored_deliveries_are_not_in_effect(struct kv *kv)
{
    static const struct batch_meta metas[] = {
        {.number = 1},
        {.number = 2, .status = STATUS_FAILED},
        {.number = 3},
        {.number = 4},
        {.number = 5, .kind = BATCH_RESTORE, .restored = 3},
        {.number = 6},
    };
    static const uint64_t expected[] = {1, 3, 6};
    struct number_list list = {0};

    for (size_t i = 0; i < COUNT_OF(metas); i++)
        assert_ok(batch_store(&(struct batch){.meta = metas[i]}, kv, TABLE));
    assert_ok(batch_list_in_effect(kv, TABLE, 0, 6, &list));
    assert_int_equal(list.count, COUNT_OF(expected));
    assert_memory_equal(list.items, expected, sizeof expected);
    number_list_release(&list);
}

static struct decision decision_of(unsigned i, char room[static 16])
{
    struct decision decision = {.line = i + 2, .duplicates = i % 3, .has_sequence = i % 4 < 2};

    snprintf(room, 16, "key%05u", i);
    decision.key = slice_of(room);
    decision.changes_row = decision.leaves_row = true;
    if (i % 2) {
        decision.action = ACTION_UPDATE;
        decision.previous = i;
        decision.changed_columns = slice_of("b");
        decision.reason = slice_of("b differs");
        decision.sequence = slice_of(decision.has_sequence ? "41" : "");
        decision.spelling = slice_of(i % 5 ? "" : "KEY");
        decision.before = (struct row){1, 3, slice_of("a,old,c"), slice_of("x")};
        decision.after = (struct row){BATCH, 3, slice_of("a,newer,c"), slice_of("y")};
        decision.has_after = true;
    }
    return decision;
}

static void expect_row(const struct row *row, const struct row *expected)
{
    assert_int_equal(row->changed_in, expected->changed_in);
    assert_int_equal(row->fields, expected->fields);
    assert_slice(row->text, expected->text);
    assert_slice(row->hidden, expected->hidden);
}

static void expect_decision(const struct decision *decision, unsigned i)
{
    char room[16];
    struct decision expected = decision_of(i, room);

    assert_slice(decision->key, expected.key);
    assert_slice(decision->spelling, expected.spelling);
    assert_slice(decision->changed_columns, expected.changed_columns);
    assert_slice(decision->reason, expected.reason);
    assert_slice(decision->sequence, expected.sequence);
    assert_int_equal(decision->action, expected.action);
    assert_int_equal(decision->line, expected.line);
    assert_int_equal(decision->duplicates, expected.duplicates);
    assert_int_equal(decision->previous, expected.previous);
    assert_int_equal(decision->has_sequence, expected.has_sequence);
    assert_true(decision->changes_row && decision->leaves_row);
    expect_row(&decision->before, &expected.before);
    expect_row(&decision->after, &expected.after);
}

static void store_plan(struct kv *kv)
{
    struct buffer write_batch = {0};
    struct plan_writer writer = {.table = TABLE, .batch = BATCH, .write_batch = &write_batch};
    char room[16];

    for (unsigned i = 0; i < DECISIONS; i++) {
        struct decision decision = decision_of(i, room);

        assert_ok(plan_writer_add(&writer, &decision));
    }
    assert_ok(plan_writer_flush(&writer));
    assert_ok(write_batch_commit(kv, &write_batch));
    plan_writer_release(&writer);
    buffer_release(&write_batch);
}

static void a_plan_reads_back_in_order_across_its_chunks(struct kv *db)
{
    struct plan_reader reader = {0};
    struct buffer last = {0};
    unsigned count = 0;
    unsigned chunks = 0;

    store_plan(db);
    plan_reader_start(&reader, db, TABLE, BATCH);
    for (bool found = true; found; chunks += found) {
        assert_ok(plan_reader_load_after(&reader, buffer_slice(&last), &found));
        for (const struct decision *decision; (decision = plan_reader_next(&reader));)
            expect_decision(decision, count++);
        buffer_set(&last, buffer_slice(&reader.last_key));
    }
    assert_int_equal(count, DECISIONS);
    assert_true(chunks > 2);
    plan_reader_release(&reader);
    buffer_release(&last);
}

static void decisions_are_found_by_key_in_any_order(struct kv *db)
{
    struct plan_reader reader = {0};
    const struct decision *decision;
    char room[16];

    store_plan(db);
    plan_reader_start(&reader, db, TABLE, BATCH);
    for (unsigned step = 0; step < 100; step++) {
        unsigned i = step * 131 % DECISIONS;

        assert_ok(plan_reader_find(&reader, decision_of(i, room).key, &decision));
        if (step % 3 == 0)
            assert_ok(plan_reader_shorten(&reader, 50));
        expect_decision(decision, i);
    }
    assert_ok(plan_reader_look_up(&reader, slice_of("key00001x"), &decision));
    assert_null(decision);
    assert_int_equal(plan_reader_find(&reader, slice_of("z"), &decision), EUCLEAN);
    plan_reader_release(&reader);
}

static void rejects_are_rendered_as_csv_across_their_chunks(struct kv *db)
{
    struct reject reject = {0, slice_of("n"), "bad_value", slice_of("not \"1\""), slice_of("a,b")};
    struct buffer expected = {0};
    struct buffer out = {0};
    struct rejects rejects;
    uint64_t chunk = 0;
    int err;

    rejects_init(&rejects, fixture.directory);
    for (int line = 1; line <= 5000; line++) {
        reject.line = (uint64_t)line;
        assert_ok(rejects_add(&rejects, (struct slice){0}, &reject));
        buffer_printf(&expected, "3,f,%d,n,bad_value,\"not \"\"1\"\"\",\"a,b\"\n", line);
    }
    assert_int_equal(rejects.count, 5000);
    assert_int_equal(rejects.bytes + rejects.count * strlen("3,f,"), expected.size);
    assert_ok(rejects_store(&rejects, db, TABLE, BATCH));
    while (!(err = rejects_render(db, TABLE, BATCH, chunk, slice_of("3,f,"), &out)))
        chunk++;
    assert_int_equal(err, ENOENT);
    assert_true(chunk > 1);
    assert_slice(buffer_slice(&out), buffer_slice(&expected));
    rejects_release(&rejects);
    buffer_release(&expected);
    buffer_release(&out);
}

static void put_checkpoint(struct kv *kv, const char *path, uint64_t batch)
{
    struct checkpoint_record record = {batch, {.lines = batch * 10}};

    assert_ok(checkpoint_put(kv, TABLE, slice_of(path), batch, &record));
}

static void expect_checkpoint(struct kv *kv, const char *path, uint64_t batch)
{
    struct checkpoint_record expected = {batch, {.lines = batch * 10}};
    struct checkpoint_record record;

    assert_ok(checkpoint_get(kv, TABLE, slice_of(path), &record));
    assert_memory_equal(&record, &expected, sizeof record);
}

static void a_restore_puts_back_each_checkpoint_and_can_be_taken_back(struct kv *kv)
{
    put_checkpoint(kv, "a", 1);
    put_checkpoint(kv, "b", 2);
    put_checkpoint(kv, "a", 3);
    put_checkpoint(kv, "c", 4);
    expect_checkpoint(kv, "a", 3);
    expect_checkpoint(kv, "unknown", 0);

    assert_ok(checkpoint_restore_all(kv, TABLE, 2, 5));
    expect_checkpoint(kv, "a", 1);
    expect_checkpoint(kv, "b", 2);
    expect_checkpoint(kv, "c", 0);

    assert_ok(checkpoint_restore_all(kv, TABLE, 4, 6));
    expect_checkpoint(kv, "a", 3);
    expect_checkpoint(kv, "c", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UPDATE_TEST(a_batch_record_keeps_every_number_and_text),
        UPDATE_TEST(only_batch_0_needs_no_whole_record),
        UPDATE_TEST(failed_and_restored_deliveries_are_not_in_effect),
        DATABASE_TEST(a_plan_reads_back_in_order_across_its_chunks),
        DATABASE_TEST(decisions_are_found_by_key_in_any_order),
        DATABASE_TEST(rejects_are_rendered_as_csv_across_their_chunks),
        UPDATE_TEST(a_restore_puts_back_each_checkpoint_and_can_be_taken_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
