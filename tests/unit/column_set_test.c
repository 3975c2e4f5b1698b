/* Column sets, projections between them, and the metadata blobs that store them. */
#include "storage_support.h"

#include "storage/table/column_set.h"
#include "storage/table/meta_blob.h"

static struct column_set *columns_abc(void)
{
    const struct slice names[] = {slice_of("a"), slice_of("b"), slice_of("c")};
    struct column_set *columns;
    size_t positions[COUNT_OF(names)];

    assert_ok(column_set_new(NULL, &columns));
    assert_ok(column_set_merge(columns, names, COUNT_OF(names), positions));
    return columns;
}

static void merging_prefers_exact_names_and_adds_new_ones(void **state)
{
    const struct slice names[] = {slice_of("A"), slice_of("B"), slice_of("a"), slice_of("x,y")};
    const size_t expected[] = {3, 1, 0, 4};
    struct column_set *old = columns_abc();
    struct column_set *columns;
    struct buffer header = {0};
    size_t positions[COUNT_OF(names)];

    (void)state;
    assert_ok(column_set_copy(old, &columns));
    assert_ok(column_set_merge(columns, names, COUNT_OF(names), positions));
    assert_memory_equal(positions, expected, sizeof expected);
    column_set_add_header(columns, &header);
    assert_text(buffer_slice(&header), "a,b,c,A,\"x,y\"\n");
    assert_int_equal(column_set_find_id(columns, 5), 4);
    assert_true(column_set_extends(columns, old));
    assert_false(column_set_extends(old, columns));
    buffer_release(&header);
    column_set_release(columns);
    column_set_release(old);
}

static void a_stored_column_set_keeps_all_that_is_known_of_a_column(struct kv *kv)
{
    const struct column price = {
        0, slice_of("price"), {TYPE_DECIMAL, 9, 2}, true, COLLATION_LSN, 5, 300};
    struct column_set *columns = columns_abc();
    uint64_t id;

    assert_ok(column_set_add(columns, price));
    assert_ok(column_set_store(columns, kv, TABLE, &id));
    column_set_release(columns);
    assert_ok(column_set_load(kv, TABLE, id, &columns));
    assert_int_equal(columns->count, 4);
    assert_int_equal(columns->next_id, 5);

    const struct column *loaded = &columns->items[3];
    assert_int_equal(loaded->id, 4);
    assert_text(loaded->name, "price");
    assert_memory_equal(&loaded->type, &price.type, sizeof price.type);
    assert_true(loaded->is_declared);
    assert_int_equal(loaded->collation, COLLATION_LSN);
    assert_int_equal(loaded->type_mask, 5);
    assert_int_equal(loaded->first_batch, 300);
    column_set_release(columns);

    assert_ok(meta_blob_put(kv, TABLE, slice_of("\x02\x01"), &id));
    assert_int_equal(column_set_load(kv, TABLE, id, &columns), EUCLEAN);
    assert_null(columns);
}

/* The new columns are the old c, another column called b, and the old a. */
static void expect_projected(bool by_name, const char *text, uint64_t fields, const char *expected)
{
    struct column_set *from = columns_abc();
    struct column_set *to;
    struct projection projection = {0};
    struct row row = {.fields = fields, .text = slice_of(text)};
    struct buffer room = {0};

    assert_ok(column_set_new(from, &to));
    assert_ok(column_set_add(to, from->items[2]));
    assert_ok(column_set_add(to, (struct column){.name = slice_of("b")}));
    assert_ok(column_set_add(to, from->items[0]));
    assert_ok(projection_init(&projection, from, to, by_name));
    assert_ok(projection_apply(&projection, &row, &room));
    assert_text(row.text, expected);
    assert_int_equal(row.fields, fields ? 3 : 0);
    projection_release(&projection);
    buffer_release(&room);
    column_set_release(from);
    column_set_release(to);
}

static void a_projection_follows_ids_and_names_only_if_asked(void **state)
{
    (void)state;
    expect_projected(false, "\"1,5\",2,3", 3, "3,,\"1,5\"");
    expect_projected(true, "\"1,5\",2,3", 3, "3,2,\"1,5\"");
    expect_projected(true, "1", 1, ",,1");
    expect_projected(true, "", 0, "");
}

static void metadata_blobs_share_an_id_only_if_their_bytes_are_equal(struct kv *kv)
{
    struct buffer bytes = {0};
    struct kv_key kv_key;
    uint64_t first;
    uint64_t id;

    assert_ok(meta_blob_put(kv, TABLE, slice_of("text"), &first));
    assert_ok(meta_blob_put(kv, TABLE, slice_of("text"), &id));
    assert_int_equal(id, first);

    /* In another table, other bytes already have that id. */
    assert_ok(kv_put(kv, kv_key_in(&kv_key, KEYSPACE_META_BLOB, TABLE + 1, id), slice_of("other")));
    assert_ok(meta_blob_copy(kv, TABLE, TABLE + 1, &id));
    assert_int_equal(id, first + 1);
    assert_ok(meta_blob_get(kv, TABLE + 1, id, &bytes));
    assert_text(buffer_slice(&bytes), "text");
    assert_ok(meta_blob_get(kv, TABLE, 0, &bytes));
    assert_int_equal(bytes.size, 0);
    assert_int_equal(meta_blob_get(kv, TABLE, id, &bytes), EUCLEAN);
    buffer_release(&bytes);
}

static void a_stored_dialect_reads_back(struct kv *kv)
{
    struct slice names[] = {slice_of("id"), slice_of("name")};
    const struct dialect dialect = {
        .delimiter = ';', .spaced = true, .names = names, .name_count = 2};
    struct dialect loaded = {0};
    uint64_t id;

    assert_ok(meta_blob_put_struct(kv, TABLE, &dialect_type, &dialect, &id));
    assert_ok(meta_blob_get_dialect(kv, TABLE, id, &loaded));
    assert_int_equal(loaded.delimiter, ';');
    assert_true(loaded.spaced);
    assert_int_equal(loaded.name_count, 2);
    assert_text(loaded.names[1], "name");
    dialect_release(&loaded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_prefers_exact_names_and_adds_new_ones),
        UPDATE_TEST(a_stored_column_set_keeps_all_that_is_known_of_a_column),
        cmocka_unit_test(a_projection_follows_ids_and_names_only_if_asked),
        UPDATE_TEST(metadata_blobs_share_an_id_only_if_their_bytes_are_equal),
        UPDATE_TEST(a_stored_dialect_reads_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
