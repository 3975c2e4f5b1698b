/* Writing through a handle, and finishing what was written. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "files/finalize.h"
#include "files/marker.h"
#include "files/stream.h"
#include "storage/table/role.h"

static int refuse_second_writer(void)
{
    return error_set(EBUSY, "the file has another writer; only appenders can share a file");
}

/* The caller of these three holds the table's files->lock. A claim lasts until the next finish. */
static int claim(struct handle *handle, bool beside_appenders)
{
    struct open_file *file = handle->file;

    if (file->writer != handle && (file->writer || (file->appenders && !beside_appenders)))
        return refuse_second_writer();
    file->writer = handle;
    return 0;
}

static void count_appender(struct handle *handle, bool is_counted)
{
    handle->file->appenders += (size_t)is_counted - (size_t)handle->is_counted;
    handle->is_counted = is_counted;
}

static void note_buffered(struct open_file *file, uint64_t size)
{
    if (file->write_state == WRITE_IDLE)
        open_file_enter(file, WRITE_BUFFERED);
    file->size = size;
    file->known.changes |= CHANGE_MTIME;
    inode_touch(&file->known.inode);
}

int handle_start_writing(struct handle *handle, int flags)
{
    bool truncates = (flags & O_TRUNC) && !handle->appends;
    int err = 0;

    mutex_lock(&handle->table->files->lock, RANK_FILES);
    /* logrotate's copytruncate opens a live log O_RDWR, and then only truncates it. */
    if (handle->appends)
        count_appender(handle, true);
    else
        err = claim(handle, (flags & O_ACCMODE) == O_RDWR && !truncates);
    if (!err && truncates) {
        note_buffered(handle->file, 0);
        handle->has_work = true;
    }
    mutex_unlock(&handle->table->files->lock);
    if (handle->appends)
        stream_watch(handle);
    return !err && handle->appends && (flags & O_TRUNC) ? handle_resize(handle, 0) : err;
}

void handle_drop_claim(struct handle *handle)
{
    mutex_lock(&handle->table->files->lock, RANK_FILES);
    count_appender(handle, false);
    if (handle->file->writer == handle)
        handle->file->writer = NULL;
    mutex_unlock(&handle->table->files->lock);
}

/*
 * Gives the file an empty write buffer that follows its stored bytes, unless it has one. The caller
 * holds `write_lock` exclusively.
 */
static int start_write_buffer(struct handle *handle, bool beside_appenders)
{
    struct open_file *file = handle->file;
    struct file_info state = {0};

    mutex_lock(&handle->table->files->lock, RANK_FILES);
    bool was_truncated = open_file_is_buffered(file);
    int err = file->appenders && !beside_appenders && !was_truncated ? refuse_second_writer()
                                                                     : claim(handle, true);
    mutex_unlock(&handle->table->files->lock);
    if (err || file->write_buffer)
        return err;

    err = open_file_get_info(file, &state);
    if (!err)
        err = write_buffer_new(&handle->table->store->blobs, &file->write_buffer);
    if (!err) {
        file->base = was_truncated ? 0 : state.written.inode.meta.size;
        handle->has_work = true;
    }
    buffer_release(&state.path);
    return err;
}

static void publish_size(struct open_file *file)
{
    if (!file->write_buffer)
        return;
    mutex_lock(&file->table->files->lock, RANK_FILES);
    note_buffered(file, file->base + file->write_buffer->size);
    mutex_unlock(&file->table->files->lock);
}

static void start_speculating(struct open_file *file)
{
    struct file_info state = {0};
    enum role role =
        open_file_get_info(file, &state) ? ROLE_PLAIN : role_of(file->table, state.path.data);

    if ((role == ROLE_DATA || role == ROLE_PROPOSAL) &&
        path_area(buffer_slice(&state.path)) != AREA_FIXES)
        file->speculation = speculation_start(file->table, file->write_buffer,
                                              path_below_top(buffer_slice(&state.path)));
    buffer_release(&state.path);
}

static int write_buffered(struct handle *handle, struct slice bytes, uint64_t offset)
{
    struct open_file *file = handle->file;

    int err = start_write_buffer(handle, false);
    if (!err && offset < file->base)
        err = finalize_copy_stored_bytes(file, UINT64_MAX);
    if (err)
        return err;

    bool is_in_order = !file->base && offset == file->write_buffer->size;
    bool was_in_memory = file->write_buffer->fd < 0;
    if (!is_in_order)
        open_file_stop_speculating(file);
    err = write_buffer_write(file->write_buffer, bytes, offset - file->base);
    if (err)
        open_file_stop_speculating(file);
    else if (file->speculation)
        speculation_advance(file->speculation, file->write_buffer->size);
    else if (is_in_order && was_in_memory && file->write_buffer->fd >= 0)
        start_speculating(file);
    return err;
}

