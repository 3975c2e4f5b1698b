#include "files/being_written.h"

#include <errno.h>

#include "files/settle.h"

/*
 * NULL if the file is only being read. The write state tells whether there is a write buffer, whose
 * own lock may be held for as long as a load takes.
 */
static const char *reason_of(const struct open_file *file, bool settles)
{
    if (file->settles_at)
        return "waits to settle";
    /* A server may keep a file open long after it has settled. */
    if (open_file_is_buffered(file) || (file->writers && !settles))
        return "open for writing";
    return file->appenders ? "open for appending" : NULL;
}

/* The path in `file` may be from before a rename. ENOENT if the file has been removed. */
static int find_path(const struct open_file *file, struct buffer *path)
{
    struct table *table = file->table;
    struct inode inode;

    int err = inode_get(table->db, table, file->id, &inode);
    if (err == ENOENT && !file->known.is_stored) {
        inode = file->known.inode;
        err = 0;
    }
    return err ? err : inode_path(table->db, table, inode_place(&inode), path);
}

int being_written_list(struct table *table, file_reason_fn *take, void *context)
{
    const bool settles = settle_period(table, "staging/") != 0;
    struct buffer path = {0};
    int err = 0;

    mutex_lock(&table->files->lock, RANK_FILES);
    for (const struct open_file *file = table->files->open_files; file && !err; file = file->next) {
        const char *reason = reason_of(file, settles);

        if (!reason)
            continue;
        err = find_path(file, &path);
        if (!err)
            err = take(context, path.data, reason);
        else if (err == ENOENT)
            err = 0;
    }
    mutex_unlock(&table->files->lock);
    buffer_release(&path);
    return err;
}
