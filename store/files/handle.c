#include "files/handle.h"

#include <errno.h>

int handle_refuse_second_writer(void)
{
    return error_set(EBUSY, "the file has another writer; only appenders can share a file");
}

int handle_claim(struct handle *handle, bool beside_appenders)
{
    struct open_file *file = handle->file;

    if (file->writer != handle && (file->writer || (file->appenders && !beside_appenders)))
        return handle_refuse_second_writer();
    file->writer = handle;
    return 0;
}

void handle_count_appender(struct handle *handle, bool is_counted)
{
    handle->file->appenders += (size_t)is_counted - (size_t)handle->is_counted;
    handle->is_counted = is_counted;
}

void open_file_note_buffered(struct open_file *file, uint64_t size)
{
    if (file->write_state == WRITE_IDLE)
        open_file_enter(file, WRITE_BUFFERED);
    file->size = size;
    file->known.changes |= CHANGE_MTIME;
    inode_touch(&file->known.inode);
}

void handle_drop_claim(struct handle *handle)
{
    mutex_lock(&handle->table->files->lock, RANK_FILES);
    handle_count_appender(handle, false);
    if (handle->file->writer == handle)
        handle->file->writer = NULL;
    mutex_unlock(&handle->table->files->lock);
}
