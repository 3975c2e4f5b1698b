/* A whole store with one empty table, made afresh for each test. It has no background threads. */
#ifndef TESTS_UNIT_TABLE_SUPPORT_H
#define TESTS_UNIT_TABLE_SUPPORT_H

#include "storage_support.h"

#include "storage/table/version.h"
#include "value/key.h"

static struct {
    struct store *store;
    struct table *table; /* the one named "t" */
    size_t batches_announced;
} opened;

static const struct caller caller = {10, 20};

static inline void count_batch(void *context, const struct audit_line *line)
{
    (void)context;
    (void)line;
    opened.batches_announced++;
}

static inline void open_store(void)
{
    struct store_options options = {.create = true, .without_tasks = true, .on_batch = count_batch};

    assert_ok(store_open(&opened.store, fixture.path, &options));
}

static inline void close_store(void)
{
    table_release(opened.table);
    store_close(opened.store);
    memset(&opened, 0, sizeof opened);
}

/* Returns "t" anew. Every earlier pointer to a table is then invalid. */
static inline struct table *reopen_store(void)
{
    close_store();
    open_store();
    assert_ok(table_find(opened.store, "t", &opened.table));
    return opened.table;
}

/* The store keeps the table alive until it is dropped, so the caller gets no reference. */
static inline struct table *add_table(const char *name)
{
    struct table *table;

    assert_ok(table_create(opened.store, name, 0755, &caller, &table));
    table_release(table);
    return table;
}

static inline int store_fixture_make(void **state)
{
    (void)state;
    fixture_make_directory();
    open_store();
    opened.table = table_retain(add_table("t"));
    return 0;
}

/* A test that failed may still hold a version. Closing would abort before cmocka had said why. */
static inline int store_fixture_remove(void **state)
{
    bool can_close = opened.table && !version_any_in_use(opened.table);

    (void)state;
    if (can_close)
        close_store();
    return fixture_remove_directory() || !can_close;
}

struct table_test_body {
    void (*run)(struct table *table);
};

static inline void run_on_table(void **state)
{
    ((struct table_test_body *)*state)->run(opened.table);
}

/* A test is a function of the table "t", which has no definition yet. */
#define TABLE_TEST(test)                                                                           \
    {                                                                                              \
#test, run_on_table, store_fixture_make, store_fixture_remove, &(struct table_test_body)   \
        {                                                                                          \
            test                                                                                   \
        }                                                                                          \
    }

static inline void write_file(struct table *table, struct file_place place, const char *text)
{
    struct handle *handle;
    struct attributes made;

    assert_ok(handle_create(table, place, 0644, O_WRONLY | O_TRUNC, &caller, &handle, &made));
    assert_ok(handle_write(handle, text, strlen(text), 0));
    if (handle_finish(handle))
        fail_msg("%s", error_message());
    handle_close(handle);
}

/* Each of these three makes one batch, which must be applied. An undo makes more. */
static inline void define(struct table *table, const char *definition)
{
    write_file(table, (struct file_place){FILE_TABLE, "schema.sql"}, definition);
}

static inline void deliver(struct table *table, const char *rows)
{
    write_file(table, (struct file_place){FILE_STAGING, "a.csv"}, rows);
}

static inline void command(struct table *table, const char *line)
{
    if (table_command(table, slice_of(line), &caller))
        fail_msg("%s", error_message());
}

struct encoded_key {
    size_t size;
    char data[ENCODED_KEY_MAX];
};

/* `values` has one for each of the key's columns, and then NULL. */
static inline struct encoded_key encode_key(const struct version *version,
                                            const char *const *values)
{
    const struct definition *definition = version->definition;
    struct encoded_key key = {0};
    char *end = key.data;

    for (size_t i = 0; values[i]; i++)
        end = key_write_part(end, definition->key_types[i], slice_of(values[i]));
    key.size = (size_t)(end - key.data) - definition_key_suffix_size(definition);
    return key;
}

static inline struct slice key_slice(const struct encoded_key *key)
{
    return (struct slice){key->data, key->size};
}

#endif
