/*
 * Each action is run once for every allocation, write and sync that it makes, with that one
 * failing. It must do all of its work, or give an error and change no row; and leak nothing.
 */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "api/store.h"
#include "base/hash.h"
#include "store_faults.h"

#define DEFINITION "PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone = 1 PARTITIONED BY v"
#define SECOND_FILE                                                                                \
    "id,n,v,extra,gone\n1,2,b,new,0\n2,2,,,1\n3,0,late,,0\n4,1,c,,0\n4,2,d,,0\n,,,,\n,1,e,,0\n"

static const struct fault faults[] = {
    {"an allocation", ENOMEM, .lasts = false},
    {"all allocations from one on", ENOMEM, .lasts = true},
    {"a write or sync", EIO, .lasts = false},
    {"all writes and syncs from one on", ENOSPC, .lasts = true},
    {"a write that reaches the disk", EIO, .lasts = true, .takes_place = true},
};

static const struct caller caller;
static char folder[] = "/dev/shm/upsertfs-test-XXXXXX";
static struct buffer large_file;
static struct buffer many_rows; /* enough for lanes and ranges, and with some rejects */

static struct store *store;
static struct table *table;

/* ---- Using a store ---- */

static int open_store(void)
{
    struct store_options options = {.create = true, .without_tasks = true};

    return store_open(&store, "store", &options);
}

static void close_store(void)
{
    table_release(table);
    if (store)
        store_close(store);
    table = NULL;
    store = NULL;
}

static void reopen(void)
{
    close_store();
    assert_int_equal(open_store(), 0);
    table_find(store, "t", &table);
}

static int write_to(struct table *to, struct file_place place, int flags, struct slice bytes)
{
    struct handle *handle;
    struct attributes made;

    int err = handle_create(to, place, 0644, O_WRONLY | flags, &caller, &handle, &made);
    if (err)
        return err;
    err = handle_write(handle, bytes.data, bytes.size, 0);
    /* Whatever a sync says, it is the close that tells whether the file was applied. */
    if (!err && (flags & O_SYNC))
        handle_sync(handle);

    int outcome = handle_finish(handle);
    handle_close(handle);
    return err ? err : outcome;
}

static int stage(const char *name, int flags, const char *bytes)
{
    return write_to(table, (struct file_place){FILE_STAGING, name}, flags, slice_of(bytes));
}

static int define(struct table *defined, const char *definition)
{
    return write_to(defined, (struct file_place){FILE_TABLE, "schema.sql"}, O_TRUNC,
                    slice_of(definition));
}

static int command(const char *line)
{
    return table_command(table, slice_of(line), &caller);
}

/* Adds a view's bytes to a digest. A table that is not there has none. */
static int digest_view(const char *name, const char *path, uint64_t *digest)
{
    static char bytes[1 << 20];
    struct table *found = NULL;
    struct view *view;
    size_t size = 0;

    int err = table_find(store, name, &found);
    if (err)
        return err == ENOENT ? 0 : err;
    err = view_open(found, path, &view);
    if (!err) {
        err = view_read(view, bytes, sizeof bytes, 0, &size);
        view_close(view);
    }
    table_release(found);
    if (size)
        *digest = hash_slice((struct slice){bytes, size}, *digest);
    return err;
}

struct state {
    uint64_t rows;
    uint64_t explanations;
};

static struct state observe(void)
{
    static const char *const views[] = {"plan.csv", "rejects.csv", "events.csv", "columns.csv"};
    struct state state = {0};

    assert_int_equal(digest_view("t", "current.csv", &state.rows), 0);
    assert_int_equal(digest_view("follower", "current.csv", &state.explanations), 0);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        assert_int_equal(digest_view("t", views[i], &state.explanations), 0);
    return state;
}

/* ---- What is made ready, beyond a table whose batch 2 is a.csv ---- */

static int add_second_file(void)
{
    return stage("b.csv", O_TRUNC, SECOND_FILE);
}

static int add_two_files(void)
{
    int err = add_second_file();

    return err ? err : stage("c.csv", O_TRUNC, "id,n,v\n5,1,e\n");
}

