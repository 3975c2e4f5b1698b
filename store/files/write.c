/* Writing through a handle, and finishing what was written. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "files/finalize.h"
#include "files/settle.h"
#include "files/stream.h"
#include "storage/table/role.h"

static int refuse_second_writer(void)
{
    return error_set(EBUSY, "the file has another writer; only appenders can share a file");
}

/* The caller of these four holds the table's files->lock. A claim lasts until the next finish. */
static int claim(struct handle *handle, bool beside_appenders)
{
    struct open_file *file = handle->file;
    const pid_t process = handle->writer_info.caller.process;
    const bool may_share = handle->settle || (process && process == file->writing_process);

    if (handle->is_writer)
        return 0;
    if ((file->appenders && !beside_appenders) || (file->writers && !may_share))
        return refuse_second_writer();
    file->writers++;
    file->writing_process = process;
    handle->is_writer = true;
    return 0;
}

static void count_appender(struct handle *handle, bool is_counted)
{
    handle->file->appenders += (size_t)is_counted - (size_t)handle->is_counted;
    handle->is_counted = is_counted;
}

static void drop_claim(struct handle *handle)
{
    count_appender(handle, false);
    handle->file->writers -= handle->is_writer;
    handle->is_writer = false;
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
    struct open_file *file = handle->file;
    const bool truncates = flags & O_TRUNC;
    int err = 0;

    mutex_lock(&handle->table->files->lock, RANK_FILES);
    /* logrotate's copytruncate opens a live log O_RDWR, and then only truncates it. */
    if (handle->appends)
        count_appender(handle, true);
    else if (truncates && !handle->settle && file->writers && open_file_is_buffered(file))
        err = refuse_second_writer(); /* one server may be taking two uploads of one name */
    else
        err = claim(handle, (flags & O_ACCMODE) == O_RDWR && !truncates);

    /* A lone writer need not wait for `write_lock`: it has no write buffer to empty. */
    const bool is_alone =
        !handle->appends && !handle->settle && file->writers == 1 && !file->settles_at;
    if (!err && truncates && is_alone) {
        note_buffered(file, 0);
        handle->has_work = true;
    }
    mutex_unlock(&handle->table->files->lock);
    if (handle->appends)
        stream_watch(handle);
    return !err && truncates && !is_alone ? handle_resize(handle, 0) : err;
}

/* Lets others write the file without waiting for a finished handle to be closed. */
static void stop_writing(struct handle *handle)
{
    mutex_lock(&handle->table->files->lock, RANK_FILES);
    drop_claim(handle);
    mutex_unlock(&handle->table->files->lock);
}

bool handle_drop_idle_claim(struct handle *handle)
{
    mutex_lock(&handle->table->files->lock, RANK_FILES);
    const bool is_idle = !handle_has_work(handle);
    if (is_idle)
        drop_claim(handle);
    mutex_unlock(&handle->table->files->lock);
    return is_idle;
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
    if (!err)
        handle->has_work = true;
    if (err || file->write_buffer)
        return err;

    err = open_file_get_info(file, &state);
    if (!err)
        err = write_buffer_new(&handle->table->store->blobs, &file->write_buffer);
    if (!err)
        file->base = was_truncated ? 0 : state.written.inode.meta.size;
    buffer_release(&state.path);
    return err;
}

