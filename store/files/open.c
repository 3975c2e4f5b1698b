/* Opening, reading and closing a file. */
#include <errno.h>
#include <fcntl.h>

#include "base/memory.h"
#include "files/directory.h"
#include "files/settle.h"
#include "files/stream.h"

/* Takes over the caller's reference to the open file. */
static int handle_new(struct open_file *file, int flags, const struct caller *caller,
                      struct handle **opened)
{
    struct handle *handle = memory_zeroed(1, sizeof *handle);
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    struct file_info state = {0};

    if (!handle) {
        open_file_leave(file);
        return ENOMEM;
    }
    handle->file = file;
    handle->table = file->table;
    handle->writer_info.caller = *caller;
    source_reader_init(&handle->reader, file->table->db, &file->table->store->blobs);

    int err = open_file_get_info(file, &state);
    handle->id = state.written.inode.id;
    handle->settle = writes ? settle_period(file->table, buffer_string(&state.path)) : 0;
    handle->appends = writes && (flags & O_APPEND) && !handle->settle;
    handle->writer_info.edits_planned =
        handle->settle && state.written.inode.meta.state == FILE_WAITING;
    handle->writes_at_end = (flags & O_APPEND) && handle->settle;
    /* A file that was left to settle under an earlier definition comes before any new bytes. */
    if (!err && writes && !handle->settle && file->settles_at)
        settle_in_background(file);
    if (!err && inode_is_directory(&state.written.inode))
        err = error_plain(EISDIR);
    if (!err && writes)
        err = file->table->store->options.read_only ? error_plain(EROFS)
                                                    : handle_start_writing(handle, flags);

    enum role role = role_of(file->table, buffer_string(&state.path));
    buffer_release(&state.path);
    if (err) {
        handle_close(handle);
        return err;
    }
    handle->writer_info.delivers = role == ROLE_DATA;
    if (writes && role == ROLE_DATA && !handle->settle)
        settle_note_overtaking(file->table);
    handle->is_touched = (flags & O_CREAT) || (writes && role_is_marker(role));
    if (handle->is_touched)
        handle->has_work = true;
    if (writes && handle->settle && role_is_marker(role))
        settle_open_marker(file, &handle->writer_info);
    *opened = handle;
    return 0;
}

int handle_open(struct table *table, uint64_t id, int flags, const struct caller *caller,
                struct handle **handle)
{
    struct open_file *file;
    int err = table->is_dropped ? error_plain(ENOENT) : open_file_join(table, id, &file);

    return err ? err : handle_new(file, flags & ~O_CREAT, caller, handle);
}

int handle_create(struct table *table, struct file_place place, mode_t mode, int flags,
                  const struct caller *caller, struct handle **handle, struct attributes *made)
{
    struct open_file *file;
    struct inode inode;

    int err = file_find(table, place.parent, place.name, made);
    if (!err && (flags & O_EXCL))
        return error_plain(EEXIST);
    if (!err) {
        err = handle_open(table, made->id, flags, caller, handle);
        made->size = flags & O_TRUNC ? 0 : made->size;
        return err;
    }
    if (err == ENOENT)
        err = table->store->options.read_only ? error_plain(EROFS) : role_check_place(place);
    if (!err)
        err = file_init_inode(table, place, S_IFREG | (mode & 07777), caller, &inode);
    if (!err)
        err = open_file_create(table, &inode, &file);
    if (err)
        return err;
    *made = inode_attributes(&inode);
    return handle_new(file, (flags | O_CREAT) & ~O_TRUNC, caller, handle);
}

int handle_read(struct handle *handle, void *into, size_t size, uint64_t offset, size_t *got)
{
    struct open_file *file = handle->file;
    struct file_info state = {0};
    const struct inode_meta *stored = &state.written.inode.meta;

    mutex_lock(&handle->lock, RANK_HANDLE);
    rwlock_read(&file->write_lock, RANK_WRITE_LOCK);
    int err = open_file_get_info(file, &state);

    uint64_t base = open_file_is_buffered(file) ? file->base : stored->size;
    uint64_t end = base + (file->write_buffer ? file->write_buffer->size : 0);
    *got = offset < end ? min(size, end - offset) : 0;
    size_t from_source = offset < base ? min(*got, base - offset) : 0;
    if (!err)
        err = source_read(&handle->reader, stored->source, into, from_source, offset);
    if (!err && file->write_buffer && *got > from_source)
        err = write_buffer_read(file->write_buffer, (char *)into + from_source, *got - from_source,
                                offset + from_source - base);
    rwlock_unlock(&file->write_lock);
    mutex_unlock(&handle->lock);
    buffer_release(&state.path);
    return err;
}

void handle_close(struct handle *handle)
{
    if (handle->appends)
        stream_unwatch(handle);

    int err = handle_drop_idle_claim(handle) ? 0 : handle_finish(handle);
    if (err && err != EBADMSG && !handle->table->is_dropped)
        store_report(handle->table->store, handle->table, "finishing a file after its last close");
    source_reader_release(&handle->reader);
    open_file_leave(handle->file);
    memory_free(handle);
}

int file_resize(struct table *table, uint64_t id, uint64_t size, const struct caller *caller)
{
    struct handle *handle;
    int err = handle_open(table, id, O_RDWR, caller, &handle);

    if (err)
        return err;
    err = handle_resize(handle, size);
    if (!err)
        err = handle_finish(handle);
    handle_close(handle);
    return err;
}