static int propose(void)
{
    return write_to(table, (struct file_place){FILE_REVIEW, "b.csv"}, 0, slice_of(SECOND_FILE));
}

static int add_follower(void)
{
    struct table *follower = NULL;

    int err = table_create(store, "follower", 0755, &caller, &follower);
    if (!err)
        err = define(follower, "CREATE TABLE follower () FROM t");
    table_release(follower);
    return err;
}

static int take_snapshots(void)
{
    return define(table, DEFINITION " WITH (load = 'snapshot')");
}

/* ---- Actions ---- */

static int add_large_file(void)
{
    return stage("large.csv", O_TRUNC, buffer_string(&large_file));
}

static int add_many_rows(void)
{
    return stage("many.csv", O_TRUNC, buffer_string(&many_rows));
}

static int add_synced_file(void)
{
    return stage("large.csv", O_TRUNC | O_SYNC, buffer_string(&large_file));
}

static int append(void)
{
    return stage("a.csv", O_APPEND, "1,5,appended\n");
}

static int stream(void)
{
    return stage("a.csv", O_APPEND | O_SYNC, "1,5,streamed\n");
}

static int append_and_be_held(void)
{
    int err = stage("a.csv", O_APPEND, ",5,no key\n");

    assert_int_not_equal(err, 0);
    return err == EBADMSG ? 0 : err;
}

static int approve(void)
{
    return file_rename(table, (struct file_place){FILE_REVIEW, "b.csv"},
                       (struct file_place){FILE_STAGING, "b.csv"}, true, &caller);
}

static int redefine(void)
{
    return define(table, "CREATE TABLE t (total decimal(9,2) DEFAULT 1) " DEFINITION);
}

static int restore(void)
{
    return command("restore 2");
}

static int undo(void)
{
    return command("undo 3");
}

static int drop_column(void)
{
    return command("drop column extra");
}

static int expire(void)
{
    return command("expire 4");
}

static int drop(void)
{
    return command("drop t");
}

static int feed_follower(void)
{
    uint64_t digest = 0;

    return digest_view("follower", "current.csv", &digest);
}

/* The bytes must be the same as they are without a fault. */
static int read_views(void)
{
    static const char *const views[] = {
        "current.csv",      "changes.csv",     "history.csv",        "events.csv",
        "rejects.csv",      "audit.csv",       "batches/3/plan.csv", "batches/2/current.csv",
        "batches/3/source", "keys/1/plan.csv", "keys/1/history.csv", "partitions/v=b/current.csv",
    };
    int err = 0;

    for (size_t i = 0; i < COUNT_OF(views) && !err; i++) {
        uint64_t digest = 0;
        uint64_t expected = 0;

        err = digest_view("t", views[i], &digest);

        const struct fault *fault = atomic_exchange(&armed, NULL);
        if (!err) {
            assert_int_equal(digest_view("t", views[i], &expected), 0);
            assert_int_equal(digest, expected);
        }
        armed = fault;
    }
    return err;
}

static int compact(void)
{
    uint64_t before;
    uint64_t after;

    close_store();
    return store_compact("store", &(struct maintenance){0}, &before, &after);
}

/* ---- The sweep ---- */

struct trial {
    const char *name;
    int (*prepare)(void);
    int (*act)(void);
    bool finishes_later; /* once begun, it is carried out even if it gives an error */
    long calls_skipped;  /* after each one that is tried, where there are thousands alike */
};

