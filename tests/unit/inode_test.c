/* Inodes, the records that are kept in step with them, and the states of a file. */
#include "storage_support.h"

#include "storage/blob/source.h"
#include "storage/table/inode.h"

static struct table table = {.id = TABLE, .next_file = 100};

static void make_staging(struct kv *kv)
{
    const struct inode staging = {.meta = {.parent = FILE_TABLE, .mode = S_IFDIR | 0755}};
    struct kv_key kv_key;

    kv_key_in(&kv_key, KEYSPACE_INODE, TABLE, FILE_STAGING);
    assert_ok(kv_put_struct(kv, &kv_key, &inode_type, &staging));
}

static struct file_place staged(const char *name)
{
    return (struct file_place){FILE_STAGING, name};
}

static struct inode make_file(struct kv *kv, const char *name)
{
    struct inode inode;

    inode_init(&inode, &table, staged(name), S_IFREG | 0644, &(struct caller){10, 20});
    inode.meta.size = 4;
    assert_ok(source_add_bytes(kv, &fixture.blobs, &inode.meta.source, slice_of("data")));
    assert_ok(inode_put(kv, &table, &inode));
    return inode;
}

static int note_name(void *names, const char *name, mode_t type, uint64_t id)
{
    (void)id;
    buffer_printf(names, "%s%s ", name, S_ISDIR(type) ? "/" : "");
    return 0;
}

static void expect_names(struct kv *kv, const char *expected)
{
    struct buffer names = {0};

    assert_ok(inode_list(kv, &table, FILE_STAGING, note_name, &names));
    assert_string_equal(buffer_string(&names), expected);
    buffer_release(&names);
}

static uint64_t users_of(struct kv *kv, const struct inode *inode)
{
    struct source_record record;

    assert_ok(source_get(kv, inode->meta.source, &record));
    return record.users;
}

static void a_rename_replaces_the_file_that_had_the_name(struct kv *kv)
{
    make_staging(kv);
    struct inode moved = make_file(kv, "b.csv");
    struct inode replaced = make_file(kv, "a.csv");
    struct inode found;

    expect_names(kv, "a.csv b.csv ");
    inode_move(&moved, staged("a.csv"));
    assert_ok(inode_put(kv, &table, &moved));
    expect_names(kv, "a.csv ");
    assert_ok(inode_find(kv, &table, staged("a.csv"), &found));
    assert_int_equal(found.id, moved.id);
    assert_memory_equal(&found.meta, &moved.meta, sizeof found.meta);
    assert_int_equal(inode_get(kv, &table, replaced.id, &found), ENOENT);
    assert_int_equal(users_of(kv, &replaced), 0);
    assert_int_equal(users_of(kv, &moved), 1);

    assert_ok(inode_delete(kv, &table, &moved));
    expect_names(kv, "");
    assert_int_equal(users_of(kv, &moved), 0);
}

static void a_file_is_marked_until_it_is_applied(struct kv *kv)
{
    make_staging(kv);
    struct inode inode = make_file(kv, "a.csv");
    struct kv_key mark;

    assert_true(has_record(kv, kv_key_in(&mark, KEYSPACE_UNAPPLIED, TABLE, inode.id)));
    inode_note_event(&inode, FILE_WAS_APPLIED);
    assert_ok(inode_put(kv, &table, &inode));
    assert_false(has_record(kv, &mark));
}

static void moving_to_a_path_makes_directories_and_numbers_a_taken_name(struct kv *kv)
{
    static const char *const expected[] = {"staging/x/y/a.csv.gz", "staging/x/y/a.42.csv.gz",
                                           "staging/x/y/a.42-2.csv.gz"};
    struct buffer path = {0};

    make_staging(kv);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct inode inode = make_file(kv, "new");

        assert_ok(
            inode_move_to_path(kv, &table, &inode, FILE_STAGING, slice_of("x/y/a.csv.gz"), 42));
        assert_ok(inode_put(kv, &table, &inode));
        assert_ok(inode_path(kv, &table, inode_place(&inode), &path));
        assert_text(buffer_slice(&path), expected[i]);
    }
    expect_names(kv, "x/ ");
    buffer_release(&path);
}

static uint64_t state_after(uint64_t state, enum file_event event)
{
    struct inode inode = {.meta.state = state};

    inode_note_event(&inode, event);
    return inode.meta.state;
}

static void only_a_move_within_its_own_directory_keeps_a_state(void **state)
{
    (void)state;
    for (uint64_t from = FILE_UNAPPLIED; from <= FILE_WAITING; from++) {
        assert_int_equal(state_after(from, FILE_GOT_BYTES), FILE_UNAPPLIED);
        assert_int_equal(state_after(from, FILE_WAS_APPLIED), FILE_APPLIED);
        assert_int_equal(state_after(from, FILE_FOUND_ROTATED), FILE_APPLIED);
        assert_int_equal(state_after(from, FILE_WAS_NOT_APPLIED), FILE_WAITING);
        assert_int_equal(state_after(from, FILE_MOVED_OUT), FILE_UNAPPLIED);
        assert_int_equal(state_after(from, FILE_MOVED_TO_STAGING),
                         from == FILE_APPLIED ? from : FILE_UNAPPLIED);
        assert_int_equal(state_after(from, FILE_MOVED_TO_REVIEW),
                         from == FILE_WAITING ? from : FILE_UNAPPLIED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UPDATE_TEST(a_rename_replaces_the_file_that_had_the_name),
        UPDATE_TEST(a_file_is_marked_until_it_is_applied),
        UPDATE_TEST(moving_to_a_path_makes_directories_and_numbers_a_taken_name),
        cmocka_unit_test(only_a_move_within_its_own_directory_keeps_a_state),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
