/* Write buffers, and the sources that they become. */
#include "storage_support.h"

#include "storage/blob/source.h"

enum {
    SMALL = 100000, /* in memory, and two extents */
    LARGE = BLOB_FILE_FRAME + 1000,
};

static struct write_buffer *buffer_of_noise(struct buffer *bytes, size_t size)
{
    struct write_buffer *write_buffer;
    size_t start = bytes->size;

    add_noise(bytes, size);
    assert_ok(write_buffer_new(&fixture.blobs, &write_buffer));
    assert_ok(write_buffer_add(write_buffer, slice_after(buffer_slice(bytes), start)));
    return write_buffer;
}

static void expect_content(struct kv *kv, struct content content, struct slice expected)
{
    struct buffer loaded = {0};

    assert_ok(content_load(kv, &fixture.blobs, content, SIZE_MAX, &loaded));
    assert_slice(buffer_slice(&loaded), expected);
    buffer_release(&loaded);
}

static bool has_file(uint64_t id)
{
    return faccessat(fixture.blobs.directory, blob_file_name(id).string, F_OK, 0) == 0;
}

static void a_write_buffer_moves_to_a_file_past_the_memory_limit(struct kv *db)
{
    struct buffer bytes = {0};
    struct write_buffer *write_buffer = buffer_of_noise(&bytes, WRITE_BUFFER_MEMORY_MAX);
    uint64_t id = write_buffer->id;

    assert_false(has_file(id));
    assert_ok(write_buffer_add(write_buffer, slice_of("x")));
    buffer_add_char(&bytes, 'x');
    assert_true(has_file(id));
    expect_content(db, content_of_write_buffer(write_buffer), buffer_slice(&bytes));
    write_buffer_destroy(write_buffer);
    assert_false(has_file(id));
    buffer_release(&bytes);
}

static void gaps_read_as_zeros_in_memory_and_in_a_file(struct kv *db)
{
    for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
        struct buffer bytes = {0};
        struct write_buffer *write_buffer = buffer_of_noise(&bytes, size);

        assert_ok(write_buffer_resize(write_buffer, 10));
        assert_ok(write_buffer_write(write_buffer, slice_of("end"), 20));
        assert_ok(write_buffer_resize(write_buffer, 30));
        bytes.size = 10;
        buffer_add_repeated(&bytes, 0, 10);
        buffer_add_string(&bytes, "end");
        buffer_add_repeated(&bytes, 0, 7);
        expect_content(db, content_of_write_buffer(write_buffer), buffer_slice(&bytes));
        write_buffer_destroy(write_buffer);
        buffer_release(&bytes);
    }
}

static void persist_and_recover(size_t size)
{
    const struct write_buffer_label label = {TABLE, 1, 2, 3, 0644, 5, 6};
    struct write_buffer_label recovered;
    struct buffer bytes = {0};
    struct buffer path = {0};
    struct kv_key kv_key;
    struct write_buffer *write_buffer = buffer_of_noise(&bytes, size);
    uint64_t id = write_buffer->id;

    assert_ok(write_buffer_persist(write_buffer, &label, "staging/a.csv"));
    write_buffer_destroy(write_buffer);
    fixture_close();
    fixture_open(KV_WRITE);
    assert_ok(blob_store_sweep(&fixture.blobs));
    assert_true(fixture.blobs.next_id > id);

    assert_ok(write_buffer_recover(&fixture.blobs, id, &write_buffer, &recovered, &path));
    assert_memory_equal(&recovered, &label, sizeof label);
    assert_string_equal(buffer_string(&path), "staging/a.csv");
    expect_content(fixture.db, content_of_write_buffer(write_buffer), buffer_slice(&bytes));
    write_buffer_discard(write_buffer);
    assert_false(has_record(fixture.db, kv_key_of(&kv_key, KEYSPACE_WRITE_BUFFER, id)));
    assert_false(has_file(id));
    buffer_release(&bytes);
    buffer_release(&path);
}

static void a_persisted_write_buffer_is_recovered_after_reopening(struct kv *db)
{
    (void)db;
    persist_and_recover(100);
    persist_and_recover(LARGE);
}

static void a_sweep_removes_a_file_that_no_record_names(struct kv *db)
{
    struct buffer bytes = {0};
    struct write_buffer *write_buffer = buffer_of_noise(&bytes, LARGE);
    uint64_t id = write_buffer->id;

    (void)db;
    write_buffer_detach(write_buffer);
    assert_true(has_file(id));
    assert_ok(blob_store_sweep(&fixture.blobs));
    assert_false(has_file(id));
    buffer_release(&bytes);
}

