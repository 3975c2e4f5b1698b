/* The list of a store's tables: its records, its look-ups, and the references that they return. */
#include "table_support.h"

#include "storage/table/catalog.h"

static void a_new_store_numbers_tables_from_1_and_belongs_to_its_maker(struct kv *kv)
{
    struct root_record root;

    assert_int_equal(root_get(kv, &root), EUCLEAN);
    assert_message("is missing, or the file \"format\" is another store's");
    assert_ok(catalog_create(kv));
    assert_ok(root_get(kv, &root));
    assert_int_equal(root.next_table, 1);
    assert_true(S_ISDIR(root.directory.mode));
    assert_int_equal(root.directory.uid, geteuid());

    root.next_table = UINT64_MAX;
    assert_ok(root_put(kv, &root));
    root.next_table = 0;
    assert_ok(root_get(kv, &root));
    assert_int_equal(root.next_table, UINT64_MAX);
}

static void a_tables_record_keeps_the_longest_name_when_reclaimed_is_set(struct kv *kv)
{
    struct table table = {.id = TABLE};
    struct table_record record = {.is_dropped = 1, .reclaimed = 300, .created = UINT64_MAX};
    struct table_record found;
    uint64_t batch;

    assert_int_equal(table_record_get(kv, &table, &found), EUCLEAN);
    assert_int_equal(catalog_set_reclaimed(kv, &table, 5), EUCLEAN);
    memset(record.name.string, 'n', NAME_MAX);
    assert_ok(table_record_put(kv, &table, &record));
    assert_ok(catalog_get_reclaimed(kv, &table, &batch));
    assert_int_equal(batch, 300);

    assert_ok(catalog_set_reclaimed(kv, &table, 70000));
    assert_ok(table_record_get(kv, &table, &found));
    assert_int_equal(found.reclaimed, 70000);
    assert_int_equal(found.is_dropped, 1);
    assert_int_equal(found.created, UINT64_MAX);
    assert_string_equal(found.name.string, record.name.string);
}

/* Returns the id of what a look-up gave, or 0, and releases it. */
static uint64_t id_of(struct table *found)
{
    if (!found)
        return 0;
    assert_true(found->references > 0);
    table_release(found);
    return found->id;
}

/* A dropped table's name is in parentheses. */
static void expect_tables(const char *expected)
{
    struct buffer names = {0};

    for (struct table *table = NULL; (table = catalog_next(opened.store, table));) {
        assert_true(table->references > 0);
        buffer_printf(&names, table->is_dropped ? "(%s) " : "%s ", table_name(table).string);
    }
    assert_string_equal(buffer_string(&names), expected);
    buffer_release(&names);
}

static void a_table_is_found_by_name_or_id_until_it_is_dropped(struct table *table)
{
    struct store *store = table->store;
    struct table *other = add_table("other");

    assert_int_equal(id_of(table_look_up(store, table->id, "other")), other->id);
    assert_int_equal(id_of(table_look_up(store, other->id, NULL)), other->id);
    assert_int_equal(id_of(catalog_find(store, other->id)), other->id);
    assert_int_equal(other->references, 0);
    assert_null(table_look_up(store, 0, "Other"));
    assert_null(catalog_find(store, other->id + 1));

    assert_ok(table_remove(store, "other"));
    assert_null(table_look_up(store, 0, "other"));
    assert_null(table_look_up(store, other->id, NULL));
    assert_null(catalog_find(store, other->id));
}

static void tables_come_in_order_of_id_dropped_or_not_and_load_again(struct table *table)
{
    struct table *dropped = add_table("z");
    uint64_t created = table->created;

    add_table("a");
    assert_ok(table_remove(table->store, "z"));
    add_table("z");
    expect_tables("t (z) a z ");
    assert_int_equal(dropped->references, 0);

    table = reopen_store();
    expect_tables("t (z) a z ");
    assert_int_equal(table->created, created);
}

static void a_loaded_table_gives_no_file_id_twice(struct table *table)
{
    struct attributes first;
    struct attributes second;

    assert_ok(file_make_directory(table, FILE_STAGING, "first", 0755, &caller, &first));
    table = reopen_store();
    assert_ok(file_make_directory(table, FILE_STAGING, "second", 0755, &caller, &second));
    assert_true(second.id > first.id);
}

static void a_damaged_table_keeps_its_name_and_leaves_the_others_usable(struct table *table)
{
    struct table *damaged = add_table("damaged");
    uint64_t id = damaged->id;
    uint64_t later = add_table("later")->id;
    struct kv_key prefix;

    define(damaged, "PRIMARY KEY id");
    assert_ok(kv_delete_all(table->db, kv_key_of(&prefix, KEYSPACE_META_BLOB, id)));
    reopen_store();

    assert_int_equal(id_of(table_look_up(opened.store, 0, "damaged")), id);
    assert_null(catalog_find(opened.store, id));
    assert_int_equal(table_find(opened.store, "damaged", &damaged), EUCLEAN);
    assert_message("is missing");
    assert_int_equal(id_of(catalog_find(opened.store, later)), later);
}

static void the_last_reference_deletes_a_dropped_table(struct table *table)
{
    struct table *dropped = table_retain(table_retain(add_table("dropped")));
    uint64_t id = add_table("last")->id;

    assert_ok(table_remove(table->store, "dropped"));
    assert_ok(catalog_delete_dropped(dropped));
    assert_int_equal(dropped->references, 1);
    expect_tables("t (dropped) last ");
    assert_ok(catalog_delete_dropped(dropped));
    expect_tables("t last ");

    dropped = table_look_up(table->store, id, NULL);
    assert_ok(table_remove(table->store, "last"));
    assert_ok(catalog_delete_dropped(dropped));
    reopen_store();
    expect_tables("t ");
    assert_true(add_table("new")->id > id);
}

static int refuse_to_attach(struct table *table)
{
    (void)table;
    return ENOMEM;
}

static int detachments;

static void count_detachment(struct table *table)
{
    (void)table;
    detachments++;
}

static void a_table_that_cannot_be_attached_is_detached(void **state)
{
    struct store store = {.hooks = {.attach = refuse_to_attach, .detach = count_detachment}};

    (void)state;
    assert_null(table_new(&store, TABLE));
    assert_int_equal(detachments, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UPDATE_TEST(a_new_store_numbers_tables_from_1_and_belongs_to_its_maker),
        UPDATE_TEST(a_tables_record_keeps_the_longest_name_when_reclaimed_is_set),
        TABLE_TEST(a_table_is_found_by_name_or_id_until_it_is_dropped),
        TABLE_TEST(tables_come_in_order_of_id_dropped_or_not_and_load_again),
        TABLE_TEST(a_loaded_table_gives_no_file_id_twice),
        TABLE_TEST(a_damaged_table_keeps_its_name_and_leaves_the_others_usable),
        TABLE_TEST(the_last_reference_deletes_a_dropped_table),
        cmocka_unit_test(a_table_that_cannot_be_attached_is_detached),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
