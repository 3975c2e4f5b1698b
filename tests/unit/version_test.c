/* A table's versions: when each is published, how long it lives, and what it keeps. */
#include "table_support.h"

static uint64_t number_of(struct version *version)
{
    uint64_t number = version_number(version);

    version_release(version);
    return number;
}

static void a_new_table_has_an_empty_version_0(struct table *table)
{
    struct version *version = version_published(table);

    assert_int_equal(version_number(version), 0);
    assert_null(version->definition);
    assert_null(version_schema(version));
    assert_null(version->blocks);
    assert_int_equal(version->columns->count, 0);
    assert_int_equal(version_leader(version), 0);
    version_release(version);
    version_release(NULL);
}

static void a_version_never_changes_and_the_newest_is_loaded(struct table *table)
{
    define(table, "PRIMARY KEY id");
    deliver(table, "id\n1\n");
    struct version *old = version_published(table);
    deliver(table, "id,v\n2,b\n3,c\n");
    assert_int_equal(version_number(old), 2);
    assert_int_equal(old->columns->count, 1);
    assert_int_equal(block_index_stats(old->blocks).rows, 1);
    version_release(old);

    struct version *loaded = version_published(reopen_store());
    assert_int_equal(version_number(loaded), 3);
    assert_string_equal(version_schema(loaded)->key.items[0], "id");
    assert_int_equal(loaded->columns->count, 2);
    assert_int_equal(block_index_stats(loaded->blocks).rows, 3);
    assert_int_equal(number_of(version_working(opened.table)), 3);
    version_release(loaded);
}

static void any_reference_but_the_tables_own_counts_as_use(struct table *table)
{
    assert_false(version_any_in_use(table));
    struct version *version = version_working(table);
    assert_true(version_any_in_use(table));

    define(table, "PRIMARY KEY id");
    assert_ptr_equal(version_retain(version), version);
    version_release(version);
    assert_true(version_any_in_use(table));
    version_release(version);
    assert_false(version_any_in_use(table));
}

/* Stores and installs a batch that changes nothing, except that it may count more rows. */
static void install_next(struct kv *kv, struct table *table, uint64_t more_rows)
{
    struct version *base = version_working(table);
    struct batch batch = base->batch;

    batch.meta.number++;
    batch.meta.state.rows.rows += more_rows;
    assert_ok(batch_store(&batch, kv, table->id));
    assert_ok(version_install(kv, table, batch.meta.number, base));
    version_release(base);
}

static int install_two(struct kv *kv, void *outcome)
{
    struct table *table = opened.table;
    uint64_t published = number_of(version_published(table));

    opened.batches_announced = 0;
    for (uint64_t count = 1; count <= 2; count++) {
        install_next(kv, table, 0);
        assert_int_equal(number_of(version_working(table)), published + count);
        assert_int_equal(number_of(version_published(table)), published);
    }
    assert_int_equal(opened.batches_announced, 0);
    return *(int *)outcome;
}

static void a_version_is_working_at_once_and_published_when_durable(struct table *table)
{
    define(table, "PRIMARY KEY id");
    deliver(table, "id\n1\n");
    struct version *base = version_published(table);
    assert_ok(kv_update(table->db, install_two, &(int){0}));
    assert_int_equal(opened.batches_announced, 2);

    struct version *version = version_published(table);
    assert_int_equal(version_number(version), 4);
    assert_ptr_equal(version->definition, base->definition);
    assert_ptr_equal(version->columns, base->columns);
    assert_ptr_equal(version->event_columns, base->event_columns);
    assert_ptr_equal(version->blocks, base->blocks);
    version_release(version);
    version_release(base);
    assert_false(version_any_in_use(table));
}

static void a_failed_update_takes_its_versions_back(struct table *table)
{
    define(table, "PRIMARY KEY id");
    assert_int_equal(kv_update(table->db, install_two, &(int){EINVAL}), EINVAL);
    assert_int_equal(number_of(version_working(table)), 1);
    assert_int_equal(number_of(version_published(table)), 1);
    assert_int_equal(opened.batches_announced, 0);
    assert_false(version_any_in_use(table));
}

static int install_miscounted(struct kv *kv, void *table)
{
    install_next(kv, table, 1);
    return 0;
}

static void a_batch_that_disagrees_with_its_blocks_is_damage(struct table *table)
{
    struct table unloaded = {.id = table->id};

    define(table, "PRIMARY KEY id");
    deliver(table, "id\n1\n");
    assert_ok(kv_update(table->db, install_miscounted, table));
    assert_int_equal(version_load(table->db, &unloaded), EUCLEAN);
    assert_message("counts other rows than the table's index has");
    assert_null(unloaded.published);
}

static void replaced_blocks_are_kept_for_the_older_versions_in_use(struct table *table)
{
    define(table, "PRIMARY KEY id");
    deliver(table, "id,v\n1,a\n");
    struct version *second = version_published(table);
    deliver(table, "id,v\n1,b\n");
    struct version *third = version_published(table);
    deliver(table, "id,v\n1,c\n");

    assert_true(version_state(second)->next_block < version_state(third)->next_block);
    assert_int_equal(version_blocks_kept(table, 2), 0);
    assert_int_equal(version_blocks_kept(table, 3), version_state(second)->next_block);
    assert_int_equal(version_blocks_kept(table, 4), version_state(third)->next_block);
    version_release(third);
    assert_int_equal(version_blocks_kept(table, 4), version_state(second)->next_block);
    version_release(second);
    assert_int_equal(version_blocks_kept(table, 4), 0);
}

static void expired_history_is_kept_while_a_version_shows_it(struct table *table)
{
    define(table, "PRIMARY KEY id");
    deliver(table, "id\n1\n");
    deliver(table, "id\n2\n");
    struct version *before = version_published(table);
    command(table, "expire 3");
    assert_int_equal(version_first_kept(table), 1);
    version_release(before);
    assert_int_equal(version_first_kept(table), 3);
}

static void a_table_has_a_leader_only_while_its_definition_names_one(struct table *table)
{
    struct table *follower = add_table("follower");

    define(table, "CREATE TABLE t ()");
    define(follower, "PRIMARY KEY id FROM t");
    struct version *following = version_published(follower);
    define(follower, "PRIMARY KEY id");
    struct version *detached = version_published(follower);

    assert_int_equal(version_leader(following), table->id);
    assert_int_equal(version_leader(detached), 0);
    version_release(following);
    version_release(detached);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_new_table_has_an_empty_version_0),
        TABLE_TEST(a_version_never_changes_and_the_newest_is_loaded),
        TABLE_TEST(any_reference_but_the_tables_own_counts_as_use),
        TABLE_TEST(a_version_is_working_at_once_and_published_when_durable),
        TABLE_TEST(a_failed_update_takes_its_versions_back),
        TABLE_TEST(a_batch_that_disagrees_with_its_blocks_is_damage),
        TABLE_TEST(replaced_blocks_are_kept_for_the_older_versions_in_use),
        TABLE_TEST(expired_history_is_kept_while_a_version_shows_it),
        TABLE_TEST(a_table_has_a_leader_only_while_its_definition_names_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
