/* Creating, renaming and dropping tables, and what their followers still need. */
#include "table_support.h"

#include "storage/table/registry.h"

static bool exists(const char *name)
{
    struct table *table = table_look_up(opened.store, 0, name);

    table_release(table);
    return table != NULL;
}

static int drop(struct table *table)
{
    rwlock_write(&table->batch_lock, RANK_BATCH_LOCK);
    int err = registry_drop(table);
    rwlock_unlock(&table->batch_lock);
    return err;
}

static void a_new_table_has_its_files_and_its_owner(struct table *table)
{
    struct attributes found;

    assert_ok(file_find(table, FILE_TABLE, "staging", &found));
    assert_int_equal(found.id, FILE_STAGING);
    assert_int_equal(found.mode, S_IFDIR | 0755);
    assert_ok(file_find(table, FILE_TABLE, "review", &found));
    assert_int_equal(found.id, FILE_REVIEW);
    assert_ok(file_find(table, FILE_TABLE, "schema.sql", &found));
    assert_int_equal(found.id, FILE_SCHEMA);
    assert_int_equal(found.mode, S_IFREG | 0644);
    assert_int_equal(found.uid, caller.uid);
    assert_int_equal(found.gid, caller.gid);
}

static void a_name_must_be_free_and_fit_a_directory(struct table *table)
{
    static const char *const invalid[] = {"", ".", "..", "a/b"};
    char longest[NAME_MAX + 2] = "";
    struct table *made;

    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_int_equal(table_create(table->store, invalid[i], 0755, &caller, &made), EINVAL);
        assert_int_equal(table_rename(table->store, "t", invalid[i], true), EINVAL);
        assert_message("cannot be a table's name");
    }
    assert_int_equal(table_create(table->store, "t", 0755, &caller, &made), EEXIST);
    assert_message("there is already a table \"t\"");

    memset(longest, 'n', NAME_MAX + 1);
    assert_int_equal(table_create(table->store, longest, 0755, &caller, &made), ENAMETOOLONG);
    longest[NAME_MAX] = '\0';
    add_table(longest);
    reopen_store();
    assert_true(exists(longest));
}

static void a_rename_replaces_only_a_table_that_never_held_a_row(struct table *table)
{
    struct store *store = table->store;
    struct table *full = add_table("full");
    uint64_t id = full->id;

    define(full, "PRIMARY KEY id");
    deliver(full, "id\n1\n");
    command(full, "restore 1");
    assert_int_equal(table_rename(store, "t", "full", true), ENOTEMPTY);
    assert_int_equal(table_remove(store, "full"), ENOTEMPTY);
    assert_int_equal(table_rename(store, "missing", "t", true), ENOENT);
    assert_int_equal(table_rename(store, "full", "t", false), EEXIST);
    assert_ok(table_rename(store, "t", "t", true));
    assert_false(table_is_dropped(table));

    assert_ok(table_rename(store, "full", "t", true));
    assert_true(table_is_dropped(table));
    assert_false(exists("full"));
    assert_int_equal(reopen_store()->id, id);
}

static void a_table_that_is_loading_is_not_removed(struct table *table)
{
    assert_ok(pthread_rwlock_rdlock(&table->batch_lock));
    assert_int_equal(table_remove(table->store, "t"), EBUSY);
    assert_message("the table is loading a file");
    assert_ok(pthread_rwlock_unlock(&table->batch_lock));
    assert_ok(table_remove(table->store, "t"));
    assert_int_equal(table_remove(table->store, "t"), ENOENT);
}

static void a_drop_is_durable_and_wakes_the_collector(struct table *table)
{
    struct table *full = add_table("full");

    define(full, "PRIMARY KEY id");
    deliver(full, "id\n1\n");
    table->store->collector.is_woken = false;
    assert_ok(drop(full));
    assert_true(table_is_dropped(full));
    assert_true(table->store->collector.is_woken);
    reopen_store();
    assert_false(exists("full"));
}

/* Opening a view is what makes a follower catch up where there are no background threads. */
static void catch_up(struct table *follower)
{
    struct view *view;

    assert_ok(view_open(follower, "current.csv", &view));
    view_close(view);
}

static struct table *add_follower(const char *name)
{
    struct table *follower = add_table(name);

    define(follower, "PRIMARY KEY id FROM t");
    catch_up(follower);
    return follower;
}

static void expect_first_needed(struct table *table, uint64_t batch, const char *name)
{
    struct table_name follower;

    assert_int_equal(registry_first_needed(table, &follower), batch);
    assert_string_equal(follower.string, name);
    assert_ok(registry_check_followers(table, batch));
    assert_int_equal(registry_check_followers(table, batch + 1), EBUSY);
    assert_message(name);
}

static void the_slowest_follower_decides_what_is_needed(struct table *table)
{
    struct table_name name;

    define(table, "CREATE TABLE t ()");
    deliver(table, "id\n2\n");
    struct table *early = add_follower("early");
    struct table *late = add_follower("late");
    deliver(table, "id\n3\n");
    catch_up(early);
    deliver(table, "id\n4\n");
    expect_first_needed(table, 3, "late");
    catch_up(late);
    expect_first_needed(table, 4, "early");
    assert_int_equal(registry_first_needed(early, &name), UINT64_MAX);

    assert_ok(drop(early));
    expect_first_needed(table, 5, "late");
    define(late, "PRIMARY KEY id");
    assert_int_equal(registry_first_needed(table, &name), UINT64_MAX);
    assert_ok(registry_check_followers(table, UINT64_MAX));
}

static void a_table_that_is_followed_is_not_dropped(struct table *table)
{
    define(table, "CREATE TABLE t ()");
    add_follower("follower");
    assert_int_equal(drop(table), EBUSY);
    assert_message("table \"follower\" follows this one and still needs it; remove its FROM first");
    assert_int_equal(table_remove(table->store, "t"), EBUSY);
    assert_false(table_is_dropped(table));
    assert_false(table_is_dropped(reopen_store()));
}

static void only_a_table_with_followers_wakes_them(struct table *table)
{
    struct periodic_task *task = &table->store->catch_up;

    define(table, "CREATE TABLE t ()");
    struct table *follower = add_follower("follower");
    task->is_woken = false;
    registry_wake_followers(follower);
    assert_false(task->is_woken);
    registry_wake_followers(table);
    assert_true(task->is_woken);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_new_table_has_its_files_and_its_owner),
        TABLE_TEST(a_name_must_be_free_and_fit_a_directory),
        TABLE_TEST(a_rename_replaces_only_a_table_that_never_held_a_row),
        TABLE_TEST(a_table_that_is_loading_is_not_removed),
        TABLE_TEST(a_drop_is_durable_and_wakes_the_collector),
        TABLE_TEST(the_slowest_follower_decides_what_is_needed),
        TABLE_TEST(a_table_that_is_followed_is_not_dropped),
        TABLE_TEST(only_a_table_with_followers_wakes_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
