/* Verifying LMDB's pages. The damage is made without knowledge of their layout. */
#include "storage_support.h"

#include "storage/kv/env.h"
#include "storage/kv/pages.h"

#define LARGE_MARK "the large value starts here"

enum {
    RECORDS = 600,
    LARGE = RECORDS / 2, /* the one record that takes several pages */
    LARGE_SIZE = 100000,
};

static struct kv_key *key_of(uint64_t number)
{
    static struct kv_key kv_key;

    return kv_key_in(&kv_key, KEYSPACE_EXTENT, TABLE, number);
}

static int put_records(struct kv *kv, void *context)
{
    struct buffer value = {0};

    (void)context;
    for (int number = 0; number < RECORDS; number++) {
        buffer_set(&value, slice_of(number == LARGE ? LARGE_MARK : "small"));
        add_noise(&value, number == LARGE ? LARGE_SIZE : 200);
        assert_ok(kv_put(kv, key_of(number), buffer_slice(&value)));
    }
    buffer_release(&value);
    return 0;
}

static int put_one_record(struct kv *kv, void *context)
{
    (void)context;
    return kv_put(kv, key_of(0), slice_of("again"));
}

static size_t newest_transaction(void)
{
    MDB_envinfo info;

    assert_ok(mdb_env_info(fixture.db->env->mdb, &info));
    return info.me_last_txnid;
}

/* A copy of data.mdb to damage, which no LMDB has mapped. */
static struct {
    struct buffer sound;
    size_t page_size;
    size_t transaction;
    int fd;
} copy;

static void write_copy(const void *bytes, size_t size, size_t offset)
{
    assert_int_equal(pwrite(copy.fd, bytes, size, (off_t)offset), size);
}

static void mend_copy(void)
{
    write_copy(copy.sound.data, copy.sound.size, 0);
}

/* After one commit into an empty database, no page is free: the tree needs every one. */
static void make_copy(struct kv *kv)
{
    int fd = fixture_open_file(KV_FILE);
    char bytes[KV_PAGE];
    MDB_stat status;

    assert_ok(kv_update(kv, put_records, NULL));
    assert_ok(mdb_env_stat(kv->env->mdb, &status));
    assert_true(status.ms_depth > 1);
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;)
        buffer_add_slice(&copy.sound, (struct slice){bytes, (size_t)size});
    close(fd);
    copy.page_size = status.ms_psize;
    copy.transaction = newest_transaction();
    copy.fd = fixture_open_file("copy");
    mend_copy();
}

static void release_copy(void)
{
    buffer_release(&copy.sound);
    close(copy.fd);
}

static int check_copy(bool is_thorough)
{
    return pages_check_trees(copy.fd, copy.transaction, is_thorough);
}

static size_t large_value_offset(void)
{
    const char *at = memmem(copy.sound.data, copy.sound.size, LARGE_MARK, strlen(LARGE_MARK));

    assert_non_null(at);
    return (size_t)(at - copy.sound.data);
}

static void fill_page(size_t page, int byte)
{
    static char bytes[32 << 10];

    memset(bytes, byte, sizeof bytes);
    write_copy(bytes, copy.page_size, page * copy.page_size);
}

static void a_sound_file_passes_after_each_commit(struct kv *kv)
{
    int fd = fixture_open_file(KV_FILE);

    for (int round = 0; round < 6; round++) {
        if (round % 3 == 2)
            assert_ok(kv_delete_from(kv, key_of(LARGE / 2), key_of(0)->size - 1));
        else
            assert_ok(kv_update(kv, put_records, NULL));
        assert_ok(pages_check_head(fd));
        assert_ok(pages_check_trees(fd, newest_transaction(), false));
        assert_ok(pages_check_trees(fd, newest_transaction(), true));
    }
    close(fd);
}

static void a_transaction_whose_meta_page_was_replaced_must_begin_again(struct kv *kv)
{
    int fd = fixture_open_file(KV_FILE);

    assert_ok(kv_update(kv, put_records, NULL));
    size_t transaction = newest_transaction();
    assert_ok(kv_update(kv, put_one_record, NULL));
    assert_ok(pages_check_trees(fd, transaction, true));
    assert_ok(kv_update(kv, put_one_record, NULL));
    assert_int_equal(pages_check_trees(fd, transaction, true), EAGAIN);
    close(fd);
}

