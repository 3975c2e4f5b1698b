#include "files/directory.h"

#include <errno.h>

#include "files/open_file.h"
#include "gc/gc.h"
#include "storage/table/role.h"

/* The lock is held throughout, so that a file is never missed on its way from open to stored. */
int file_find(struct table *table, uint64_t parent, const char *name, struct attributes *found)
{
    struct file_place place = {parent, name};
    struct node node;
    int err = 0;

    if (table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&table->files_lock, RANK_FILES);
    const struct open_file *file = open_file_by_place(table, place);
    if (file)
        node = file->known.node;
    else if (!(err = node_find(table, place, &node)))
        file = open_file_by_id(table, node.id);
    if (!err)
        *found = node_attributes(&node);
    if (!err && file)
        open_file_overlay(file, found);
    mutex_unlock(&table->files_lock);
    return err;
}

int file_stat(struct table *table, uint64_t id, struct attributes *attributes)
{
    struct node node;

    if (table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&table->files_lock, RANK_FILES);
    const struct open_file *file = open_file_by_id(table, id);
    int err = node_get(table, id, &node);
    if (err == ENOENT && file && file->known.node.facts.mode) {
        node = file->known.node;
        err = 0;
    }
    if (!err)
        *attributes = node_attributes(&node);
    if (!err && file)
        open_file_overlay(file, attributes);
    mutex_unlock(&table->files_lock);
    return err;
}

int file_list(struct table *table, uint64_t directory, list_fn *take, void *context)
{
    struct node stored;

    if (table->is_dropped)
        return error_plain(ENOENT);
    mutex_lock(&table->files_lock, RANK_FILES);
    int err = node_list(table, directory, take, context);
    for (const struct open_file *file = table->open_files; file && !err; file = file->next) {
        const struct node *node = &file->known.node;

        if (!file->known.is_stored && node->facts.parent == directory &&
            node_get(table, node->id, &stored) == ENOENT)
            err = take(context, node->name, S_IFREG, node->id);
    }
    mutex_unlock(&table->files_lock);
    return err;
}

struct changing {
    struct table *table;
    uint64_t id;
    unsigned which;
    const struct attributes *wanted;
};

static int change_node(void *context)
{
    const struct changing *changing = context;
    struct node node;
    int err = node_get(changing->table, changing->id, &node);

    if (err)
        return err;
    node_change(&node, changing->which, changing->wanted);
    return node_put(changing->table, &node);
}

int file_change(struct table *table, uint64_t id, unsigned which, const struct attributes *wanted)
{
    if (table->store->options.read_only)
        return error_plain(EROFS);

    /* The changes to a file that is being written are stored with its bytes. */
    mutex_lock(&table->files_lock, RANK_FILES);
    struct open_file *file = open_file_by_id(table, id);
    bool is_put_off = file && (file->is_drafted || !file->known.is_stored);
    if (file)
        node_change(&file->known.node, which, wanted);
    if (is_put_off)
        file->known.changes |= which;
    mutex_unlock(&table->files_lock);

    int err = is_put_off
                  ? 0
                  : db_write(table->db, change_node, &(struct changing){table, id, which, wanted});
    return err == ENOENT && file ? 0 : err;
}

int file_init_node(struct table *table, struct file_place place, mode_t mode,
                   const struct caller *caller, struct node *node)
{
    struct node directory;
    int err = table->is_dropped ? error_plain(ENOENT) : node_get(table, place.parent, &directory);

    if (err)
        return err;
    node_init(node, table, place, mode, caller);
    if (directory.facts.mode & S_ISGID) {
        node->facts.gid = directory.facts.gid;
        node->facts.mode |= S_ISDIR(mode) ? S_ISGID : 0;
    }
    return 0;
}

struct editing {
    struct table *table;
    struct node node;
};

static int add_directory(void *context)
{
    const struct editing *editing = context;
    struct node other;
    int err = node_find(editing->table, node_place(&editing->node), &other);

    if (err != ENOENT)
        return err ? err : error_plain(EEXIST);
    return node_put(editing->table, &editing->node);
}

int file_make_directory(struct table *table, uint64_t parent, const char *name, mode_t mode,
                        const struct caller *caller, struct attributes *made)
{
    struct file_place place = {parent, name};
    struct editing editing = {.table = table};

    int err = role_check_place(place);
    if (!err && parent == FILE_TABLE)
        err = error_set(EACCES, "directories can be made only under staging/ and review/");
    if (!err)
        err = file_init_node(table, place, S_IFDIR | (mode & 07777), caller, &editing.node);
    if (!err)
        err = db_write(table->db, add_directory, &editing);
    if (!err)
        *made = node_attributes(&editing.node);
    return err;
}

int file_check_empty(struct table *table, uint64_t directory)
{
    bool is_empty;
    int err = node_is_empty(table, directory, &is_empty);

    mutex_lock(&table->files_lock, RANK_FILES);
    for (const struct open_file *file = table->open_files; file; file = file->next)
        is_empty &= file->known.is_stored || file->known.node.facts.parent != directory;
    mutex_unlock(&table->files_lock);
    return err || is_empty ? err : error_plain(ENOTEMPTY);
}

static int remove_node(void *context)
{
    struct editing *editing = context;
    struct node *node = &editing->node;
    bool wants_directory = node_is_directory(node);
    const struct node named = *node;

    int err = node_find(editing->table, node_place(&named), node);
    if (!err && node->id <= FILE_SCHEMA)
        err = error_set(EPERM, "%s is a part of the table", node->name);
    if (!err && node_is_directory(node) != wants_directory)
        err = error_plain(wants_directory ? ENOTDIR : EISDIR);
    if (!err && wants_directory)
        err = file_check_empty(editing->table, node->id);
    return err ? err : node_delete(editing->table, node);
}

int file_remove(struct table *table, uint64_t parent, const char *name, bool is_directory)
{
    struct file_place place = {parent, name};
    struct editing editing = {table, .node.facts.mode = is_directory ? S_IFDIR : S_IFREG};

    if (table->is_dropped || strlen(name) > NAME_MAX)
        return error_plain(ENOENT);
    node_move(&editing.node, place);
    int err = open_file_store_at(table, place);
    if (!err)
        err = db_write_urgently(table->db, remove_node, &editing);
    /* Someone who removes a large file may need its room at once. */
    if (!err && editing.node.facts.size > DRAFT_MEMORY_MAX)
        reclaim_sources(table->store);
    return err;
}
