#include "files/directory.h"

#include <errno.h>

#include "files/open_file.h"
#include "gc/gc.h"
#include "storage/table/role.h"

/* Clients of NFS and SMB look a name up again only if its directory's time has moved. */
static struct attributes attributes_of(struct table *table, const struct inode *inode)
{
    struct attributes attributes = inode_attributes(inode);
    const struct timespec changed = clock_to_timespec(table->views_changed);

    if (inode->id == FILE_TABLE &&
        (changed.tv_sec > attributes.mtime.tv_sec ||
         (changed.tv_sec == attributes.mtime.tv_sec && changed.tv_nsec > attributes.mtime.tv_nsec)))
        attributes.mtime = changed;
    return attributes;
}

/* The lock is held throughout, so that a file is never missed on its way from open to stored. */
int file_find(struct table *table, uint64_t parent, const char *name, struct attributes *found)
{
    struct file_place place = {parent, name};
    struct inode inode;
    int err = 0;

    if (table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&table->files->lock, RANK_FILES);
    const struct open_file *file = open_file_by_place(table, place);
    if (file)
        inode = file->known.inode;
    else if (!(err = inode_find(table->db, table, place, &inode)))
        file = open_file_by_id(table, inode.id);
    if (!err)
        *found = inode_attributes(&inode);
    if (!err && file)
        open_file_overlay(file, found);
    mutex_unlock(&table->files->lock);
    return err;
}

int file_stat(struct table *table, uint64_t id, struct attributes *attributes)
{
    struct inode inode;

    if (table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&table->files->lock, RANK_FILES);
    const struct open_file *file = open_file_by_id(table, id);
    int err = inode_get(table->db, table, id, &inode);
    if (err == ENOENT && file && file->known.inode.meta.mode) {
        inode = file->known.inode;
        err = 0;
    }
    if (!err)
        *attributes = attributes_of(table, &inode);
    if (!err && file)
        open_file_overlay(file, attributes);
    mutex_unlock(&table->files->lock);
    return err;
}

int file_list(struct table *table, uint64_t directory, list_fn *take, void *context)
{
    struct inode stored;

    if (table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&table->files->lock, RANK_FILES);
    int err = inode_list(table->db, table, directory, take, context);
    for (const struct open_file *file = table->files->open_files; file && !err; file = file->next) {
        const struct inode *inode = &file->known.inode;

        if (!file->known.is_stored && inode->meta.parent == directory &&
            inode_get(table->db, table, inode->id, &stored) == ENOENT)
            err = take(context, inode->name, S_IFREG, inode->id);
    }
    mutex_unlock(&table->files->lock);
    return err;
}

int file_init_inode(struct table *table, struct file_place place, mode_t mode,
                    const struct caller *caller, struct inode *inode)
{
    struct inode directory;
    int err = table->is_dropped ? error_plain(ENOENT)
                                : inode_get(table->db, table, place.parent, &directory);

    if (err)
        return err;
    inode_init(inode, table, place, mode, caller);
    if (directory.meta.mode & S_ISGID) {
        inode->meta.gid = directory.meta.gid;
        inode->meta.mode |= S_ISDIR(mode) ? S_ISGID : 0;
    }
    return 0;
}

struct editing {
    struct table *table;
    struct inode inode;
};

static int add_directory(struct kv *kv, void *context)
{
    const struct editing *editing = context;
    struct inode other;
    int err = inode_find(kv, editing->table, inode_place(&editing->inode), &other);

    if (err != ENOENT)
        return err ? err : error_plain(EEXIST);
    return inode_put(kv, editing->table, &editing->inode);
}

int file_make_directory(struct table *table, uint64_t parent, const char *name, mode_t mode,
                        const struct caller *caller, struct attributes *made)
{
    struct file_place place = {parent, name};
    struct editing editing = {.table = table};

    int err = role_check_place(place);
    if (!err && parent == FILE_TABLE)
        err = error_set(EACCES, "directories can be made only under staging/, review/ and fixes/");
    if (!err)
        err = file_init_inode(table, place, S_IFDIR | (mode & 07777), caller, &editing.inode);
    if (!err)
        err = kv_update(table->db, add_directory, &editing);
    if (!err)
        *made = inode_attributes(&editing.inode);
    return err;
}

int file_check_empty(struct kv *kv, struct table *table, uint64_t directory)
{
    bool is_empty;
    int err = inode_is_empty(kv, table, directory, &is_empty);

    mutex_lock(&table->files->lock, RANK_FILES);
    for (const struct open_file *file = table->files->open_files; file; file = file->next)
        is_empty &= file->known.is_stored || file->known.inode.meta.parent != directory;
    mutex_unlock(&table->files->lock);
    return err || is_empty ? err : error_plain(ENOTEMPTY);
}

static int remove_inode(struct kv *kv, void *context)
{
    struct editing *editing = context;
    struct inode *inode = &editing->inode;
    bool wants_directory = inode_is_directory(inode);
    const struct inode named = *inode;

    int err = inode_find(kv, editing->table, inode_place(&named), inode);
    if (!err && inode_is_part_of_table(inode))
        err = error_set(EPERM, "%s is a part of the table", inode->name);
    if (!err && inode_is_directory(inode) != wants_directory)
        err = error_plain(wants_directory ? ENOTDIR : EISDIR);
    if (!err && wants_directory)
        err = file_check_empty(kv, editing->table, inode->id);
    return err ? err : inode_delete(kv, editing->table, inode);
}

int file_remove(struct table *table, uint64_t parent, const char *name, bool is_directory)
{
    struct file_place place = {parent, name};
    struct editing editing = {table, .inode.meta.mode = is_directory ? S_IFDIR : S_IFREG};

    if (table->is_dropped || strlen(name) > NAME_MAX)
        return error_plain(ENOENT);
    inode_move(&editing.inode, place);
    int err = open_file_store_at(table, place);
    if (!err)
        err = kv_update_with_reserve(table->db, remove_inode, &editing);
    /* Someone who removes a large file may need its room at once. */
    if (!err && editing.inode.meta.size > WRITE_BUFFER_MEMORY_MAX)
        gc_collect_sources(table->store);
    return err;
}
