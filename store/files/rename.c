/* Renaming. Besides moving a file, it may deliver, propose or approve it, or define the table. */
#include <errno.h>

#include "command/define.h"
#include "command/submit.h"
#include "files/directory.h"
#include "files/open_file.h"
#include "files/parts.h"
#include "files/rotated_copy.h"
#include "files/settle.h"
#include "storage/table/role.h"

struct renaming {
    struct table *table;
    const struct caller *caller;
    struct inode inode;
    struct file_place to;
    struct buffer from_path;
    struct buffer to_path;
    bool is_rotated_copy;
    enum role role; /* that a file has been given with no batch */
};

static bool is_staged(const struct buffer *path)
{
    const enum area area = path_area(buffer_slice(path));

    return area == AREA_STAGING || area == AREA_FIXES;
}

static bool is_in_review(const struct buffer *path)
{
    return path_area(buffer_slice(path)) == AREA_REVIEW;
}

static int move(struct kv *kv, void *context)
{
    const struct renaming *renaming = context;
    struct table *table = renaming->table;
    struct inode inode;
    struct inode other;

    int err = inode_find(kv, table, renaming->to, &other);
    if (!err && inode_is_directory(&other))
        err = file_check_empty(kv, table, other.id);
    if (!err || err == ENOENT)
        err = inode_get(kv, table, renaming->inode.id, &inode);
    if (err)
        return err;

    inode_note_event(&inode, is_staged(&renaming->to_path)      ? FILE_MOVED_TO_STAGING
                             : is_in_review(&renaming->to_path) ? FILE_MOVED_TO_REVIEW
                                                                : FILE_MOVED_OUT);
    if (renaming->is_rotated_copy)
        inode_note_event(&inode, FILE_FOUND_ROTATED);
    inode_move(&inode, renaming->to);
    return inode_put(kv, table, &inode);
}

/*
 * Renaming schema.sql leaves it in place and makes a copy. The bytes are copied too: a file may
 * append to its source, so two files cannot share one.
 */
static int copy_definition(struct kv *kv, void *context)
{
    struct renaming *renaming = context;
    struct table *table = renaming->table;
    struct blob_store *blobs = &table->store->blobs;
    struct buffer text = {0};
    struct inode inode;

    int err = inode_get(kv, table, FILE_SCHEMA, &inode);
    if (!err)
        err = content_load(kv, blobs,
                           (struct content){.source = inode.meta.source, .to = inode.meta.size},
                           SCHEMA_SIZE_MAX, &text);
    inode.id = atomic_fetch_add(&table->next_file, 1);
    inode.meta.source = 0;
    inode_move(&inode, renaming->to);
    if (!err)
        err = source_add_bytes(kv, blobs, &inode.meta.source, buffer_slice(&text));
    buffer_release(&text);
    return err ? err : inode_put(kv, table, &inode);
}

/* Whether giving the file this role would load it. */
static bool would_load(const struct inode *inode, enum role role, bool leaves_review)
{
    if (role == ROLE_PROPOSAL)
        return inode->meta.size && inode->meta.state != FILE_WAITING;
    return inode->meta.size && inode->meta.state != FILE_APPLIED &&
           (role == ROLE_DATA || (role == ROLE_UNMARKED && leaves_review));
}

/*
 * Gives EXDEV if moving the directory to `path` would do more than move a file under it: load it,
 * make it a marker, or take it into or out of staging/.
 */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the directories are. */
static int check_children(struct renaming *renaming, uint64_t directory, struct buffer *path)
{
    struct number_list children = {0};
    size_t size = path->size;

    int err = inode_list_ids(renaming->table->db, renaming->table, directory, &children);
    for (size_t i = 0; i < children.count && !err; i++) {
        struct inode child;

        err = inode_get(renaming->table->db, renaming->table, children.items[i], &child);
        if (err)
            break;
        buffer_printf(path, "/%s", child.name);
        enum role role = role_of(renaming->table, buffer_string(path));
        /* After EXDEV, mv would copy its files in any order, and perhaps the marker first. */
        if (inode_is_directory(&child) && child.meta.state != FILE_APPLIED &&
            parts_are_marked(renaming->table, &child, buffer_string(path)) &&
            (child.meta.state != FILE_WAITING || is_staged(path)))
            err = error_set(EPERM, "it holds a directory of parts; move that one itself");
        else if (inode_is_directory(&child))
            err = check_children(renaming, child.id, path);
        else if (is_staged(&renaming->from_path) != is_staged(path) || role == ROLE_MARKER ||
                 would_load(&child, role, false))
            err = error_set(EXDEV, "a directory's files are delivered one at a time");
        path->size = size;
    }
    number_list_release(&children);
    return err ? err : buffer_status(path);
}

