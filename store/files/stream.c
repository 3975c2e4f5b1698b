#include "files/stream.h"

#include <errno.h>
#include <sys/mman.h>

#include "files/finalize.h"
#include "format/file_reader.h"
#include "storage/table/meta_blob.h"
#include "storage/table/role.h"

#define PAUSE CLOCK_SECOND
#define LONGEST_WAIT (4 * CLOCK_SECOND) /* which leaves a second for the batch itself */
#define TICK (CLOCK_SECOND / 10)

void stream_watch(struct handle *handle)
{
    struct store *store = handle->table->store;

    mutex_lock(&store->lock, RANK_STORE);
    handle->next_stream = store->streams;
    store->streams = handle;
    mutex_unlock(&store->lock);
}

void stream_unwatch(struct handle *handle)
{
    struct store *store = handle->table->store;
    struct handle **link = &store->streams;

    mutex_lock(&store->lock, RANK_STORE);
    while (*link && *link != handle)
        link = &(*link)->next_stream;
    if (*link)
        *link = handle->next_stream;
    mutex_unlock(&store->lock);
    if (handle->has_streamer)
        pthread_join(handle->streamer, NULL);
}

void stream_note_write(struct handle *handle)
{
    handle->last_write = clock_steady();
    if (!handle->first_write)
        handle->first_write = handle->last_write;
}

/* A part of a file cannot be loaded by itself if the file's end or completeness matters. */
static bool may_stream(const struct schema *schema)
{
    return schema && !schema->snapshot && !schema->reading.trailer &&
           !schema->reading.skip_footer && !schema->done_marker && !schema->converter;
}

static int measure_records(const struct write_buffer *write_buffer, const struct dialect *dialect,
                           const struct schema *schema, struct slice name, uint64_t *size)
{
    if (write_buffer->fd < 0) {
        *size =
            file_whole_records(dialect, &schema->reading, name, buffer_slice(&write_buffer->bytes));
        return 0;
    }

    void *bytes = mmap(NULL, write_buffer->size, PROT_READ, MAP_SHARED, write_buffer->fd, 0);
    if (bytes == MAP_FAILED)
        return error_system("cannot read an appender's bytes");
    *size = file_whole_records(dialect, &schema->reading, name,
                               (struct slice){bytes, write_buffer->size});
    munmap(bytes, write_buffer->size);
    return 0;
}

/* How many of the pending bytes can be delivered now. */
static int measure(struct handle *handle, uint64_t *size)
{
    struct table *table = handle->table;
    struct version *version = version_published(table);
    struct dialect dialect = {0};
    struct file_info state = {0};

    *size = 0;
    int err = open_file_get_info(handle->file, &state);
    const char *path = buffer_string(&state.path);
    uint64_t meta_blob = state.written.inode.meta.position.dialect;
    bool delivers = handle->writer_info.delivers ? path_area(slice_of(path)) == AREA_STAGING
                                                 : role_of(table, path) == ROLE_DATA;
    if (!err && delivers && !state.written.inode.meta.is_fix &&
        path_area(slice_of(path)) != AREA_FIXES && may_stream(version_schema(version))) {
        err = meta_blob_get_dialect(table->db, table->id, meta_blob, &dialect);
        if (!err)
            err = measure_records(handle->pending, meta_blob ? &dialect : NULL,
                                  version_schema(version), slice_of(path), size);
    }
    dialect_release(&dialect);
    buffer_release(&state.path);
    version_release(version);
    return err;
}

/* Splits the first `size` bytes off the pending ones. If those were persisted, so is the rest. */
static int split(struct handle *handle, uint64_t size, struct write_buffer **records)
{
    struct write_buffer *all = handle->pending;
    struct write_buffer *rest = NULL;
    int err = 0;

    if (size < all->size) {
        err = write_buffer_new(all->blobs, &rest);
        if (!err)
            err = content_copy(all->blobs,
                               (struct content){.write_buffer = all, .from = size, .to = all->size},
                               rest);
        if (!err && all->has_record)
            err = finalize_persist(handle->file, rest, true, &handle->writer_info.caller);
        if (!err)
            err = write_buffer_resize(all, size);
    }
    if (err) {
        write_buffer_discard(rest);
        return err;
    }
    *records = all;
    handle->pending = rest;
    return 0;
}

int stream_now(struct handle *handle)
{
    struct write_buffer *records = NULL;
    uint64_t size = 0;
    int err = 0;

    mutex_lock(&handle->commit_lock, RANK_HANDLE_COMMIT);
    mutex_lock(&handle->lock, RANK_HANDLE);
    handle->first_write = 0;
    if (handle->pending && handle->pending->size && !handle->writer_info.tainted[0])
        err = measure(handle, &size);
    if (!err && size)
        err = split(handle, size, &records);
    handle->writer_info.is_stream |= records != NULL;
    struct writer_info writer_info = handle->writer_info;
    mutex_unlock(&handle->lock);

    if (records)
        err = finalize_append(handle->file, records, &writer_info);
    /* The writer may not be waiting for this, so its next write or close gets the error. */
    if (records && err && err != EBADMSG) {
        mutex_lock(&handle->lock, RANK_HANDLE);
        handle->stream_error = err;
        handle->has_work = true;
        mutex_unlock(&handle->lock);
    }
    mutex_unlock(&handle->commit_lock);
    return err;
}

static void *stream_on_thread(void *context)
{
    struct handle *handle = context;
    int err = stream_now(handle);

    if (err && err != EBADMSG)
        store_report(handle->table->store, handle->table, "streaming an append");
    handle->is_streaming = false;
    return NULL;
}

/* Each delivery has a thread of its own, since it may have to wait for its table's long load. */
uint64_t stream_start_due(void *context)
{
    struct store *store = context;
    uint64_t now = clock_steady();

    mutex_lock(&store->lock, RANK_STORE);
    for (struct handle *handle = store->streams; handle; handle = handle->next_stream) {
        uint64_t first = handle->first_write;

        if (!first || handle->is_streaming ||
            (now < handle->last_write + PAUSE && now < first + LONGEST_WAIT))
            continue;
        if (handle->has_streamer)
            pthread_join(handle->streamer, NULL);
        handle->is_streaming = true;
        handle->has_streamer =
            pthread_create(&handle->streamer, NULL, stream_on_thread, handle) == 0;
        if (!handle->has_streamer)
            handle->is_streaming = false;
    }
    bool has_streams = store->streams != NULL;
    mutex_unlock(&store->lock);
    return has_streams ? TICK : PAUSE - TICK;
}
