/* Rewinding a version's entries through the plans of the batches that decided about them. */
#include "table_support.h"

#include "storage/table/history_cursor.h"

static struct version *version;
static struct history_cursor history;

static void open_history(struct table *table)
{
    version = version_published(table);
    history_init(&history, table->db, version);
}

static void close_history(void)
{
    history_release(&history);
    version_release(version);
}

/* Valid until the next call. */
static struct slice key_of(const char *id)
{
    static struct encoded_key key;

    key = encode_key(version, (const char *[]){id, NULL});
    return key_slice(&key);
}

/* NULL stands for no live row. */
static void expect_row(const struct row *row, const char *expected)
{
    assert_int_equal(row_is_live(row), expected != NULL);
    if (expected)
        assert_text(row->text, expected);
}

static struct entry entry_as_of(const char *id, uint64_t batch)
{
    struct entry entry;

    assert_ok(history_find(&history, key_of(id), &entry));
    assert_ok(history_seek_as_of(&history, &entry, batch));
    return entry;
}

/* Both ways to seek must agree. */
static void expect_row_as_of(const char *id, uint64_t batch, const char *expected)
{
    struct entry entry = entry_as_of(id, batch);

    expect_row(&entry.row, expected);
    assert_ok(history_find(&history, key_of(id), &entry));
    assert_ok(history_seek_row_as_of(&history, &entry, batch));
    expect_row(&entry.row, expected);
}

static void expect_change(const char *id, uint64_t batch, const char *old, const char *new)
{
    const struct decision *found;
    struct row before;
    struct row after;
    struct history_cursor plans;

    /* The decision must outlast the look-ups of history_change, so it has a cursor of its own. */
    history_init(&plans, history.kv, version);
    assert_ok(history_decision(&plans, batch, key_of(id), &found));
    struct decision decision = *found;
    decision.has_after = false;
    assert_ok(history_change(&history, batch, &decision, &before, &after));
    expect_row(&before, old);
    expect_row(&after, new);
    history_release(&plans);
}

/* Key "k" meets every action. The comments give the batches' numbers. */
static void make_past(struct table *table)
{
    define(table, "PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone = 1");
    deliver(table, "id,n,v,gone\nk,1,a,0\n");     /* 2: insert */
    deliver(table, "id,n,v,gone\nother,1,a,0\n"); /* 3 */
    deliver(table, "id,n,v,gone\nk,2,b,0\n");     /* 4: update */
    deliver(table, "id,n,v,gone\nk,3,b,0\n");     /* 5: unchanged */
    deliver(table, "id,n,v,gone\nk,1,z,0\n");     /* 6: late */
    deliver(table, "id,n,v,gone\nk,4,,1\n");      /* 7: delete */
    deliver(table, "id,n,v,gone\nk,5,c,0\n");     /* 8: insert */
}

static void a_row_is_rewound_to_each_batch(struct table *table)
{
    static const char *const rows[] = {NULL,    NULL,    "k,1,a", "k,1,a", "k,2,b",
                                       "k,2,b", "k,2,b", NULL,    "k,5,c"};

    make_past(table);
    open_history(table);
    deliver(table, "id,n,v,gone\nk,6,after the version,0\n");
    for (uint64_t batch = 0; batch < COUNT_OF(rows); batch++) {
        expect_row_as_of("k", batch, rows[batch]);
        expect_row_as_of("other", batch, batch < 3 ? NULL : "other,1,a");
        expect_row_as_of("never", batch, NULL);
    }
    close_history();
}

static void an_entry_is_rewound_to_what_it_was(struct table *table)
{
    struct buffer sequences[6] = {0};
    uint64_t changed_in[COUNT_OF(sequences)];
    static const char *const lines[] = {"1,a,0", "2,b,0", "3,b,0", "1,z,0", "4,,1", "5,c,0"};
    char file[64];

    define(table, "PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone = 1");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct entry entry;

        snprintf(file, sizeof file, "id,n,v,gone\nk,%s\n", lines[i]);
        deliver(table, file);
        open_history(table);
        assert_ok(history_find(&history, key_of("k"), &entry));
        buffer_set(&sequences[i], entry.sequence);
        changed_in[i] = entry.row.changed_in;
        close_history();
    }

    open_history(table);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct entry entry = entry_as_of("k", i + 2);

        assert_int_equal(entry.batch, i + 2);
        assert_int_equal(entry.row.changed_in, changed_in[i]);
        assert_slice(entry.sequence, buffer_slice(&sequences[i]));
        buffer_release(&sequences[i]);
    }
    assert_int_equal(entry_as_of("k", 1).batch, 0);
    assert_int_equal(entry_as_of("k", 1).sequence.size, 0);
    close_history();
}

static void delete_plan(struct table *table, uint64_t batch)
{
    struct kv_key prefix;

    assert_ok(kv_delete_all(table->db, kv_key_in(&prefix, KEYSPACE_PLAN, table->id, batch)));
}

static void a_seek_reads_only_the_plans_on_its_chain(struct table *table)
{
    struct entry entry;

    make_past(table);
    open_history(table);
    delete_plan(table, 3);
    expect_row_as_of("k", 2, "k,1,a");

    history_trim(&history);
    delete_plan(table, 5);
    delete_plan(table, 6);
    assert_ok(history_find(&history, key_of("k"), &entry));
    assert_ok(history_seek_row_as_of(&history, &entry, 2));
    expect_row(&entry.row, "k,1,a");
    assert_ok(history_find(&history, key_of("k"), &entry));
    assert_int_equal(history_seek_as_of(&history, &entry, 2), EUCLEAN);
    close_history();
}

