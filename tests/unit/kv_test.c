/* The key-value store: records, updates, group commit, hooks and checksums. */
#include "storage_support.h"

#include "storage/kv/env.h"

static struct kv_key *key_of(uint64_t number)
{
    static _Thread_local struct kv_key kv_key;

    return kv_key_in(&kv_key, KEYSPACE_BATCH, TABLE, number);
}

static void expect_record(struct kv *kv, uint64_t number, const char *expected)
{
    struct buffer value = {0};

    assert_ok(kv_get(kv, key_of(number), &value));
    assert_text(buffer_slice(&value), expected);
    buffer_release(&value);
}

static void keys_sort_as_their_numbers_and_give_them_back(void **state)
{
    static const uint64_t numbers[] = {0,   1,     127,   128,        255,
                                       256, 65535, 65536, UINT32_MAX, UINT64_MAX};
    struct kv_key previous = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct kv_key kv_key;
        struct slice whole =
            kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BLOCK, numbers[i], ~numbers[i]));
        struct slice rest = slice_after(whole, 1);

        assert_true(slice_compare(kv_key_slice(&previous), whole) < 0);
        assert_int_equal(kv_key_take(&rest), numbers[i]);
        assert_int_equal(kv_key_take(&rest), ~numbers[i]);
        assert_int_equal(rest.size, 0);
        previous = kv_key;
    }
    assert_text(kv_key_slice(key_of(0x1234)), "b\x01\x07\x02\x12\x34");
}

static void a_transaction_sees_its_own_writes(struct kv *kv)
{
    struct buffer value = {0};

    assert_ok(kv_put(kv, key_of(1), slice_of("first")));
    expect_record(kv, 1, "first");
    assert_ok(kv_put(kv, key_of(1), slice_of("")));
    expect_record(kv, 1, "");
    assert_ok(kv_delete(kv, key_of(1)));
    assert_ok(kv_delete(kv, key_of(1)));
    assert_int_equal(kv_get(kv, key_of(1), &value), ENOENT);
    assert_int_equal(kv_need(kv, key_of(1), &value), EUCLEAN);
    buffer_release(&value);
}

static int note_visit(void *seen, struct slice rest, struct slice value)
{
    buffer_printf(seen, "%d=%.*s ", (int)kv_key_take(&rest), (int)value.size, value.data);
    return slice_equal(value, slice_of("stop")) ? KV_STOP : 0;
}

static void scans_and_deletions_keep_within_their_prefix(struct kv *kv)
{
    struct buffer seen = {0};
    struct kv_key prefix;
    struct kv_key other;
    uint64_t last;

    kv_key_of(&prefix, KEYSPACE_BATCH, TABLE);
    assert_ok(kv_put(kv, kv_key_in(&other, KEYSPACE_BATCH, TABLE + 1, 1), slice_of("other")));
    assert_ok(kv_put(kv, key_of(300), slice_of("c")));
    assert_ok(kv_put(kv, key_of(2), slice_of("a")));
    assert_ok(kv_put(kv, key_of(10), slice_of("stop")));

    assert_ok(kv_scan_all(kv, &prefix, note_visit, &seen));
    assert_string_equal(buffer_string(&seen), "2=a 10=stop ");
    seen.size = 0;
    assert_ok(kv_scan(kv, key_of(11), prefix.size, note_visit, &seen));
    assert_string_equal(buffer_string(&seen), "300=c ");
    seen.size = 0;
    assert_ok(kv_visit_last(kv, key_of(1), prefix.size, note_visit, &seen));
    assert_ok(kv_visit_last(kv, key_of(9), prefix.size, note_visit, &seen));
    assert_ok(kv_visit_last(kv, key_of(300), prefix.size, note_visit, &seen));
    assert_string_equal(buffer_string(&seen), "2=a 300=c ");

    assert_ok(kv_delete_from(kv, key_of(10), prefix.size));
    assert_ok(kv_last_number(kv, &prefix, &last));
    assert_int_equal(last, 2);
    assert_true(has_record(kv, &other));
    buffer_release(&seen);
}

static void a_large_write_batch_is_stored_and_deleted_whole(struct kv *db)
{
    const struct slice parts[] = {slice_of("two "), slice_of("parts")};
    struct buffer write_batch = {0};
    struct kv_key prefix;
    uint64_t last;

    for (uint64_t number = 1; number <= 5000; number++)
        write_batch_add(&write_batch, key_of(number), parts, COUNT_OF(parts));
    assert_ok(write_batch_commit(db, &write_batch));
    assert_int_equal(write_batch.size, 0);
    expect_record(db, 5000, "two parts");
    assert_ok(kv_delete_all(db, kv_key_of(&prefix, KEYSPACE_BATCH, TABLE)));
    assert_ok(kv_last_number(db, &prefix, &last));
    assert_int_equal(last, 0);
    buffer_release(&write_batch);
}

/* An update that adds a hook, writes record `number`, and then fails if that is odd. */
struct writer {
    struct kv_hook hook;
    int number;
    int hook_calls;
    int hook_turn;
    bool was_durable;
    pthread_t thread;
    struct error outcome;
};

static void note_finish(struct kv_hook *hook, bool is_durable)
{
    static int turns;
    struct writer *writer = (struct writer *)hook;

    writer->hook_calls++;
    writer->hook_turn = ++turns;
    writer->was_durable = is_durable;
}