static bool is_buffered(struct table *table, uint64_t id)
{
    mutex_lock(&table->files->lock, RANK_FILES);
    const struct open_file *file = open_file_by_id(table, id);
    bool is_buffered = file && open_file_is_buffered(file);
    mutex_unlock(&table->files->lock);
    return is_buffered;
}

/* A file or a directory's archive that came from the table's leader is data, whatever the table's
 * own files are called. */
static int choose_role(const struct renaming *renaming, enum role *role)
{
    const struct inode_meta *file = &renaming->inode.meta;
    struct batch_meta last;

    *role = role_of(renaming->table, renaming->to_path.data);
    if (file->is_fix && role_of_fix(renaming->to_path.data) != ROLE_PLAIN)
        *role = role_of_fix(renaming->to_path.data);
    if (*role != ROLE_PLAIN || file->state != FILE_WAITING || !is_staged(&renaming->to_path) ||
        strcmp(renaming->inode.name, renaming->to.name) != 0)
        return 0;

    int err = batch_load_meta(&last, renaming->table->db, renaming->table->id, file->batch);
    if (!err && (last.range.read_under || last.range.parts == PARTS_OF_DIRECTORY))
        *role = ROLE_DATA;
    return err;
}

static int rename_file(struct renaming *renaming)
{
    struct table *table = renaming->table;
    const struct inode *inode = &renaming->inode;
    struct written_file file = {.inode = *inode, .is_stored = true};
    struct content content = {.source = inode->meta.source, .to = inode->meta.size};
    enum role role;

    int err = choose_role(renaming, &role);
    if (err)
        return err;
    if (role == ROLE_DEFINITION && is_buffered(table, inode->id))
        return error_set(EXDEV, "a file that is still being written cannot become schema.sql");
    if (role == ROLE_DEFINITION)
        return command_define(&(struct define_request){table, *renaming->caller, content, file,
                                                       .tainted = inode_why_tainted(inode)});

    /* A file that is still being written is dealt with, under its new name, when it is finished. */
    bool loads = would_load(inode, role, is_in_review(&renaming->from_path)) &&
                 !is_buffered(table, inode->id);
    if (loads && role == ROLE_DATA && inode->meta.state == FILE_UNAPPLIED)
        err = rotated_copy_check(table, renaming->to, content, &renaming->is_rotated_copy);
    if (!err && loads && !renaming->is_rotated_copy)
        return submit_delivery(
            &(struct delivery){.table = table,
                               .origin = ORIGIN_RENAME,
                               .user = user_name(renaming->caller->uid),
                               .path = renaming->to_path.data,
                               .file = file,
                               .tainted = inode_why_tainted(inode),
                               .exit_is_hidden = hidden_exit_has(table, inode),
                               .replaces_fix = role_replaces_fix(table, renaming->to)});
    if (role == ROLE_PLAIN && inode->meta.state == FILE_UNAPPLIED && is_staged(&renaming->to_path))
        role_report_ignored(table, renaming->to_path.data);
    renaming->role = role;
    return err ? err : kv_update(table->db, move, renaming);
}

static bool is_inbox(const struct inode *inode)
{
    return inode_is_part_of_table(inode) && inode_is_directory(inode);
}

static int check_places(struct renaming *renaming, bool may_replace, bool *is_same)
{
    const struct inode *inode = &renaming->inode;
    struct inode other;

    int err = inode_find(renaming->table->db, renaming->table, renaming->to, &other);
    *is_same = !err && other.id == inode->id;
    if (is_inbox(inode) || (!err && is_inbox(&other)))
        return error_set(EPERM, "staging/, review/ and fixes/ are parts of the table");
    if (err == ENOENT && inode_is_directory(inode) && renaming->to.parent == FILE_TABLE)
        return error_set(EACCES, "directories can be only under staging/, review/ and fixes/");
    if (err)
        return err == ENOENT ? role_check_place(renaming->to) : err;
    if (!may_replace)
        return error_plain(EEXIST);
    if (inode_is_directory(inode) != inode_is_directory(&other))
        return error_plain(inode_is_directory(inode) ? ENOTDIR : EISDIR);
    return 0;
}