static void a_change_has_its_rows_even_if_the_plan_omits_the_later(struct table *table)
{
    struct row live = {.fields = 1};
    struct row none = {0};

    make_past(table);
    open_history(table);
    expect_change("k", 2, NULL, "k,1,a");
    expect_change("k", 4, "k,1,a", "k,2,b");
    expect_change("k", 7, "k,2,b", NULL);
    assert_text(change_type_before(&live), "update_preimage");
    assert_text(change_type_before(&none), "delete");
    assert_text(change_type_after(&live), "update_postimage");
    assert_text(change_type_after(&none), "insert");
    close_history();
}

static void an_old_row_has_its_own_columns_until_it_is_projected(struct table *table)
{
    struct buffer room = {0};

    define(table, "PRIMARY KEY id");
    deliver(table, "id,a,b\nk,1,2\n");
    deliver(table, "id,a,b\nk,3,4\n");
    command(table, "drop column a");
    open_history(table);
    expect_row_as_of("k", 4, "k,4");
    expect_row_as_of("k", 3, "k,3,4");
    expect_change("k", 3, "k,2", "k,4");

    for (uint64_t batch = 2; batch <= 4; batch++) {
        struct entry entry = entry_as_of("k", batch);

        assert_ok(history_project(&history, batch, &entry.row, &room));
        expect_row(&entry.row, batch == 2 ? "k,2" : "k,4");
    }
    buffer_release(&room);
    close_history();
}

/* The size of a view's lines, without its header. */
static size_t body_size(struct table *table, const char *path)
{
    char bytes[4096];
    struct view *view;
    size_t size;

    assert_ok(view_open(table, path, &view));
    assert_ok(view_read(view, bytes, sizeof bytes - 1, 0, &size));
    view_close(view);
    bytes[size] = '\0';
    return size - strcspn(bytes, "\n") - 1;
}

static void measuring_gives_the_size_of_the_changes_under_the_newest_columns(struct table *table)
{
    struct view_sizes total = {0};

    make_past(table);
    size_t size_with_v = body_size(table, "changes.csv");
    command(table, "drop column v");
    open_history(table);
    for (uint64_t batch = 1; batch <= version_number(version); batch++) {
        struct batch_meta meta;

        assert_ok(batch_load_meta(&meta, table->db, table->id, batch));
        assert_ok(history_measure(&history, &meta));
        view_sizes_add(&total, &meta.sizes);
    }
    size_t size = csv_stats_size(total.changes, version->columns->count);
    assert_int_equal(total.changes.rows, 6);
    assert_int_equal(total.closed.rows, 2);
    assert_int_equal(size, size_with_v - 6 * strlen(",a"));
    close_history();
}

/* There are more batches than either cache has slots. */
static void a_long_history_is_right_whatever_the_caches_hold(struct table *table)
{
    enum {
        LAST = 1100
    };
    char text[64];

    define(table, "PRIMARY KEY id");
    for (int batch = 2; batch <= LAST; batch++) {
        snprintf(text, sizeof text, "id,v\nk,%d\n", batch);
        deliver(table, text);
    }
    open_history(table);
    for (int batch = 2; batch <= LAST; batch++) {
        const struct batch_summary *summary;
        struct batch_meta meta;

        assert_ok(batch_load_meta(&meta, table->db, table->id, batch));
        assert_ok(history_batch_summary(&history, batch, &summary));
        assert_int_equal(summary->number, batch);
        assert_int_equal(summary->columns, meta.state.columns);
    }
    expect_row_as_of("k", 2, "k,2");
    expect_row_as_of("k", 600, "k,600");
    close_history();
}

static void the_cache_keeps_to_its_budget_and_can_be_trimmed(struct table *table)
{
    enum {
        KEYS = 300,
        LAST = 30,
        CACHE_SIZE = 64 << 10
    };
    struct buffer file = {0};
    char id[16];
    char row[64];

    define(table, "PRIMARY KEY id");
    for (int batch = 2; batch <= LAST; batch++) {
        buffer_set(&file, slice_of("id,v\n"));
        for (int key = 0; key < KEYS; key++)
            buffer_printf(&file, "%03d,%040d\n", key, batch);
        deliver(table, buffer_string(&file));
    }
    buffer_release(&file);

    table->store->budget.cache_size = CACHE_SIZE;
    open_history(table);
    for (int key = 0; key < KEYS; key += 7) {
        snprintf(id, sizeof id, "%03d", key);
        snprintf(row, sizeof row, "%s,%040d", id, 2);
        expect_row_as_of(id, 2, row);
        assert_in_range(history.readers_size, 1, CACHE_SIZE);
    }
    assert_true(history_footprint(&history) > history.readers_size);
    history_trim(&history);
    assert_int_equal(history_footprint(&history), 0);
    expect_row_as_of(id, 2, row);
    close_history();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_row_is_rewound_to_each_batch),
        TABLE_TEST(an_entry_is_rewound_to_what_it_was),
        TABLE_TEST(a_seek_reads_only_the_plans_on_its_chain),
        TABLE_TEST(a_change_has_its_rows_even_if_the_plan_omits_the_later),
        TABLE_TEST(an_old_row_has_its_own_columns_until_it_is_projected),
        TABLE_TEST(measuring_gives_the_size_of_the_changes_under_the_newest_columns),
        TABLE_TEST(a_long_history_is_right_whatever_the_caches_hold),
        TABLE_TEST(the_cache_keeps_to_its_budget_and_can_be_trimmed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