/* Returns the id of the write buffer that brought the bytes. */
static uint64_t add_to_source(struct kv *kv, uint64_t *source, struct buffer *bytes, size_t size)
{
    struct write_buffer *write_buffer = buffer_of_noise(bytes, size);
    uint64_t id = write_buffer->id;

    assert_ok(write_buffer_sync(write_buffer));
    assert_ok(source_add_write_buffer(kv, &fixture.blobs, source, write_buffer));
    write_buffer_detach(write_buffer);
    return id;
}

static void any_range_of_a_source_reads_back_across_its_extents(struct kv *kv)
{
    static const size_t cuts[] = {
        0, 1, 65536, SMALL, SMALL + BLOB_FILE_FRAME + 1, SMALL + LARGE + 10};
    struct buffer bytes = {0};
    uint64_t source = 0;

    add_to_source(kv, &source, &bytes, SMALL);
    add_to_source(kv, &source, &bytes, LARGE);
    add_to_source(kv, &source, &bytes, 10);
    for (size_t from = 0; from < COUNT_OF(cuts); from++)
        for (size_t to = from; to < COUNT_OF(cuts); to++)
            expect_content(kv,
                           (struct content){.source = source, .from = cuts[from], .to = cuts[to]},
                           (struct slice){bytes.data + cuts[from], cuts[to] - cuts[from]});
    buffer_release(&bytes);
}

static void content_is_its_head_and_then_its_range(struct kv *kv)
{
    struct content content = {.head = slice_of("head:"), .from = 2, .to = 7};
    struct content_reader reader;
    struct buffer all = {0};
    char piece[3];
    size_t got;

    assert_ok(source_add_bytes(kv, &fixture.blobs, &content.source, slice_of("0123456789")));
    struct byte_input input = content_reader_init(&reader, kv, &fixture.blobs, content);
    do {
        assert_ok(input.read(input.context, piece, sizeof piece, &got));
        buffer_add(&all, piece, got);
    } while (got);
    assert_text(buffer_slice(&all), "head:23456");
    content_reader_release(&reader);
    buffer_release(&all);
}

static void a_changed_blob_file_is_reported_as_damage(struct kv *kv)
{
    struct buffer bytes = {0};
    struct content content = {.to = LARGE};
    uint64_t id = add_to_source(kv, &content.source, &bytes, LARGE);
    int fd = openat(fixture.blobs.directory, blob_file_name(id).string, O_WRONLY);

    assert_int_equal(pwrite(fd, &(char){(char)~bytes.data[5]}, 1, 5), 1);
    close(fd);
    assert_int_equal(content_load(kv, &fixture.blobs, content, SIZE_MAX, &bytes), EUCLEAN);
    buffer_release(&bytes);
}

static void a_source_lasts_until_its_last_user_and_pin_have_gone(struct kv *kv)
{
    struct buffer bytes = {0};
    struct source_record record;
    struct blob_file blob_file;
    struct kv_key unused;
    uint64_t source = 0;
    uint64_t id = add_to_source(kv, &source, &bytes, LARGE);

    kv_key_of(&unused, KEYSPACE_UNUSED, source);
    assert_ok(source_use(kv, source));
    assert_ok(source_use(kv, source));
    assert_ok(source_stop_using(kv, source));
    assert_false(has_record(kv, &unused));
    assert_ok(source_delete(kv, &fixture.blobs, source));
    assert_ok(source_get(kv, source, &record));
    assert_int_equal(record.users, 1);
    assert_int_equal(record.size, LARGE);

    assert_ok(source_stop_using(kv, source));
    assert_ok(source_pin(&fixture.blobs, source));
    assert_ok(source_pin(&fixture.blobs, source));
    source_unpin(&fixture.blobs, source);
    assert_ok(source_delete(kv, &fixture.blobs, source));
    assert_true(has_record(kv, &unused));

    source_unpin(&fixture.blobs, source);
    assert_ok(source_delete(kv, &fixture.blobs, source));
    assert_false(has_record(kv, &unused));
    assert_int_equal(source_get(kv, source, &record), EUCLEAN);
    assert_ok(blob_file_get(kv, id, &blob_file));
    assert_int_equal(blob_file.state, BLOB_FILE_DEAD);
    buffer_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(a_write_buffer_moves_to_a_file_past_the_memory_limit),
        DATABASE_TEST(gaps_read_as_zeros_in_memory_and_in_a_file),
        DATABASE_TEST(a_persisted_write_buffer_is_recovered_after_reopening),
        DATABASE_TEST(a_sweep_removes_a_file_that_no_record_names),
        UPDATE_TEST(any_range_of_a_source_reads_back_across_its_extents),
        UPDATE_TEST(content_is_its_head_and_then_its_range),
        UPDATE_TEST(a_changed_blob_file_is_reported_as_damage),
        UPDATE_TEST(a_source_lasts_until_its_last_user_and_pin_have_gone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