static void the_head_is_the_two_meta_pages_and_no_more(struct kv *kv)
{
    make_copy(kv);
    fill_page(0, 0);
    assert_int_equal(pages_check_head(copy.fd), EUCLEAN);
    assert_message("the store is damaged: page 0 of data.mdb is not a meta page");
    mend_copy();
    fill_page(1, 0xFF);
    assert_int_equal(pages_check_head(copy.fd), EUCLEAN);
    assert_message("page 1 of data.mdb is not a meta page");
    mend_copy();
    assert_ok(ftruncate(copy.fd, (off_t)(2 * copy.page_size)));
    assert_ok(pages_check_head(copy.fd));
    release_copy();
}

static void a_meta_page_that_missed_a_commit_is_found(struct kv *kv)
{
    int fd = fixture_open_file(KV_FILE);

    make_copy(kv);
    for (int i = 0; i < 3; i++)
        assert_ok(kv_update(kv, put_one_record, NULL));

    size_t offset = newest_transaction() % 2 * copy.page_size;
    assert_int_equal(pread(fd, copy.sound.data + offset, copy.page_size, (off_t)offset),
                     copy.page_size);
    mend_copy();
    assert_int_equal(pages_check_head(copy.fd), EUCLEAN);
    assert_message("page 1 of data.mdb does not agree with page 0");
    close(fd);
    release_copy();
}

static void any_page_of_the_tree_that_is_overwritten_is_named(struct kv *kv)
{
    make_copy(kv);
    size_t first_large = large_value_offset() / copy.page_size;
    size_t last_large = (large_value_offset() + LARGE_SIZE) / copy.page_size;

    for (size_t page = 2; page < copy.sound.size / copy.page_size; page++) {
        char name[64];

        if (page >= first_large && page <= last_large)
            continue;
        snprintf(name, sizeof name, "page %zu of data.mdb is malformed", page);
        fill_page(page, page % 2 ? 0xFF : 0);
        assert_int_equal(check_copy(false), EUCLEAN);
        assert_message(name);

        /* A write that went to the wrong place leaves a page that is well formed in itself. */
        write_copy(copy.sound.data + (page == 2 ? 3 : 2) * copy.page_size, copy.page_size,
                   page * copy.page_size);
        assert_int_equal(check_copy(false), EUCLEAN);
        assert_message(name);
        mend_copy();
    }
    release_copy();
}

static void a_changed_key_cannot_hide_its_record(struct kv *kv)
{
    make_copy(kv);
    struct kv_key last = *key_of(RECORDS - 1);
    const char *at = memmem(copy.sound.data, copy.sound.size, last.data, last.size);

    /* It is still the highest key, so the order shows nothing. */
    assert_non_null(at);
    write_copy(key_of(RECORDS)->data, last.size, (size_t)(at - copy.sound.data));
    assert_int_equal(check_copy(false), EUCLEAN);
    assert_message("has a record under the wrong key");
    write_copy(key_of(RECORDS - 2)->data, last.size, (size_t)(at - copy.sound.data));
    assert_int_equal(check_copy(false), EUCLEAN);
    assert_message("has a key out of order");
    release_copy();
}

static void only_a_thorough_check_reads_the_first_page_of_a_large_value(struct kv *kv)
{
    make_copy(kv);
    size_t first = large_value_offset() / copy.page_size;

    /* What the record holds is left to its checksum. */
    write_copy("other", 5, large_value_offset());
    fill_page(first + 1, 0);
    assert_ok(check_copy(true));

    fill_page(first, 0);
    assert_ok(check_copy(false));
    assert_int_equal(check_copy(true), EUCLEAN);
    assert_message("is not the start of a large value");
    release_copy();
}

static void a_file_that_is_cut_short_at_any_page_is_found(struct kv *kv)
{
    make_copy(kv);
    for (size_t size = copy.sound.size; size;) {
        size -= copy.page_size;
        assert_ok(ftruncate(copy.fd, (off_t)size));
        assert_int_equal(check_copy(false), EUCLEAN);
        assert_message("is missing: the file is cut short");
    }
    assert_int_equal(pages_check_head(copy.fd), EUCLEAN);
    release_copy();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(a_sound_file_passes_after_each_commit),
        DATABASE_TEST(a_transaction_whose_meta_page_was_replaced_must_begin_again),
        DATABASE_TEST(the_head_is_the_two_meta_pages_and_no_more),
        DATABASE_TEST(a_meta_page_that_missed_a_commit_is_found),
        DATABASE_TEST(any_page_of_the_tree_that_is_overwritten_is_named),
        DATABASE_TEST(a_changed_key_cannot_hide_its_record),
        DATABASE_TEST(only_a_thorough_check_reads_the_first_page_of_a_large_value),
        DATABASE_TEST(a_file_that_is_cut_short_at_any_page_is_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