static const struct trial trials[] = {
    {"a small file", .act = add_second_file},
    {"a large file", .act = add_large_file},
    {"many rows", .act = add_many_rows, .calls_skipped = 22},
    {"a synced file", .act = add_synced_file},
    {"a snapshot", take_snapshots, .act = add_second_file},
    {"an append", .act = append},
    {"a stream", .act = stream},
    {"a held append", .act = append_and_be_held},
    {"a proposal", .act = propose},
    {"an approval", propose, .act = approve},
    {"a definition", .act = redefine},
    {"restore", add_second_file, .act = restore},
    {"undo", add_two_files, undo, .finishes_later = true},
    {"drop column", add_second_file, .act = drop_column},
    {"expire", add_two_files, .act = expire},
    {"drop", .act = drop},
    {"a follower", add_follower, .act = feed_follower},
    {"reading", add_two_files, .act = read_views},
    {"compact", add_large_file, .act = compact},
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void start_afresh(const struct trial *trial)
{
    close_store();
    remove_tree("store");
    assert_int_equal(open_store(), 0);
    assert_int_equal(table_create(store, "t", 0755, &caller, &table), 0);
    assert_int_equal(define(table, DEFINITION), 0);
    assert_int_equal(stage("a.csv", O_TRUNC, "id,n,v\n1,1,a\n2,1,a\n3,1,a\n"), 0);
    assert_int_equal(trial->prepare ? trial->prepare() : 0, 0);
}

static size_t count_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    size_t count = 0;

    assert_non_null(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* Gives what is wrong with the store after an action that gave `err`, or NULL. */
static const char *score_line(const struct trial *trial, const struct fault *fault, int err,
                              struct state before, struct state after)
{
    bool may_be_done = trial->finishes_later || fault->takes_place;
    struct check_totals totals;
    uint64_t rows = 0;

    if (err && err != fault->error && !(err == EIO && fault->error == ENOSPC))
        return "it gave another error";
    /* After a failed write of its meta page, LMDB serves nothing until it is opened again. */
    int read_error = store ? digest_view("t", "current.csv", &rows) : 0;
    if (read_error && (read_error != EIO || fault->error == ENOMEM))
        return "the table cannot be read";
    if (store && !read_error && !may_be_done && rows != (err ? before : after).rows)
        return "the rows are wrong";

    reopen();
    struct state now = observe();
    if (!err && memcmp(&now, &after, sizeof now) != 0)
        return "it succeeded without doing all of its work";
    if (err && now.rows != before.rows && !(may_be_done && now.rows == after.rows))
        return "it failed, but changed rows";
    if (err && now.rows != after.rows && (trial->act() || observe().rows != after.rows))
        return "it cannot be tried again";
    close_store();
    return store_check("store", &(struct maintenance){0}, &totals) ? "the store fails its check"
                                                                   : NULL;
}

static void every_fault_leaves_all_or_nothing(void **state)
{
    const struct trial *trial = *state;
    size_t failures = 0;

    start_afresh(trial);
    struct state before = observe();
    assert_int_equal(trial->act(), 0);
    reopen();
    struct state after = observe();
    close_store();
    size_t descriptors = count_descriptors();

    for (const struct fault *fault = faults; fault < faults + COUNT_OF(faults); fault++) {
        bool has_struck = true;

        for (long call = 1; has_struck; call += 1 + trial->calls_skipped) {
            start_afresh(trial);
            fault_arm(fault, call);
            int err = trial->act();
            has_struck = fault_disarm();
            failures += err != 0;

            const char *wrong = score_line(trial, fault, err, before, after);
            if (wrong)
                fail_msg("failing %s, at call %ld: %s (%d: %s)", fault->name, call, wrong, err,
                         error_message());
        }
    }
    assert_true(failures > 0);
    assert_int_equal(count_descriptors(), descriptors);
}

static int set_up(void **state)
{
    (void)state;
    buffer_add_string(&large_file, "id,n,v\n");
    for (int id = 0; id < 300; id++)
        buffer_printf(&large_file, "%d,3,%01000d\n", id, id % 3);
    buffer_add_string(&many_rows, "id,n,v,w\n");
    for (int row = 0; row < 6000; row++)
        buffer_printf(&many_rows, "%d,%s,a,%0250d\n", row * 7919 % 10007, row % 500 ? "3" : "",
                      row);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int tear_down(void **state)
{
    (void)state;
    fault_disarm();
    close_store();
    buffer_release(&large_file);
    buffer_release(&many_rows);
    return remove_tree(folder);
}

int main(int count, char **words)
{
    struct CMUnitTest tests[COUNT_OF(trials)];

    for (size_t i = 0; i < COUNT_OF(trials); i++)
        tests[i] = (struct CMUnitTest){trials[i].name, every_fault_leaves_all_or_nothing,
                                       .initial_state = (void *)&trials[i]};
    if (count > 1)
        cmocka_set_test_filter(words[1]);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
