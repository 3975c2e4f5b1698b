/* Keys with uuid columns: folding their case, and carrying a spelling between a key and a row. */
#include "table_support.h"

#include "storage/table/uuid_key.h"

#define UPPER "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
#define LOWER "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
#define BRACED "{FFeeBC999C0B4EF8BB6D6BB9BD380A22}"
#define BRACED_LOWER "{ffeebc999c0b4ef8bb6d6bb9bd380a22}"

#define KEY(...) encode_key(version, (const char *[]){__VA_ARGS__, NULL})

static struct version *version;
static struct uuid_key uuids;

/* A table settles how it compares its key with its first row. */
static void start(struct table *table, const char *definition, const char *first_file)
{
    define(table, definition);
    deliver(table, first_file);
    version = version_published(table);
    uuid_key_init(&uuids, version->definition, version->columns);
}

/* The key has other parts before, between and after its uuids, and not in the row's order. */
static void start_compound(struct table *table)
{
    start(table,
          "CREATE TABLE t (note text, b uuid, n int, a uuid, name text, last text, other uuid)"
          " PRIMARY KEY (n, a, name, b, last)",
          "note,b,n,a,name,last,other\nx," UPPER ",1," UPPER ",x,x,\n");
}

static void expect_folded(struct encoded_key key, struct encoded_key expected)
{
    uuid_key_fold(&uuids, key.data, key.size);
    assert_slice(key_slice(&key), key_slice(&expected));
}

static void expect_key_spelled(const char *row, struct encoded_key key, struct encoded_key expected)
{
    uuid_key_spell_as_row(&uuids, slice_of(row), key.data, key.size);
    assert_slice(key_slice(&key), key_slice(&expected));
}

static void expect_row_spelled(struct encoded_key key, const char *text, const char *expected)
{
    struct buffer row = {0};

    buffer_add_string(&row, text);
    uuid_key_spell_row(&uuids, key_slice(&key), &row);
    assert_text(buffer_slice(&row), expected);
    buffer_release(&row);
}

static void it_lists_the_parts_up_to_the_last_uuid(struct table *table)
{
    start_compound(table);
    assert_int_equal(uuids.count, 4);
    assert_int_equal(uuids.columns[0], NAME_UNKNOWN);
    assert_int_equal(uuids.columns[1], 3);
    assert_int_equal(uuids.columns[2], NAME_UNKNOWN);
    assert_int_equal(uuids.columns[3], 1);
    version_release(version);
}

static void a_key_without_uuid_columns_is_left_alone(struct table *table)
{
    start(table, "CREATE TABLE t (id text, v uuid) PRIMARY KEY id", "id,v\n" UPPER "," UPPER "\n");
    assert_int_equal(uuids.count, 0);
    expect_folded(KEY(UPPER), KEY(UPPER));
    expect_row_spelled(KEY(LOWER), UPPER "," UPPER, UPPER "," UPPER);
    version_release(version);
}

static void a_key_of_one_uuid_is_folded_and_spelled(struct table *table)
{
    start(table, "CREATE TABLE t (v text, id uuid) PRIMARY KEY id", "v,id\nx," UPPER "\n");
    expect_folded(KEY(UPPER), KEY(LOWER));
    expect_key_spelled("x," UPPER, KEY(LOWER), KEY(UPPER));
    expect_row_spelled(KEY(UPPER), "x," LOWER, "x," UPPER);
    version_release(version);
}

/* The number 65 is encoded with the byte of "A". */
static void folding_changes_only_uuids_in_uuid_columns(struct table *table)
{
    start_compound(table);
    expect_folded(KEY("65", UPPER, UPPER, BRACED, "Z"), KEY("65", LOWER, UPPER, BRACED_LOWER, "Z"));
    expect_folded(KEY("65", "ABC-DEF", "", UPPER, "Z"), KEY("65", "ABC-DEF", "", LOWER, "Z"));
    version_release(version);
}

static void a_spelling_goes_between_a_key_and_the_right_fields(struct table *table)
{
    const char *spelled = "\"a,\"\"b\"\"\"," BRACED ",1," UPPER ",N,Z," UPPER;
    const char *folded = "\"a,\"\"b\"\"\"," BRACED_LOWER ",1," LOWER ",N,Z," UPPER;

    start_compound(table);
    struct encoded_key spelled_key = KEY("1", UPPER, "N", BRACED, "Z");
    struct encoded_key folded_key = KEY("1", LOWER, "N", BRACED_LOWER, "Z");
    expect_key_spelled(spelled, folded_key, spelled_key);
    expect_row_spelled(spelled_key, folded, spelled);
    expect_row_spelled(folded_key, spelled, folded);
    version_release(version);
}

static void a_row_that_lacks_the_field_changes_nothing(struct table *table)
{
    start(table, "CREATE TABLE t (v text, id uuid) PRIMARY KEY id", "v,id\nx," UPPER "\n");
    expect_key_spelled("", KEY(LOWER), KEY(LOWER));
    expect_key_spelled("x,SHORT", KEY(LOWER), KEY(LOWER));
    expect_row_spelled(KEY(UPPER), "x", "x");
    expect_row_spelled(KEY(UPPER), "x,short", "x,short");
    version_release(version);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(it_lists_the_parts_up_to_the_last_uuid),
        TABLE_TEST(a_key_without_uuid_columns_is_left_alone),
        TABLE_TEST(a_key_of_one_uuid_is_folded_and_spelled),
        TABLE_TEST(folding_changes_only_uuids_in_uuid_columns),
        TABLE_TEST(a_spelling_goes_between_a_key_and_the_right_fields),
        TABLE_TEST(a_row_that_lacks_the_field_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
