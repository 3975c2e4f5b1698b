#include "gc/source_rewrite.h"

#include <errno.h>
#include <fcntl.h>

#include "base/compress.h"
#include "base/disk.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/thresholds.h"
#include "gc/source_diff.h"

enum {
    INLINE_MAX = 64 << 10, /* if all the frames take no more, they go to LMDB */
    LITERAL_SHARE_MAX = 3, /* a delta may repeat a third of its source */
    PROBES = 3,
    PROBE_SIZE = 16 << 10,
    PROBE_REACH_SHARE = 16,
};

struct rewrite {
    struct pace *pace;
    struct blob_store *blobs;
    uint64_t source;
    uint64_t start;
    uint64_t size;
    uint64_t raw_file; /* if set, the range is that blob file's; otherwise it is the source */
    struct source_diff *diff; /* or NULL */

    struct source_reader reader;
    struct source_reader base_reader; /* for verifying */
    struct buffer plain;
    struct buffer delta;
    struct buffer frame;

    struct extent *extents;
    size_t count;
    struct buffer frames; /* until they go to a blob file */
    uint64_t stored_size;
    uint64_t blob_file;
    int fd;
};

static int read_plain(struct rewrite *rewrite, uint64_t offset, size_t size)
{
    rewrite->plain.size = 0;
    if (!buffer_reserve(&rewrite->plain, size))
        return error_plain(ENOMEM);
    rewrite->plain.size = size;
    return source_read(&rewrite->reader, rewrite->source, rewrite->plain.data, size, offset);
}

/* The delta is about to be the only copy, so it is read back as a reader would read it. */
static int verify_delta(struct rewrite *rewrite)
{
    struct source_delta_cursor cursor = source_delta_start(buffer_slice(&rewrite->delta));
    const struct slice plain = buffer_slice(&rewrite->plain);
    struct source_delta_step step;
    size_t done = 0;

    while (source_delta_seek(&cursor, done, &step)) {
        struct slice piece = step.literal;

        if (!piece.size) {
            const int err =
                source_peek(&rewrite->base_reader, rewrite->diff->base, step.from, &piece);

            if (err)
                return err;
            piece.size = min(piece.size, step.size);
        }
        if (slice_shared_size(slice_after(plain, done), piece) < piece.size)
            break;
        done += piece.size;
    }
    return done == plain.size ? 0 : error_set(EUCLEAN, "a delta does not give its source's bytes");
}

/* The start of a dump may have been dropped from the next one, so later parts are looked for. */
static int find_later_part(struct rewrite *rewrite, bool *found)
{
    const uint64_t reach = max(rewrite->size / PROBE_REACH_SHARE, BLOB_FILE_FRAME);
    int err = 0;

    for (size_t i = 1; i <= PROBES && !err && !*found; i++) {
        const uint64_t offset = rewrite->size / (PROBES + 1) * i;

        err = read_plain(rewrite, offset, min(PROBE_SIZE, rewrite->size - offset));
        if (!err)
            err = source_diff_probe(rewrite->diff, buffer_slice(&rewrite->plain), offset, reach,
                                    found);
    }
    return err;
}

static int make_frame(struct rewrite *rewrite, bool *is_worth_it)
{
    const struct slice plain = buffer_slice(&rewrite->plain);
    struct source_diff *diff = rewrite->diff;

    if (!diff) {
        const int err = compress_zstd(plain, COMPRESS_THOROUGH, &rewrite->frame);

        *is_worth_it =
            !rewrite->raw_file || rewrite->count || rewrite->frame.size <= plain.size / 10 * 9;
        return err;
    }

    int err = source_diff_encode(diff, plain, &rewrite->delta);
    *is_worth_it = diff->literal_size <= rewrite->size / LITERAL_SHARE_MAX;
    if (!err && *is_worth_it)
        err = verify_delta(rewrite);
    if (!err && *is_worth_it)
        err = compress_zstd(buffer_slice(&rewrite->delta), COMPRESS_THOROUGH, &rewrite->frame);
    if (!err && *is_worth_it && !rewrite->count &&
        diff->literal_size > plain.size / LITERAL_SHARE_MAX) {
        *is_worth_it = false;
        err = find_later_part(rewrite, is_worth_it);
    }
    return err;
}

static int add_frame(struct rewrite *rewrite, size_t size)
{
    const struct slice frame = buffer_slice(&rewrite->frame);
    struct buffer *frames = &rewrite->frames;

    rewrite->extents[rewrite->count++] =
        (struct extent){size,
                        true,
                        .offset = rewrite->stored_size,
                        .stored_size = frame.size,
                        .checksum = hash_slice(frame, 0),
                        .base = rewrite->diff ? rewrite->diff->base : 0};
    rewrite->stored_size += frame.size;
    buffer_add_slice(frames, frame);

    int err = buffer_status(frames);
    if (err || (!rewrite->raw_file && rewrite->stored_size <= min(INLINE_MAX, thresholds.segment)))
        return err;
    if (!rewrite->blob_file) {
        rewrite->blob_file = atomic_fetch_add(&rewrite->blobs->next_id, 1);
        err = blob_file_open(rewrite->blobs, rewrite->blob_file, O_WRONLY | O_CREAT | O_TRUNC,
                             &rewrite->fd);
    }

    const uint64_t offset = rewrite->stored_size - frames->size;
    if (!err)
        err = disk_write(rewrite->fd, frames->data, frames->size, offset);
    if (!err && frames->size > INLINE_MAX)
        disk_start_writeback(rewrite->fd, offset, frames->size);
    frames->size = 0;
    return err;
}

