/* An empty database and blob store in a temporary directory, made afresh for each test. */
#ifndef TESTS_UNIT_STORAGE_SUPPORT_H
#define TESTS_UNIT_STORAGE_SUPPORT_H

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/memory.h"
#include "storage/blob/blob_file.h"

enum {
    TABLE = 7
};

static struct {
    char path[64];
    int directory;
    struct kv *db;
    struct blob_store blobs;
} fixture;

#define assert_ok(call) assert_int_equal(call, 0)
#define assert_message(part) check_message(part, __FILE__, __LINE__)
#define assert_slice(actual, expected) check_slice(actual, expected, __FILE__, __LINE__)
#define assert_text(actual, string) assert_slice(actual, slice_of(string))

static inline void check_slice(struct slice actual, struct slice expected, const char *file,
                               int line)
{
    _assert_int_equal(actual.size, expected.size, file, line);
    if (expected.size)
        _assert_memory_equal(actual.data, expected.data, expected.size, file, line);
}

static inline void check_message(const char *part, const char *file, int line)
{
    if (!strstr(error_message(), part))
        _assert_string_equal(error_message(), part, file, line);
}

static inline void fixture_open(enum kv_mode mode)
{
    assert_ok(kv_open(&fixture.db, fixture.path, fixture.directory, mode, KV_FORMAT_LATEST));
    memset(&fixture.blobs, 0, sizeof fixture.blobs);
    blob_store_init(&fixture.blobs);
    assert_ok(blob_store_open(&fixture.blobs, fixture.db, fixture.directory));
}

static inline void fixture_close(void)
{
    blob_store_release(&fixture.blobs);
    kv_close(fixture.db);
}

/* It is kept in memory where possible, so that commits do not wait for a disk. */
static inline void fixture_make_directory(void)
{
    snprintf(fixture.path, sizeof fixture.path, "%s/upsertfs-unit-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    assert_non_null(mkdtemp(fixture.path));
}

static inline int fixture_make(void **state)
{
    (void)state;
    fixture_make_directory();
    fixture.directory = open(fixture.path, O_RDONLY | O_DIRECTORY);
    assert_ok(mkdirat(fixture.directory, BLOB_FILE_DIRECTORY, 0700));
    assert_ok(close(openat(fixture.directory, KV_FILE, O_CREAT | O_WRONLY, 0600)));
    fixture_open(KV_CREATE);
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *at)
{
    (void)status;
    (void)type;
    (void)at;
    return remove(path);
}

static inline int fixture_remove_directory(void)
{
    return nftw(fixture.path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static inline int fixture_remove(void **state)
{
    (void)state;
    fixture_close();
    close(fixture.directory);
    return fixture_remove_directory();
}

/* For a test that makes its own database: `fixture` has only a directory with an empty data.mdb. */
static inline int file_fixture_make(void **state)
{
    (void)state;
    fixture_make_directory();
    fixture.directory = open(fixture.path, O_RDONLY | O_DIRECTORY);
    return close(openat(fixture.directory, KV_FILE, O_CREAT | O_WRONLY, 0600));
}

static inline int file_fixture_remove(void **state)
{
    (void)state;
    close(fixture.directory);
    return fixture_remove_directory();
}

#define FILE_TEST(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, file_fixture_make, file_fixture_remove)

static inline int fixture_open_file(const char *name)
{
    int fd = openat(fixture.directory, name, O_RDWR | O_CREAT, 0600);

    assert_true(fd >= 0);
    return fd;
}

struct test_body {
    void (*run)(struct kv *kv);
};

static inline int run_body(struct kv *kv, void *body)
{
    ((struct test_body *)body)->run(kv);
    return 0;
}

static inline void run_on_database(void **state)
{
    run_body(fixture.db, *state);
}

static inline void run_in_update(void **state)
{
    assert_ok(kv_update(fixture.db, run_body, *state));
}

/* A test is a function of a struct kv: the database, or the transaction of one update. */
#define STORAGE_TEST(test, runner)                                                                 \
    {                                                                                              \
#test, runner, fixture_make, fixture_remove, &(struct test_body)                           \
        {                                                                                          \
            test                                                                                   \
        }                                                                                          \
    }
#define DATABASE_TEST(test) STORAGE_TEST(test, run_on_database)
#define UPDATE_TEST(test) STORAGE_TEST(test, run_in_update)

static inline bool has_record(struct kv *kv, const struct kv_key *kv_key)
{
    struct buffer value = {0};
    int err = kv_get(kv, kv_key, &value);

    buffer_release(&value);
    assert_true(err == 0 || err == ENOENT);
    return err == 0;
}

/* A random number below `sides`. Each run gets the same ones. */
static inline size_t roll(size_t sides)
{
    static uint64_t dice = 1;

    dice = dice * 6364136223846793005U + 1442695040888963407U;
    return (dice >> 33) % sides;
}

/* Adds bytes that do not compress, and are the same on each run. */
static inline void add_noise(struct buffer *out, size_t size)
{
    uint64_t state = out->size + 1;

    while (size--) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        buffer_add_char(out, (char)(state >> 56));
    }
}

#endif
