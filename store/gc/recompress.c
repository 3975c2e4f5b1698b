#include "gc/recompress.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/disk.h"
#include "base/hash.h"
#include "base/memory.h"
#include "storage/blob/source.h"

#define YIELD_TIME_MAX (60 * CLOCK_SECOND)
#define POLL_INTERVAL (CLOCK_SECOND / 20)

struct recompression {
    struct store *store;
    uint64_t yield_until;
    uint64_t raw_id;
    struct blob_file raw;

    uint64_t id; /* of the copy */
    int fd;
    struct extent *extents; /* none if it is not worth compressing */
    size_t count;
    bool is_copy_used;
};

static int yield_to_loads(const struct recompression *recompression)
{
    struct store *store = recompression->store;

    while (!store->recompressor.is_stopping && clock_steady() < recompression->yield_until &&
           !budget_is_idle(&store->budget))
        usleep(POLL_INTERVAL);
    return store->recompressor.is_stopping ? error_plain(ECANCELED) : 0;
}

/* The frames are those of the raw blob file, so each new extent takes the place of an old one. */
static int write_frames(struct recompression *recompression)
{
    struct source_reader reader;
    struct buffer frame = {0};
    uint64_t written = 0;
    int err = 0;

    source_reader_init(&reader, recompression->store->db, &recompression->store->blobs);
    for (uint64_t done = 0; done < recompression->raw.size && !err; done += BLOB_FILE_FRAME) {
        struct slice bytes = {0};

        err = yield_to_loads(recompression);
        if (!err)
            err = source_peek(&reader, recompression->raw.source, recompression->raw.start + done,
                              &bytes);
        if (!err)
            err = compress_zstd(bytes, COMPRESS_THOROUGH, &frame);
        if (err || (done == 0 && frame.size > bytes.size / 10 * 9))
            break;
        err = disk_write(recompression->fd, frame.data, frame.size, written);
        disk_start_writeback(recompression->fd, written, frame.size);
        recompression->extents[recompression->count++] =
            (struct extent){bytes.size, true,       recompression->id,
                            written,    frame.size, hash_slice(buffer_slice(&frame), 0)};
        written += frame.size;
    }
    source_reader_release(&reader);
    buffer_release(&frame);
    return err;
}

static int switch_to_copy(struct kv *kv, void *context)
{
    struct recompression *recompression = context;
    struct blob_file blob_file;

    /* The source may have been deleted meanwhile. */
    int err = blob_file_get(kv, recompression->raw_id, &blob_file);
    recompression->is_copy_used = false;
    if (err || blob_file.state != BLOB_FILE_RAW)
        return err == ENOENT ? 0 : err;
    blob_file.state = BLOB_FILE_COMPRESSED;
    if (!recompression->count)
        return blob_file_put(kv, recompression->raw_id, &blob_file);

    uint64_t end = blob_file.start;
    for (size_t i = 0; i < recompression->count && !err; i++) {
        end += recompression->extents[i].size;
        err = source_put_extent(kv, blob_file.source, end, &recompression->extents[i]);
    }
    if (!err)
        err = blob_file_put(kv, recompression->id, &blob_file);
    recompression->is_copy_used = true;
    return err ? err : blob_file_mark_dead(kv, recompression->raw_id);
}

static int recompress_file(struct recompression *recompression)
{
    struct blob_store *blobs = &recompression->store->blobs;

    recompression->id = atomic_fetch_add(&blobs->next_id, 1);
    recompression->extents = memory_zeroed(recompression->raw.size / BLOB_FILE_FRAME + 1,
                                           sizeof *recompression->extents);
    int err = recompression->extents
                  ? blob_file_open(blobs, recompression->id, O_WRONLY | O_CREAT | O_TRUNC,
                                   &recompression->fd)
                  : ENOMEM;
    if (!err)
        err = write_frames(recompression);
    if (!err)
        err = disk_sync(recompression->fd);
    if (!err)
        err = disk_sync(blobs->directory);
    if (!err)
        err = kv_update(blobs->db, switch_to_copy, recompression);
    if (err || !recompression->is_copy_used)
        blob_file_unlink(blobs, recompression->id);
    disk_close(&recompression->fd);
    memory_free(recompression->extents);
    return err;
}

static bool is_raw(struct blob_store *blobs, uint64_t id, struct blob_file *blob_file)
{
    return blob_file_get(blobs->db, id, blob_file) == 0 && blob_file->state == BLOB_FILE_RAW;
}

int recompress_all(struct store *store, bool gives_way)
{
    uint64_t yield_until = gives_way ? clock_steady() + YIELD_TIME_MAX : 0;
    struct number_list raw = {0};

    int err = blob_file_list(&store->blobs, BLOB_FILE_RAW, &raw);
    for (size_t i = 0; i < raw.count && !err; i++) {
        struct recompression recompression = {store, yield_until, raw.items[i], .fd = -1};

        if (is_raw(&store->blobs, recompression.raw_id, &recompression.raw))
            err = recompress_file(&recompression);
        /* A source that was deleted while it was being read looks damaged, but is not. */
        if (err == EUCLEAN && !is_raw(&store->blobs, recompression.raw_id, &recompression.raw))
            err = 0;
        periodic_task_wake(&store->collector);
    }
    number_list_release(&raw);
    return err;
}