static int write_pending(struct handle *handle, struct slice bytes)
{
    int err =
        handle->pending ? 0 : write_buffer_new(&handle->table->store->blobs, &handle->pending);

    mutex_lock(&handle->table->files->lock, RANK_FILES);
    count_appender(handle, true);
    mutex_unlock(&handle->table->files->lock);
    handle->has_work = true;
    stream_note_write(handle);
    return err ? err : write_buffer_add(handle->pending, bytes);
}

/* The caller holds the handle's lock. */
static int note_outcome(struct handle *handle, int err)
{
    struct writer_info *writer_info = &handle->writer_info;

    if (err && err != EBUSY && !writer_info->write_error) {
        writer_info->write_error = err;
        snprintf(writer_info->tainted, sizeof writer_info->tainted, "a write failed: %.100s",
                 error_message());
    }
    return err;
}

static int take_stream_error(struct handle *handle)
{
    int err = handle->stream_error;

    handle->stream_error = 0;
    return err ? error_prefix(error_plain(err), "earlier records were not applied: ") : 0;
}

int handle_write(struct handle *handle, const void *data, size_t size, uint64_t offset)
{
    struct slice bytes = {data, size};
    int err;

    if (handle->table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&handle->lock, RANK_HANDLE);
    if (handle->appends) {
        err = take_stream_error(handle);
        err = note_outcome(handle, err ? err : write_pending(handle, bytes));
    } else {
        rwlock_write(&handle->file->write_lock, RANK_WRITE_LOCK);
        err = note_outcome(handle, write_buffered(handle, bytes, offset));
        if (err != EBUSY)
            publish_size(handle->file);
        rwlock_unlock(&handle->file->write_lock);
    }
    mutex_unlock(&handle->lock);
    return err;
}

bool handle_is_ready(struct handle *handle, uint64_t offset)
{
    struct open_file *file = handle->file;
    bool is_ready = handle->appends;

    if (!mutex_try_lock(&handle->lock, RANK_HANDLE))
        return false;
    if (!is_ready && rwlock_try_write(&file->write_lock, RANK_WRITE_LOCK)) {
        mutex_lock(&handle->table->files->lock, RANK_FILES);
        is_ready =
            offset >= (open_file_is_buffered(file) ? file->base : file->known.inode.meta.size);
        mutex_unlock(&handle->table->files->lock);
        rwlock_unlock(&file->write_lock);
    }
    mutex_unlock(&handle->lock);
    return is_ready;
}

/* The caller holds the file's `write_lock` exclusively. */
static int resize_write_buffer(struct handle *handle, uint64_t size)
{
    struct open_file *file = handle->file;
    struct attributes now;

    int err = file_stat(handle->table, handle->id, &now);
    if (err || now.size == size)
        return err;
    err = start_write_buffer(handle, size == 0 || handle->appends);
    if (err)
        return err;
    open_file_stop_speculating(file);
    if (size < file->base)
        err = finalize_copy_stored_bytes(file, size);
    if (!err)
        err = write_buffer_resize(file->write_buffer, size - file->base);
    publish_size(file);
    return err;
}

int handle_resize(struct handle *handle, uint64_t size)
{
    /* An appender may never close, so commit its pending bytes now, and then the resize. */
    int err = handle->appends && handle->has_work ? handle_finish(handle) : 0;

    if (err)
        return err;
    mutex_lock(&handle->lock, RANK_HANDLE);
    rwlock_write(&handle->file->write_lock, RANK_WRITE_LOCK);
    err = resize_write_buffer(handle, size);
    if (!handle->appends) {
        note_outcome(handle, err);
    } else if (err != EBUSY && handle->file->write_buffer && handle->has_work) {
        int outcome = finalize_write_buffer(handle->file, &handle->writer_info);

        err = err ? err : outcome;
        handle->is_touched = true; /* so that a marker delivers at its close */
        handle_drop_claim(handle);
    }
    rwlock_unlock(&handle->file->write_lock);
    mutex_unlock(&handle->lock);
    return err;
}