static int write_record(struct kv *kv, void *context)
{
    struct writer *writer = context;

    writer->hook.on_finish = note_finish;
    kv_add_hook(kv, &writer->hook);
    int err = kv_put(kv, key_of((uint64_t)writer->number), slice_of("a written record"));
    return err || writer->number % 2 == 0 ? err : error_set(EINVAL, "writer %d", writer->number);
}

static void a_failed_update_leaves_nothing_and_tells_its_hook(struct kv *db)
{
    struct writer writer = {.number = 1};

    assert_int_equal(kv_update(db, write_record, &writer), EINVAL);
    assert_string_equal(error_message(), "writer 1");
    assert_false(has_record(db, key_of(1)));
    assert_int_equal(writer.hook_calls, 1);
    assert_false(writer.was_durable);
}

static int write_two(struct kv *kv, void *context)
{
    struct writer *writers = context;

    assert_ok(kv_update(kv, write_record, &writers[0]));
    assert_ok(kv_update(kv, write_record, &writers[1]));
    assert_int_equal(writers[0].hook_calls, 0);
    return 0;
}

static void hooks_run_after_the_commit_in_the_order_added(struct kv *db)
{
    struct writer writers[] = {{.number = 4}, {.number = 2}};

    assert_ok(kv_update(db, write_two, writers));
    assert_true(writers[0].was_durable && writers[1].was_durable);
    assert_int_equal(writers[1].hook_turn, writers[0].hook_turn + 1);
}

enum {
    WRITERS = 6
};

static void *run_writer(void *context)
{
    struct writer *writer = context;

    error_save(&writer->outcome, kv_update(fixture.db, write_record, writer));
    return NULL;
}

static const void *queue_end(struct kv_env *env)
{
    pthread_mutex_lock(&env->lock);
    const void *end = env->waiting_end;
    pthread_mutex_unlock(&env->lock);
    return end;
}

/* The writers queue behind this update, so they form one group. */
static int queue_writers(struct kv *kv, void *context)
{
    struct writer *writers = context;

    for (int i = 0; i < WRITERS; i++) {
        const void *end = queue_end(kv->env);

        writers[i].number = i;
        assert_ok(pthread_create(&writers[i].thread, NULL, run_writer, &writers[i]));
        while (queue_end(kv->env) == end)
            usleep(100);
    }
    return 0;
}

static size_t last_commit(struct kv *db)
{
    MDB_envinfo info;

    assert_ok(mdb_env_info(db->env->mdb, &info));
    return info.me_last_txnid;
}

static void a_failure_spares_the_other_updates_of_its_group(struct kv *db)
{
    struct writer writers[WRITERS] = {0};
    size_t before = last_commit(db);

    assert_ok(kv_update(db, queue_writers, writers));
    for (int i = 0; i < WRITERS; i++)
        assert_ok(pthread_join(writers[i].thread, NULL));
    assert_int_equal(last_commit(db), before + 1);
    for (int i = 0; i < WRITERS; i++) {
        assert_int_equal(writers[i].outcome.code, i % 2 ? EINVAL : 0);
        assert_int_equal(has_record(db, key_of((uint64_t)i)), i % 2 == 0);
        assert_int_equal(writers[i].hook_calls, 1);
        assert_int_equal(writers[i].was_durable, i % 2 == 0);
    }
    assert_string_equal(writers[1].outcome.message, "writer 1");
    assert_string_equal(writers[5].outcome.message, "writer 5");
}

static void a_reader_sees_what_was_committed_and_cannot_write(struct kv *db)
{
    assert_ok(kv_update(db, write_record, &(struct writer){.number = 2}));
    fixture_close();
    fixture_open(KV_READ);
    expect_record(fixture.db, 2, "a written record");
    assert_int_equal(kv_update(fixture.db, write_record, &(struct writer){0}), EROFS);
}

static void a_flipped_byte_is_reported_as_damage(struct kv *db)
{
    static char file[1 << 20];
    struct buffer value = {0};
    struct kv_key prefix;

    assert_ok(kv_update(db, write_record, &(struct writer){.number = 2}));
    int fd = openat(fixture.directory, KV_FILE, O_RDWR);
    ssize_t size = read(fd, file, sizeof file);
    assert_true(size > 0);
    const char *found = memmem(file, (size_t)size, "written", strlen("written"));
    assert_non_null(found);
    assert_int_equal(pwrite(fd, "W", 1, found - file), 1);
    close(fd);

    assert_int_equal(kv_get(db, key_of(2), &value), EUCLEAN);
    kv_key_of(&prefix, KEYSPACE_BATCH, TABLE);
    assert_int_equal(kv_scan_all(db, &prefix, note_visit, &value), EUCLEAN);
    buffer_release(&value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_sort_as_their_numbers_and_give_them_back),
        UPDATE_TEST(a_transaction_sees_its_own_writes),
        UPDATE_TEST(scans_and_deletions_keep_within_their_prefix),
        DATABASE_TEST(a_large_write_batch_is_stored_and_deleted_whole),
        DATABASE_TEST(a_failed_update_leaves_nothing_and_tells_its_hook),
        DATABASE_TEST(hooks_run_after_the_commit_in_the_order_added),
        DATABASE_TEST(a_failure_spares_the_other_updates_of_its_group),
        DATABASE_TEST(a_reader_sees_what_was_committed_and_cannot_write),
        DATABASE_TEST(a_flipped_byte_is_reported_as_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