/* The caller holds the handle's lock, and `write_lock` exclusively. */
static void publish_change(struct handle *handle)
{
    struct open_file *file = handle->file;

    if (!file->write_buffer)
        return;
    mutex_lock(&file->table->files->lock, RANK_FILES);
    note_buffered(file, file->base + file->write_buffer->size);
    mutex_unlock(&file->table->files->lock);
    open_file_note_writer(file, &handle->writer_info);
    if (handle->settle)
        settle_after(file, handle->settle);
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
    if (!err && handle->writes_at_end)
        offset = file->base + file->write_buffer->size;
    if (!err && offset < file->base)
        err = finalize_copy_stored_bytes(file, UINT64_MAX);
    if (err)
        return err;

    bool is_in_order = !file->base && offset == file->write_buffer->size;
    bool was_in_memory = file->write_buffer->fd < 0;
    if (!is_in_order)
        open_file_stop_speculating(file);
    if (handle->settle)
        err = holes_add(&file->holes, file->base + file->write_buffer->size, offset);
    if (!err)
        err = holes_fill(&file->holes, offset, offset + bytes.size);
    if (!err)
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
            publish_change(handle);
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
    if (!err && handle->settle)
        err = holes_add(&file->holes, now.size, size);
    if (!err)
        err = holes_fill(&file->holes, size, UINT64_MAX);
    if (!err)
        err = write_buffer_resize(file->write_buffer, size - file->base);
    /* Nothing is left of what an earlier writer failed to complete. */
    if (!err && size == 0)
        file->writer_info = (struct writer_info){0};
    if (!handle->appends)
        note_outcome(handle, err);
    publish_change(handle);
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
    } else if (handle->is_writer && handle->file->writers > 1) {
        stop_writing(handle); /* another descriptor of the process commits the change */
    } else if (err != EBUSY && handle->file->write_buffer && handle->has_work) {
        int outcome = finalize_write_buffer(handle->file);

        err = err ? err : outcome;
        handle->is_touched = true; /* so that a marker delivers at its close */
        stop_writing(handle);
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
    } else if (handle->is_writer || file->settles_at) {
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
    return handle->has_work || (handle->is_writer && open_file_is_buffered(handle->file));
}

/* Leaves the write buffer to another writer, or to settle. The caller holds both locks. */
static int leave_write_buffer(struct handle *handle)
{
    struct open_file *file = handle->file;
    const int err = note_outcome(handle, finalize_persist(file, file->write_buffer, file->base != 0,
                                                          &handle->writer_info.caller));

    open_file_note_writer(file, &handle->writer_info);
    /* The bytes may be from a handle that was opened before the table had the option. */
    if (handle->settle && !file->settles_at)
        settle_after(file, handle->settle);
    return err;
}

/*
 * The last writer commits the write buffer. A claim ends under `write_lock`, so that two writers
 * cannot each leave that to the other. The caller holds the handle's lock.
 */
static int finish_write_buffer(struct handle *handle, bool *had_bytes)
{
    struct open_file *file = handle->file;
    int err = 0;

    rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
    *had_bytes = open_file_is_buffered(file) || file->write_buffer;
    /* A file that was only truncated has no write buffer yet. */
    if (*had_bytes)
        err = start_write_buffer(handle, true);

    mutex_lock(&handle->table->files->lock, RANK_FILES);
    const bool is_last = file->writers == 1 && !handle->settle;
    mutex_unlock(&handle->table->files->lock);

    if (*had_bytes && is_last) {
        open_file_note_writer(file, &handle->writer_info);

        const int outcome = finalize_write_buffer(file);
        err = err ? err : outcome;
    } else if (*had_bytes && !err) {
        err = leave_write_buffer(handle);
    }
    stop_writing(handle);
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
        if (handle->is_writer)
            err = finish_write_buffer(handle, &had_bytes);
    }
    /* A file that was only made, or touched, has its inode to store and nothing more. */
    if (!had_bytes && handle->is_touched)
        err = open_file_store(handle->file);
    if (!err && (had_bytes || handle->is_touched) && !handle->writer_info.tainted[0])
        err = handle->settle ? settle_if_marker(handle->file)
                             : settle_deliver_marked(handle->file, &handle->writer_info.caller);
    if (!err && handle->writer_info.write_error)
        err = error_plain(handle->writer_info.write_error);
    if (!err)
        err = take_stream_error(handle);

    handle->pending = NULL;
    handle->is_touched = false;
    handle->writer_info.tainted[0] = '\0';
    handle->writer_info.write_error = 0;
    handle->writer_info.exit_is_hidden = false;
    stop_writing(handle);
    handle->has_work = false;
    mutex_unlock(&handle->lock);
    mutex_unlock(&handle->commit_lock);
    return err;
}
