#include "files/marker.h"

#include <errno.h>

#include "command/submit.h"
#include "files/open_file.h"
#include "files/parts.h"
#include "storage/table/role.h"

/* a.done stands for a.csv and a.csv.gz; a.csv.done for a.csv alone. */
static bool is_marked(const struct inode *inode, uint64_t directory, struct slice stem)
{
    struct slice name = slice_of(inode->name);

    return inode->meta.parent == directory &&
           (slice_equal(name, stem) ||
            slice_equal((struct slice){name.data, name_stem_size(name)}, stem));
}

static int list_open(struct table *table, uint64_t directory, struct slice stem,
                     struct number_list *ids)
{
    int err = 0;

    mutex_lock(&table->files->lock, RANK_FILES);
    for (struct open_file *file = table->files->open_files; file && !err; file = file->next)
        if (open_file_is_buffered(file) && is_marked(&file->known.inode, directory, stem))
            err = number_list_add(ids, file->known.inode.id);
    mutex_unlock(&table->files->lock);
    return err;
}

/*
 * Marks a file that is still being written, so that it is delivered when it is finished. The caller
 * holds its `write_lock`.
 */
static bool mark_if_buffered(struct open_file *file)
{
    mutex_lock(&file->table->files->lock, RANK_FILES);
    bool is_buffered = open_file_is_buffered(file);
    if (is_buffered)
        open_file_enter(file, WRITE_MARKED);
    mutex_unlock(&file->table->files->lock);
    return is_buffered;
}

static int mark_open(struct table *table, uint64_t id)
{
    struct open_file *file = NULL;
    int err = open_file_lock_shared(table, id, &file);

    if (!err)
        mark_if_buffered(file);
    open_file_unlock_shared(file);
    return err;
}

/* The caller holds `write_lock` exclusively. The file may have changed while it waited for that. */
static int deliver_if_waiting(struct table *table, uint64_t id, uint64_t directory,
                              struct slice stem, const struct caller *caller)
{
    struct delivery delivery = {.table = table, .origin = ORIGIN_RENAME, .file.is_stored = true};
    struct inode *inode = &delivery.file.inode;
    struct buffer path = {0};

    int err = inode_get(table->db, table, id, inode);
    if (err || !is_marked(inode, directory, stem) || !inode->meta.size ||
        inode->meta.state == FILE_APPLIED)
        return err == ENOENT ? 0 : err;
    err = inode_path(table->db, table, inode_place(inode), &path);
    delivery.path = buffer_string(&path);
    delivery.tainted = inode_why_tainted(inode);
    delivery.user = user_name(caller->uid);
    if (!err && role_of(table, delivery.path) == ROLE_UNMARKED)
        err = submit_delivery(&delivery);
    buffer_release(&path);
    /* Removing a file takes no lock, so it may have gone since. Nothing is then left to deliver. */
    return err == ENOENT ? 0 : err;
}

static int deliver_if_marked(struct table *table, uint64_t id, uint64_t directory,
                             struct slice stem, const struct caller *caller)
{
    struct open_file *file;
    struct inode inode;

    int err = inode_get(table->db, table, id, &inode);
    if (err || !is_marked(&inode, directory, stem))
        return err == ENOENT ? 0 : err;
    err = open_file_join(table, id, &file);
    if (err)
        return err;

    /* The lock is exclusive, so that two markers of one file cannot both deliver it. */
    rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
    if (!mark_if_buffered(file))
        err = deliver_if_waiting(table, id, directory, stem, caller);
    rwlock_unlock(&file->write_lock);
    open_file_leave(file);
    return err;
}

bool marker_is_required(struct table *table)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    bool is_required = schema && (schema->done_marker || schema->directory_marker);

    version_release(version);
    return is_required;
}

static int deliver_done(struct table *table, struct file_place place, const struct caller *caller)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const char *suffix = schema ? schema->done_marker : NULL;
    struct slice stem = slice_of(place.name);
    struct number_list waiting = {0};
    struct error outcome = {0};
    struct kv_key prefix;

    bool is_marker = suffix && slice_ends_with(stem, suffix);
    stem.size -= is_marker ? strlen(suffix) : 0;
    version_release(version);
    if (!is_marker)
        return 0;

    int err = list_open(table, place.parent, stem, &waiting);
    while (waiting.count && !err)
        err = mark_open(table, waiting.items[--waiting.count]);
    if (!err)
        err =
            kv_list_numbers(table->db, kv_key_of(&prefix, KEYSPACE_UNAPPLIED, table->id), &waiting);
    for (size_t i = 0; i < waiting.count && !err; i++) {
        int result = deliver_if_marked(table, waiting.items[i], place.parent, stem, caller);

        if (result && !outcome.code)
            error_save(&outcome, result);
    }
    number_list_release(&waiting);
    return outcome.code ? error_restore(&outcome) : err;
}

int marker_deliver(struct table *table, enum role role, struct file_place place,
                   const struct caller *caller)
{
    if (role == ROLE_DIRECTORY_MARKER)
        return parts_deliver_marked(table, place.parent, caller);
    return role == ROLE_MARKER ? deliver_done(table, place, caller) : 0;
}