static int rename_directory(struct renaming *renaming)
{
    struct table *table = renaming->table;
    bool is_moved = false;
    struct inode other;
    int err = 0;

    if (!parts_are_marked(table, &renaming->inode, renaming->to_path.data)) {
        err = check_children(renaming, renaming->inode.id, &renaming->to_path);
    } else {
        if (inode_find(table->db, table, renaming->to, &other) == 0)
            err = file_check_empty(table->db, table, other.id);
        if (!err)
            err = parts_deliver_renamed(table, &renaming->inode, renaming->from_path.data,
                                        renaming->to_path.data, renaming->caller, &is_moved);
    }
    return err || is_moved ? err : kv_update(table->db, move, renaming);
}

static int rename_inode(struct renaming *renaming)
{
    if (renaming->inode.id == FILE_SCHEMA)
        return renaming->to.parent == FILE_TABLE
                   ? kv_update(renaming->table->db, copy_definition, renaming)
                   : error_set(EPERM, "schema.sql is a part of the table");
    if (inode_is_directory(&renaming->inode))
        return rename_directory(renaming);

    /* As when sed -i mends a fix that waits. */
    if (is_in_review(&renaming->to_path) && !renaming->inode.meta.is_fix &&
        role_replaces_fix(renaming->table, renaming->to)) {
        renaming->inode.meta.is_fix = true;
        inode_note_event(&renaming->inode, FILE_GOT_BYTES);
    }
    return rename_file(renaming);
}

/*
 * A file that is waiting to settle is committed under its new name, unless that is no data file's,
 * as when a job renames a.csv to a.csv.sent. NFS gives a hidden name to a file that it removes.
 */
static int settle_under_old_name(const struct renaming *renaming)
{
    struct table *table = renaming->table;

    if (inode_is_directory(&renaming->inode))
        return settle_directory(table, inode_place(&renaming->inode));
    if (role_of(table, renaming->from_path.data) != ROLE_DATA ||
        role_of(table, renaming->to_path.data) != ROLE_PLAIN ||
        path_is_hidden(buffer_slice(&renaming->to_path)))
        return 0;
    return settle_now(table, renaming->inode.id);
}

int file_rename(struct table *table, struct file_place from, struct file_place to, bool may_replace,
                const struct caller *caller)
{
    struct renaming renaming = {.table = table, .caller = caller, .to = to};
    struct open_file *paused = NULL;
    bool is_same = false;

    int err = table->is_dropped ? error_plain(ENOENT) : open_file_store_at(table, from);
    if (!err)
        err = open_file_store_at(table, to);
    if (!err)
        err = inode_find(table->db, table, from, &renaming.inode);
    if (!err)
        err = inode_path(table->db, table, from, &renaming.from_path);
    if (!err)
        err = inode_path(table->db, table, to, &renaming.to_path);
    if (!err)
        err = settle_under_old_name(&renaming);

    /* A commit that is under way has read the old name, and may yet move the file to review/. */
    if (!err)
        err = open_file_lock_shared(table, renaming.inode.id, &paused);
    if (!err)
        err = inode_find(table->db, table, from, &renaming.inode);
    if (!err)
        err = check_places(&renaming, may_replace, &is_same);
    if (!err && !is_same)
        err = rename_inode(&renaming);

    const bool is_settling = paused && paused->settles_at;
    open_file_unlock_shared(paused);
    if (!err && is_settling)
        err = settle_now(table, renaming.inode.id);
    if (!err && renaming.inode.meta.state != FILE_APPLIED &&
        role_of(table, renaming.to_path.data) == ROLE_DATA)
        settle_note_overtaking(table);
    if (!err)
        err = settle_deliver_marker(table, renaming.role, to, caller);
    buffer_release(&renaming.from_path);
    buffer_release(&renaming.to_path);
    return err;
}