int handle_persist(struct handle *handle)
{
    struct open_file *file = handle->file;
    const struct caller *caller = &handle->writer_info.caller;
    int err = 0;

    /* Waits for a streamed delivery: until it ends, its records are neither pending nor durable. */
    mutex_lock(&handle->commit_lock, RANK_HANDLE_COMMIT);
    mutex_lock(&handle->lock, RANK_HANDLE);
    if (handle->pending) {
        err = finalize_persist(file, handle->pending, true, caller);
    } else if (file->writer == handle) {
        rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
        if (file->write_buffer)
            err = finalize_persist(file, file->write_buffer, file->base != 0, caller);
        rwlock_unlock(&file->write_lock);
    }
    note_outcome(handle, err);
    /* The error is not cleared: the writer may check only its last close, which reports it too. */
    if (!err && handle->stream_error)
        err = error_plain(handle->stream_error);
    mutex_unlock(&handle->lock);
    mutex_unlock(&handle->commit_lock);
    return err;
}

int handle_sync(struct handle *handle)
{
    struct error outcome;

    error_save(&outcome, handle->appends ? stream_now(handle) : 0);
    int err = handle_persist(handle);
    return outcome.code ? error_restore(&outcome) : err;
}

void handle_taint(struct handle *handle, const char *why)
{
    struct writer_info *writer_info = &handle->writer_info;

    mutex_lock(&handle->lock, RANK_HANDLE);
    if (!writer_info->tainted[0])
        snprintf(writer_info->tainted, sizeof writer_info->tainted, "its writer %s", why);
    mutex_unlock(&handle->lock);
}

void handle_note_hidden_exit(struct handle *handle)
{
    handle->exit_is_hidden = true;
}

bool handle_has_work(struct handle *handle)
{
    return handle->has_work;
}

/* If the finished file is a marker, delivers its data files. The caller holds no `write_lock`. */
static int finish_marker(struct handle *handle)
{
    struct file_info state = {0};

    if (handle->writer_info.tainted[0] || !marker_is_required(handle->table))
        return 0;

    int err = open_file_get_info(handle->file, &state);
    if (!err && !state.is_removed)
        err = marker_deliver(handle->table, role_of(handle->table, state.path.data),
                             inode_place(&state.written.inode), &handle->writer_info.caller);
    buffer_release(&state.path);
    return err;
}

/* The caller holds the handle's lock. */
static int finish_write_buffer(struct handle *handle, bool *had_bytes)
{
    struct open_file *file = handle->file;
    int err = 0;

    rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
    *had_bytes = open_file_is_buffered(file) || file->write_buffer;
    if (*had_bytes) {
        /* A file that was only truncated has no write buffer yet. */
        err = start_write_buffer(handle, true);

        int outcome = finalize_write_buffer(file, &handle->writer_info);
        err = err ? err : outcome;
    }
    rwlock_unlock(&file->write_lock);
    return err;
}

int handle_finish(struct handle *handle)
{
    bool had_bytes = false;
    int err = 0;

    mutex_lock(&handle->commit_lock, RANK_HANDLE_COMMIT);
    mutex_lock(&handle->lock, RANK_HANDLE);
    handle->first_write = 0;
    handle->writer_info.exit_is_hidden = atomic_exchange(&handle->exit_is_hidden, false);
    if (handle->pending && handle->pending->size) {
        had_bytes = true;
        err = finalize_append(handle->file, handle->pending, &handle->writer_info);
    } else {
        write_buffer_discard(handle->pending);
        if (handle->file->writer == handle)
            err = finish_write_buffer(handle, &had_bytes);
    }
    /* A file that was only made, or touched, has its inode to store and nothing more. */
    if (!had_bytes && handle->is_touched)
        err = open_file_store(handle->file);
    if (!err && (had_bytes || handle->is_touched))
        err = finish_marker(handle);
    if (!err && handle->writer_info.write_error)
        err = error_plain(handle->writer_info.write_error);
    if (!err)
        err = take_stream_error(handle);

    handle->pending = NULL;
    handle->is_touched = false;
    handle->writer_info.tainted[0] = '\0';
    handle->writer_info.write_error = 0;
    handle->writer_info.exit_is_hidden = false;
    handle_drop_claim(handle);
    handle->has_work = false;
    mutex_unlock(&handle->lock);
    mutex_unlock(&handle->commit_lock);
    return err;
}