static int write_frames(struct rewrite *rewrite, bool *is_worth_it)
{
    int err = 0;

    for (uint64_t done = 0; done < rewrite->size && !err && *is_worth_it; done += BLOB_FILE_FRAME) {
        const size_t size = min(BLOB_FILE_FRAME, rewrite->size - done);

        err = pace_yield(rewrite->pace);
        if (!err)
            err = read_plain(rewrite, rewrite->start + done, size);
        if (!err)
            err = make_frame(rewrite, is_worth_it);
        if (!err && *is_worth_it)
            err = add_frame(rewrite, size);
    }
    return err;
}

static int switch_extents(struct kv *kv, void *context)
{
    const struct rewrite *rewrite = context;
    struct source_record record;
    uint64_t end = rewrite->start;

    int err = source_get(kv, rewrite->source, &record);
    if (!err)
        err = source_delete_extents(kv, rewrite->source, end, end + rewrite->size);
    for (size_t i = 0; i < rewrite->count && !err; i++) {
        struct extent extent = rewrite->extents[i];

        extent.blob_file = rewrite->blob_file;
        if (!extent.blob_file) {
            extent.bytes = (struct slice){rewrite->frames.data + extent.offset, extent.stored_size};
            extent.offset = extent.stored_size = extent.checksum = 0;
        }
        end += extent.size;
        err = source_put_extent(kv, rewrite->source, end, &extent);
    }
    if (!err && rewrite->blob_file)
        err = blob_file_put(kv, rewrite->blob_file,
                            &(struct blob_file){BLOB_FILE_COMPRESSED, rewrite->source,
                                                rewrite->start, rewrite->size});
    return err || rewrite->raw_file
               ? err
               : source_set_base(kv, rewrite->source, rewrite->diff ? rewrite->diff->base : 0);
}

static int keep_raw_file(struct kv *kv, void *context)
{
    const struct rewrite *rewrite = context;
    struct blob_file blob_file;
    const int err = blob_file_get(kv, rewrite->raw_file, &blob_file);

    if (err || blob_file.state != BLOB_FILE_RAW)
        return err == ENOENT ? 0 : err;
    blob_file.state = BLOB_FILE_COMPRESSED;
    return blob_file_put(kv, rewrite->raw_file, &blob_file);
}

static int commit(struct rewrite *rewrite)
{
    int err = rewrite->blob_file ? disk_sync(rewrite->fd) : 0;

    if (!err && rewrite->blob_file)
        err = disk_sync(rewrite->blobs->directory);
    return err ? err : kv_update(rewrite->blobs->db, switch_extents, rewrite);
}

static int run(struct rewrite *rewrite, bool *is_done)
{
    struct blob_store *blobs = rewrite->blobs = &rewrite->pace->store->blobs;

    rewrite->fd = -1;
    rewrite->extents = memory_zeroed(rewrite->size / BLOB_FILE_FRAME + 1, sizeof *rewrite->extents);
    source_reader_init(&rewrite->reader, blobs->db, blobs);
    source_reader_init(&rewrite->base_reader, blobs->db, blobs);
    *is_done = true;

    int err = rewrite->extents ? write_frames(rewrite, is_done) : ENOMEM;
    if (!err && *is_done)
        err = commit(rewrite);
    else if (!err && rewrite->raw_file)
        err = kv_update(blobs->db, keep_raw_file, rewrite);
    *is_done &= !err;
    if (!*is_done && rewrite->blob_file)
        blob_file_unlink(blobs, rewrite->blob_file);
    periodic_task_wake(&rewrite->pace->store->collector);

    disk_close(&rewrite->fd);
    source_reader_release(&rewrite->reader);
    source_reader_release(&rewrite->base_reader);
    buffer_release(&rewrite->plain);
    buffer_release(&rewrite->delta);
    buffer_release(&rewrite->frame);
    buffer_release(&rewrite->frames);
    memory_free(rewrite->extents);
    return err;
}

int source_unless_deleted(struct kv *db, uint64_t source, int err)
{
    struct source_record record;
    struct error cause;

    if (err != EUCLEAN)
        return err;
    error_save(&cause, err);
    return source_find(db, source, &record) == ENOENT ? 0 : error_restore(&cause);
}

int source_compress_blob_file(struct pace *pace, uint64_t id)
{
    struct kv *db = pace->store->db;
    struct blob_file raw;
    bool is_done;

    const int err = blob_file_get(db, id, &raw);
    if (err || raw.state != BLOB_FILE_RAW)
        return err == ENOENT ? 0 : err;

    struct rewrite rewrite = {pace, NULL, raw.source, raw.start, raw.size, .raw_file = id};
    return source_unless_deleted(db, raw.source, run(&rewrite, &is_done));
}

static int rewrite_source(struct pace *pace, uint64_t source, struct source_diff *diff,
                          bool *is_done)
{
    struct source_record record;

    int err = source_get(pace->store->db, source, &record);
    if (!err)
        err = run(&(struct rewrite){pace, NULL, source, 0, record.size, .diff = diff}, is_done);
    return source_unless_deleted(pace->store->db, source, err);
}

int source_make_delta(struct pace *pace, uint64_t source, uint64_t base, bool *is_made)
{
    struct source_diff diff;

    *is_made = false;

    int err = source_diff_init(&diff, &pace->store->blobs, base);
    if (!err)
        err = rewrite_source(pace, source, &diff, is_made);
    source_diff_release(&diff);
    if (*is_made)
        trace_path("source delta");
    return source_unless_deleted(pace->store->db, base, err);
}

int source_make_whole(struct pace *pace, uint64_t source)
{
    bool is_done;

    trace_path("source made whole");
    return rewrite_source(pace, source, NULL, &is_done);
}
