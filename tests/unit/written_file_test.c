/* Bringing a writer's copy of an inode up to date with what others have stored. */
#include "table_support.h"

#include "storage/table/written_file.h"

static int put_inode(struct kv *kv, void *inode)
{
    return inode_put(kv, opened.table, inode);
}

static void store(struct inode inode)
{
    assert_ok(kv_update(opened.table->db, put_inode, &inode));
}

static struct written_file new_file(uint64_t parent, const char *name)
{
    struct written_file file = {0};

    inode_init(&file.inode, opened.table, (struct file_place){parent, name}, S_IFREG | 0644,
               &caller);
    return file;
}

static struct inode refreshed(const struct written_file *file)
{
    struct inode inode;

    assert_ok(written_file_refresh(opened.table->db, opened.table, file, &inode));
    assert_int_equal(inode.id, file->inode.id);
    return inode;
}

static void a_stored_file_gets_only_the_attributes_that_its_writer_changed(struct table *table)
{
    struct written_file file = new_file(FILE_STAGING, "a.csv");
    struct inode stored = file.inode;

    (void)table;
    inode_move(&stored, (struct file_place){FILE_REVIEW, "moved.csv"});
    stored.meta.uid = 11;
    store(stored);

    file.is_stored = true;
    file.inode.meta.mode = S_IFREG | 0600;
    file.inode.meta.seconds = 1234;
    assert_int_equal(refreshed(&file).meta.mode, S_IFREG | 0644);

    file.changes = CHANGE_MODE | CHANGE_MTIME;
    struct inode inode = refreshed(&file);
    assert_int_equal(inode.meta.mode, S_IFREG | 0600);
    assert_int_equal(inode.meta.seconds, 1234);
    assert_int_equal(inode.meta.uid, 11);
    assert_int_equal(inode.meta.parent, FILE_REVIEW);
    assert_string_equal(inode.name, "moved.csv");
}

static void a_new_file_is_as_its_writer_knows_it_and_stays_unstored(struct table *table)
{
    struct written_file file = new_file(FILE_STAGING, "a.csv");
    struct inode inode = refreshed(&file);

    assert_memory_equal(&inode.meta, &file.inode.meta, sizeof inode.meta);
    assert_string_equal(inode.name, "a.csv");
    assert_int_equal(inode_get(table->db, table, file.inode.id, &inode), ENOENT);
}

static void a_new_file_that_another_writer_has_stored_is_as_stored(struct table *table)
{
    struct written_file file = new_file(FILE_STAGING, "a.csv");
    struct inode stored = file.inode;

    (void)table;
    inode_move(&stored, (struct file_place){FILE_REVIEW, "a.csv"});
    store(stored);
    assert_int_equal(refreshed(&file).meta.parent, FILE_REVIEW);
}

static void a_new_file_does_not_replace_one_that_took_its_name(struct table *table)
{
    struct written_file file = new_file(FILE_STAGING, "a.csv");
    char numbered[32];

    (void)table;
    store(new_file(FILE_STAGING, "a.csv").inode);
    snprintf(numbered, sizeof numbered, "a.%d.csv", (int)file.inode.id);

    struct inode inode = refreshed(&file);
    assert_string_equal(inode.name, numbered);
}

static void a_file_has_gone_with_its_inode_or_its_directory(struct table *table)
{
    struct written_file removed = new_file(FILE_STAGING, "a.csv");
    struct attributes directory;
    struct inode inode;

    store(removed.inode);
    removed.is_stored = true;
    assert_ok(file_remove(table, FILE_STAGING, "a.csv", false));
    assert_int_equal(written_file_refresh(table->db, table, &removed, &inode), ENOENT);

    assert_ok(file_make_directory(table, FILE_STAGING, "day", 0755, &caller, &directory));
    struct written_file orphan = new_file(directory.id, "a.csv");
    refreshed(&orphan);
    assert_ok(file_remove(table, FILE_STAGING, "day", true));
    assert_int_equal(written_file_refresh(table->db, table, &orphan, &inode), ENOENT);

    struct written_file without_id = new_file(FILE_STAGING, "b.csv");
    without_id.inode.id = 0;
    assert_int_equal(written_file_refresh(table->db, table, &without_id, &inode), ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_stored_file_gets_only_the_attributes_that_its_writer_changed),
        TABLE_TEST(a_new_file_is_as_its_writer_knows_it_and_stays_unstored),
        TABLE_TEST(a_new_file_that_another_writer_has_stored_is_as_stored),
        TABLE_TEST(a_new_file_does_not_replace_one_that_took_its_name),
        TABLE_TEST(a_file_has_gone_with_its_inode_or_its_directory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
