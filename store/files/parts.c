#include "files/parts.h"

#include <errno.h>

#include "command/submit.h"
#include "files/open_file.h"
#include "load/directory_archive.h"

static bool has_open_file(struct directory_archive *archive)
{
    struct table_files *files = archive->table->files;
    bool has = false;

    number_list_sort(&archive->directories);
    mutex_lock(&files->lock, RANK_FILES);
    for (const struct open_file *file = files->open_files; file; file = file->next)
        has |= open_file_is_buffered(file) &&
               number_list_has(&archive->directories, file->known.inode.meta.parent) &&
               schema_is_data_name(archive->schema, file->known.inode.name);
    mutex_unlock(&files->lock);
    return has;
}

static int deliver(struct table *table, const struct inode *directory, const char *path,
                   const struct caller *caller, bool takes_applied, bool *has_batch)
{
    struct version *version = version_published(table);
    struct directory_archive archive = {table, version_schema(version), directory, takes_applied};
    struct delivery delivery = {
        .table = table,
        .origin = ORIGIN_RENAME,
        .user = user_name(caller->uid),
        .path = path,
        .file = {*directory, .is_stored = true},
    };

    int err = directory_archive_make(&archive, &delivery);
    if (!err && has_open_file(&archive))
        delivery.tainted = "one of its files was still being written";
    version_release(version);
    *has_batch = archive.source != 0;
    if (!err && *has_batch)
        err = submit_delivery(&delivery);
    directory_archive_release(&archive);
    return err;
}

int parts_deliver_marked(struct table *table, uint64_t directory, const struct caller *caller)
{
    struct buffer path = {0};
    struct open_file *file;
    struct inode inode;

    int err = open_file_join(table, directory, &file);
    if (err)
        return err;

    /* The lock is exclusive, so that two markers cannot both deliver it. */
    rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
    err = inode_get(table->db, table, directory, &inode);
    if (!err)
        err = inode_path(table->db, table, inode_place(&inode), &path);
    if (!err)
        err = deliver(table, &inode, buffer_string(&path), caller, false, &(bool){0});
    rwlock_unlock(&file->write_lock);
    open_file_leave(file);
    buffer_release(&path);
    return err;
}

bool parts_are_marked(struct table *table, const struct inode *directory, const char *path)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const bool has_marker =
        directory_has_file(table, directory, TOGETHER_MARKER) ||
        directory_has_file(table, directory, schema ? schema->directory_marker : NULL);

    version_release(version);
    return !path_is_hidden(slice_of(path)) && path_area(slice_of(path)) != AREA_FIXES &&
           (has_marker || directory->meta.state == FILE_WAITING);
}

int parts_deliver_renamed(struct table *table, const struct inode *directory, const char *from,
                          const char *to, const struct caller *caller, bool *is_moved)
{
    const bool is_proposed = path_area(slice_of(to)) == AREA_REVIEW;
    struct inode renamed = *directory;

    *is_moved = false;
    if (is_proposed && directory->meta.state == FILE_WAITING)
        return 0;
    /* As with a file, what is moved to review/ is planned anew, though it has been applied. */
    const bool leaves_staging = is_proposed && path_area(slice_of(from)) == AREA_STAGING;
    if (leaves_staging)
        inode_note_event(&renamed, FILE_MOVED_TO_REVIEW);
    return deliver(table, &renamed, to, caller, leaves_staging, is_moved);
}
