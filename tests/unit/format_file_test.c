/* The file that names a store's format. */
#include "storage_support.h"

#include "storage/format_file.h"

static int read_text(const char *text, struct kv_format *format)
{
    int fd = openat(fixture.directory, FORMAT_FILE, O_CREAT | O_WRONLY | O_TRUNC, 0600);

    assert_ok(disk_write(fd, text, strlen(text), 0));
    close(fd);
    return format_file_read(fixture.directory, FORMAT_FILE, format);
}

static void a_format_counts_only_once_it_is_committed(struct kv *db)
{
    const struct kv_format written = {3, KV_FEATURE_TERMINATED_KEYS, 0x50};
    struct kv_format format;

    (void)db;
    assert_ok(
        format_file_prepare(fixture.directory, written, (struct disk_owner){geteuid(), getegid()}));
    assert_int_equal(format_file_read(fixture.directory, FORMAT_FILE, &format), ENOENT);
    assert_ok(format_file_commit(fixture.directory));
    assert_ok(format_file_read(fixture.directory, FORMAT_FILE, &format));
    assert_memory_equal(&format, &written, sizeof format);
}

static void only_what_is_understood_whole_is_accepted(struct kv *db)
{
    static const char *const refusals[][2] = {
        {"", "is damaged"},
        {"upsertfs store, format 0\n", "is damaged"},
        {"upsertfs store, format 3", "is damaged"},
        {"upsertfs store, format 3\nincompatible feat", "is damaged"},
        {"upsertfs store, format 2\nincompatible features 0x1\n", "is damaged"},
        {"upsertfs store, format 3\nincompatible features 0x7\n", "does not know (0x6)"},
        {"upsertfs store, format 10\nwhatever follows\n", "format version 10,"},
    };
    struct kv_format format;

    (void)db;
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_int_equal(read_text(refusals[i][0], &format), EINVAL);
        assert_non_null(strstr(error_message(), refusals[i][1]));
    }
    assert_ok(read_text("upsertfs store, format 1\n", &format));
    assert_int_equal(format.incompatible, KV_FEATURE_TERMINATED_KEYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(a_format_counts_only_once_it_is_committed),
        DATABASE_TEST(only_what_is_understood_whole_is_accepted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
