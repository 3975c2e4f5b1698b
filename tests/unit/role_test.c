/* What a file's path, and the table's definition, say is to be done with it. */
#include "table_support.h"

#include "storage/table/role.h"

static void the_directory_and_the_name_decide_a_role(struct table *table)
{
    assert_int_equal(role_of(table, "schema.sql"), ROLE_DEFINITION);
    assert_int_equal(role_of(table, "schema.sql~"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "a.csv"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "staging/schema.sql"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "staging/a.csv"), ROLE_DATA);
    assert_int_equal(role_of(table, "staging/review/a.csv.gz"), ROLE_DATA);
    assert_int_equal(role_of(table, "staging/a.csv.part"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "review/a.csv"), ROLE_PROPOSAL);
    assert_int_equal(role_of(table, "review/staging/a.csv"), ROLE_PROPOSAL);
}

static void anything_under_a_dot_or_an_underscore_is_only_stored(struct table *table)
{
    assert_int_equal(role_of(table, "staging/.a.csv"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "staging/_a.csv"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "staging/_temporary/0/a.csv"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "review/day/.hidden/a.csv"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "staging/day_1.x/a_b.csv"), ROLE_DATA);
}

static void a_definition_may_name_its_data_files(struct table *table)
{
    define(table, "PRIMARY KEY id WITH (files = 'orders*')");
    assert_int_equal(role_of(table, "staging/day/orders.out"), ROLE_DATA);
    assert_int_equal(role_of(table, "review/orders.out"), ROLE_PROPOSAL);
    assert_int_equal(role_of(table, "staging/orders/a.csv"), ROLE_PLAIN);
}

static void a_done_marker_matters_only_in_staging(struct table *table)
{
    assert_int_equal(role_of(table, "staging/a.csv.done"), ROLE_PLAIN);
    define(table, "PRIMARY KEY id WITH (done_marker = '.done')");
    assert_int_equal(role_of(table, "staging/a.csv"), ROLE_UNMARKED);
    assert_int_equal(role_of(table, "staging/a.csv.done"), ROLE_MARKER);
    assert_int_equal(role_of(table, "staging/.a.csv.done"), ROLE_PLAIN);
    assert_int_equal(role_of(table, "review/a.csv"), ROLE_PROPOSAL);
    assert_int_equal(role_of(table, "review/a.csv.done"), ROLE_PLAIN);
    assert_false(version_any_in_use(table));
}

static void only_scratch_files_are_made_beside_the_definition(void **state)
{
    static const char *const allowed[] = {
        "schema.sql~", ".schema.sql.swp", "#schema.sql#",   "4913",
        "sedAb3xYz",   "XXa1b2C3",        "tmp.Ab3dEf6hIj", ".goutputstream-AB12CD",
    };
    static const char *const refused[] = {"a.csv", "schema.csv", "a.csv.part", "notes", "incoming"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        assert_ok(role_check_place((struct file_place){FILE_TABLE, allowed[i]}));
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_ok(role_check_place((struct file_place){FILE_STAGING, refused[i]}));
        assert_int_equal(role_check_place((struct file_place){FILE_TABLE, refused[i]}), EACCES);
        assert_message(refused[i]);
        assert_message("cannot be made beside schema.sql; data files go in staging/");
    }
}

static void a_name_has_at_most_name_max_bytes(void **state)
{
    char name[NAME_MAX + 2] = "";

    (void)state;
    memset(name, 'n', NAME_MAX);
    assert_ok(role_check_place((struct file_place){FILE_REVIEW, name}));
    name[NAME_MAX] = 'n';
    assert_int_equal(role_check_place((struct file_place){FILE_REVIEW, name}), ENAMETOOLONG);
}

static void a_path_splits_into_its_area_and_the_rest(void **state)
{
    (void)state;
    assert_int_equal(path_area(slice_of("staging/review/a.csv")), AREA_STAGING);
    assert_int_equal(path_area(slice_of("review/a.csv")), AREA_REVIEW);
    assert_int_equal(path_area(slice_of("staging.csv")), AREA_TOP);
    assert_int_equal(path_area(slice_of("review")), AREA_TOP);
    assert_int_equal(path_area(slice_of("")), AREA_TOP);
    assert_text(path_below_top(slice_of("staging/day/a.csv")), "day/a.csv");
    assert_text(path_below_top(slice_of("review/a.csv")), "a.csv");
    assert_text(path_below_top(slice_of("schema.sql")), "schema.sql");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(the_directory_and_the_name_decide_a_role),
        TABLE_TEST(anything_under_a_dot_or_an_underscore_is_only_stored),
        TABLE_TEST(a_definition_may_name_its_data_files),
        TABLE_TEST(a_done_marker_matters_only_in_staging),
        cmocka_unit_test(only_scratch_files_are_made_beside_the_definition),
        cmocka_unit_test(a_name_has_at_most_name_max_bytes),
        cmocka_unit_test(a_path_splits_into_its_area_and_the_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
