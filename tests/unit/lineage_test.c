/* Which column is which, through drops, restores and undos. */
#include "table_support.h"

#include "storage/table/lineage.h"

/* Checks the newest columns, each with its position after `batch`: "id=0 new=- ". */
static void expect_origins(struct table *table, uint64_t batch, const char *expected)
{
    struct version *version = version_published(table);
    struct projection projection = {0};
    struct buffer origins = {0};

    assert_ok(lineage_trace(table->db, version, batch, &projection));
    assert_int_equal(projection.count, version->columns->count);
    for (size_t i = 0; i < projection.count; i++) {
        buffer_add_slice(&origins, version->columns->items[i].name);
        if (projection.origins[i] == NAME_UNKNOWN)
            buffer_add_string(&origins, "=- ");
        else
            buffer_printf(&origins, "=%zu ", projection.origins[i]);
    }
    assert_string_equal(buffer_string(&origins), expected);
    buffer_release(&origins);
    projection_release(&projection);
    version_release(version);
}

/* Makes batches 1 and 2. */
static void start(struct table *table)
{
    define(table, "PRIMARY KEY id");
    deliver(table, "id,a,b\n1,x,y\n");
}

static void a_column_is_followed_as_others_come_and_go(struct table *table)
{
    start(table);
    expect_origins(table, 2, "id=0 a=1 b=2 ");
    deliver(table, "id,c\n2,z\n");
    command(table, "drop column a");
    expect_origins(table, 2, "id=0 b=2 c=- ");
    expect_origins(table, 3, "id=0 b=2 c=3 ");
    expect_origins(table, 4, "id=0 b=1 c=2 ");
}

static void a_new_column_with_a_dropped_ones_name_is_another(struct table *table)
{
    start(table);
    command(table, "drop column a");
    deliver(table, "id,a\n2,z\n");
    expect_origins(table, 2, "id=0 b=2 a=- ");
}

static void a_column_that_a_restore_brings_back_is_the_same(struct table *table)
{
    start(table);
    deliver(table, "id,a,b\n2,x,y\n");
    command(table, "drop column a");
    command(table, "restore 3");
    expect_origins(table, 2, "id=0 a=1 b=2 ");
    expect_origins(table, 3, "id=0 a=1 b=2 ");
    expect_origins(table, 5, "id=0 a=1 b=2 ");
}

static void a_column_is_followed_through_several_restores(struct table *table)
{
    start(table);
    command(table, "drop column a");
    command(table, "restore 2");
    command(table, "drop column a");
    command(table, "drop column b");
    command(table, "restore 4");
    expect_origins(table, 2, "id=0 a=1 b=2 ");
    expect_origins(table, 4, "id=0 a=1 b=2 ");
}

static void a_restore_fills_a_namesake_with_the_old_columns_values(struct table *table)
{
    start(table);
    command(table, "drop column a");
    deliver(table, "id,a,c\n2,z,z\n");
    command(table, "restore 2");
    expect_origins(table, 2, "id=0 b=2 a=1 c=- ");
}

static void a_restore_to_after_a_drop_does_not_join_namesakes(struct table *table)
{
    start(table);
    command(table, "drop column a");
    deliver(table, "id,a\n2,z\n");
    command(table, "drop column a");
    command(table, "restore 4");
    expect_origins(table, 2, "id=0 b=2 a=- ");
    expect_origins(table, 4, "id=0 b=1 a=2 ");
}

static void an_undo_keeps_the_columns(struct table *table)
{
    start(table);
    command(table, "drop column a");
    command(table, "restore 2");
    deliver(table, "id,c\n2,z\n");
    deliver(table, "id,a\n3,z\n");
    command(table, "undo 5");
    expect_origins(table, 2, "id=0 a=1 b=2 c=- ");
    expect_origins(table, 6, "id=0 a=1 b=2 c=3 ");
}

static void a_missing_batch_is_damage(struct table *table)
{
    struct projection projection = {0};

    start(table);
    struct version *version = version_published(table);
    assert_int_equal(lineage_trace(table->db, version, 9, &projection), EUCLEAN);
    projection_release(&projection);
    version_release(version);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_column_is_followed_as_others_come_and_go),
        TABLE_TEST(a_new_column_with_a_dropped_ones_name_is_another),
        TABLE_TEST(a_column_that_a_restore_brings_back_is_the_same),
        TABLE_TEST(a_column_is_followed_through_several_restores),
        TABLE_TEST(a_restore_fills_a_namesake_with_the_old_columns_values),
        TABLE_TEST(a_restore_to_after_a_drop_does_not_join_namesakes),
        TABLE_TEST(an_undo_keeps_the_columns),
        TABLE_TEST(a_missing_batch_is_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
