/* LMDB's table of readers: where it is made, and what the observers' slot keeps. */
#include "storage_support.h"

#include "storage/kv/reader_table.h"

enum {
    VALUE_SIZE = 1000,
    REWRITES = 30,
};

struct database {
    struct reader_table table;
    MDB_env *env;
    int fd;
};

static struct stat status_of(int directory, const char *name)
{
    struct stat status;

    assert_ok(fstatat(directory, name, &status, 0));
    return status;
}

static void expect_place_is_usable_and_removable(struct reader_table_place *place)
{
    struct stat readers = status_of(place->fd, KV_READERS_FILE);
    ino_t data = status_of(fixture.directory, KV_FILE).st_ino;

    assert_int_equal(status_of(AT_FDCWD, place->path).st_ino, status_of(place->fd, ".").st_ino);
    assert_int_equal(status_of(place->fd, KV_FILE).st_ino, data);
    assert_true(readers.st_size > 0 && readers.st_blocks * 512 >= readers.st_size);

    reader_table_remove_place(place);
    assert_int_equal(access(place->path, F_OK), -1);
    assert_int_equal(status_of(fixture.directory, KV_FILE).st_ino, data);
}

static void the_table_is_allocated_in_memory_beside_a_link_to_the_data(void **state)
{
    struct reader_table table = {0};
    struct reader_table_place place;
    int fd = fixture_open_file(KV_FILE);

    (void)state;
    assert_ok(reader_table_make(&table, &place, fixture.path, KV_FILE, fd));
    assert_true(slice_starts_with(slice_of(place.path), "/dev/shm/"));
    assert_false(slice_starts_with(slice_of(place.path), fixture.path));
    expect_place_is_usable_and_removable(&place);
    reader_table_release(&table);
    close(fd);
}

/* /proc has no link for the descriptor -1, which is how a machine without /proc looks. */
static void without_proc_it_is_in_the_stores_directory(void **state)
{
    struct reader_table table = {0};
    struct reader_table_place place;

    (void)state;
    assert_ok(reader_table_make(&table, &place, fixture.path, KV_FILE, -1));
    assert_true(slice_starts_with(slice_of(place.path), fixture.path));
    expect_place_is_usable_and_removable(&place);
    reader_table_release(&table);
}

static void a_failure_leaves_nothing_behind(void **state)
{
    struct reader_table table = {0};
    struct reader_table_place place;

    (void)state;
    assert_ok(unlinkat(fixture.directory, KV_FILE, 0));
    assert_int_equal(reader_table_make(&table, &place, fixture.path, KV_FILE, -1), ENOENT);
    assert_message("cannot make a temporary link to data.mdb");
    assert_int_equal(access(place.path, F_OK), -1);
    reader_table_release(&table);
}

/* Returns the id of the transaction. */
static size_t put_value(struct database *database, char byte)
{
    char bytes[VALUE_SIZE];
    MDB_txn *txn;
    MDB_dbi dbi;

    memset(bytes, byte, sizeof bytes);
    assert_ok(mdb_txn_begin(database->env, NULL, 0, &txn));
    assert_ok(mdb_dbi_open(txn, NULL, 0, &dbi));
    assert_ok(mdb_put(txn, dbi, &(MDB_val){1, "k"}, &(MDB_val){sizeof bytes, bytes}, 0));

    size_t id = mdb_txn_id(txn);
    assert_ok(mdb_txn_commit(txn));
    return id;
}

/* Points into the map, with no transaction to keep it valid, as for a reader in another process. */
static const char *find_value(struct database *database)
{
    MDB_txn *txn;
    MDB_dbi dbi;
    MDB_val value;

    assert_ok(mdb_txn_begin(database->env, NULL, MDB_RDONLY, &txn));
    assert_ok(mdb_dbi_open(txn, NULL, 0, &dbi));
    assert_ok(mdb_get(txn, dbi, &(MDB_val){1, "k"}, &value));
    mdb_txn_abort(txn);
    return value.mv_data;
}

static void database_open(struct database *database)
{
    struct reader_table_place place;

    *database = (struct database){.fd = fixture_open_file(KV_FILE)};
    assert_ok(reader_table_make(&database->table, &place, fixture.path, KV_FILE, database->fd));
    assert_ok(mdb_env_create(&database->env));
    assert_ok(mdb_env_open(database->env, place.path, MDB_NOTLS, 0600));
    reader_table_remove_place(&place);
    assert_ok(reader_table_take_slot(&database->table, database->env));
}

static void database_close(struct database *database)
{
    reader_table_release(&database->table);
    mdb_env_close(database->env);
    close(database->fd);
}

/* Returns the size of data.mdb afterwards. */
static off_t rewrite(struct database *database)
{
    for (int i = 0; i < REWRITES; i++) {
        put_value(database, 'z');
        find_value(database); /* which would clear the observers' slot, if it were given that one */
    }
    return status_of(fixture.directory, KV_FILE).st_size;
}

static void a_new_slot_keeps_nothing(void **state)
{
    struct database database;

    (void)state;
    database_open(&database);
    off_t size = rewrite(&database);
    assert_int_equal(rewrite(&database), size);
    assert_int_equal(faccessat(fixture.directory, KV_READERS_FILE, F_OK, 0), -1);
    database_close(&database);
}

static void the_slot_keeps_a_past_transaction_and_later_ones_until_it_is_cleared(void **state)
{
    struct database database;
    char expected[VALUE_SIZE];

    (void)state;
    database_open(&database);
    rewrite(&database);
    size_t transaction = put_value(&database, 'a');
    const char *first = find_value(&database);
    put_value(&database, 'b');
    const char *second = find_value(&database);

    reader_table_keep(&database.table, transaction);
    rewrite(&database);
    assert_memory_equal(first, memset(expected, 'a', VALUE_SIZE), VALUE_SIZE);
    assert_memory_equal(second, memset(expected, 'b', VALUE_SIZE), VALUE_SIZE);

    reader_table_keep(&database.table, SIZE_MAX);
    off_t size = rewrite(&database);
    assert_int_equal(rewrite(&database), size);
    database_close(&database);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(the_table_is_allocated_in_memory_beside_a_link_to_the_data),
        FILE_TEST(without_proc_it_is_in_the_stores_directory),
        FILE_TEST(a_failure_leaves_nothing_behind),
        FILE_TEST(a_new_slot_keeps_nothing),
        FILE_TEST(the_slot_keeps_a_past_transaction_and_later_ones_until_it_is_cleared),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
