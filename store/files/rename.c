/* A rename may deliver, propose, approve or define; or only move a file. */
#include <errno.h>

#include "command/define.h"
#include "files/directory.h"
#include "files/hidden_exit.h"
#include "files/marker.h"
#include "files/open_file.h"
#include "files/rotated_copy.h"
#include "storage/table/role.h"

struct renaming {
    struct table *table;
    const struct caller *caller;
    struct node node;
    struct file_place to;
    struct buffer from_path;
    struct buffer to_path;
    bool is_twin;
    bool makes_marker;
};

static bool is_staged(const struct buffer *path)
{
    return text_starts_with(buffer_text(path), "staging/");
}

static bool is_in_review(const struct buffer *path)
{
    return text_starts_with(buffer_text(path), "review/");
}

static int move(void *context)
{
    const struct renaming *renaming = context;
    struct table *table = renaming->table;
    struct node node;
    struct node other;

    int err = node_find(table, renaming->to, &other);
    if (!err && node_is_directory(&other))
        err = file_check_empty(table, other.id);
    if (!err || err == ENOENT)
        err = node_get(table, renaming->node.id, &node);
    if (err)
        return err;

    if (node.facts.standing == STANDING_APPLIED ? !is_staged(&renaming->to_path)
                                                : !is_in_review(&renaming->to_path))
        node.facts.standing = STANDING_LOOSE;
    if (renaming->is_twin)
        node.facts.standing = STANDING_APPLIED;
    node_move(&node, renaming->to);
    return node_put(table, &node);
}

/* A source can have only one file, which may add to it. */
static int copy_definition(void *context)
{
    struct renaming *renaming = context;
    struct table *table = renaming->table;
    struct depot *depot = &table->store->depot;
    struct buffer text = {0};
    struct node node;

    int err = node_get(table, FILE_SCHEMA, &node);
    if (!err)
        err = content_load(depot,
                           (struct content){.source = node.facts.source, .to = node.facts.size},
                           SCHEMA_SIZE_MAX, &text);
    node.id = atomic_fetch_add(&table->next_file, 1);
    node.facts.source = 0;
    node_move(&node, renaming->to);
    if (!err)
        err = source_add_bytes(depot, &node.facts.source, buffer_text(&text));
    buffer_release(&text);
    return err ? err : node_put(table, &node);
}

/* Whether a file, on getting this role, is to be read. */
static bool would_load(const struct node *node, enum role role, bool leaves_review)
{
    if (role == ROLE_PROPOSAL)
        return node->facts.size && node->facts.standing != STANDING_WAITING;
    return node->facts.size && node->facts.standing != STANDING_APPLIED &&
           (role == ROLE_DATA || (role == ROLE_UNMARKED && leaves_review));
}

static int add_child(void *children, const char *name, mode_t type, uint64_t id)
{
    (void)name;
    (void)type;
    return number_list_add(children, id);
}

/* Gives EXDEV if anything under a directory would change its standing by being under `path`. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the directories are. */
static int check_children(struct renaming *renaming, uint64_t directory, struct buffer *path)
{
    struct number_list children = {0};
    size_t size = path->size;

    int err = node_list(renaming->table, directory, add_child, &children);
    for (size_t i = 0; i < children.count && !err; i++) {
        struct node child;

        err = node_get(renaming->table, children.items[i], &child);
        if (err)
            break;
        buffer_printf(path, "/%s", child.name);
        enum role role = role_of(renaming->table, buffer_string(path));
        if (node_is_directory(&child))
            err = check_children(renaming, child.id, path);
        else if (is_staged(&renaming->from_path) != is_staged(path) || role == ROLE_MARKER ||
                 would_load(&child, role, false))
            err = error_set(EXDEV, "a directory's files are delivered one at a time");
        path->size = size;
    }
    number_list_release(&children);
    return err ? err : buffer_status(path);
}

static bool is_drafted(struct table *table, uint64_t id)
{
    mutex_lock(&table->files_lock, RANK_FILES);
    const struct open_file *file = open_file_by_id(table, id);
    bool is_drafted = file && file->is_drafted;
    mutex_unlock(&table->files_lock);
    return is_drafted;
}

static int rename_file(struct renaming *renaming)
{
    struct table *table = renaming->table;
    const struct node *node = &renaming->node;
    struct written_file file = {.node = *node, .is_stored = true};
    struct content content = {.source = node->facts.source, .to = node->facts.size};
    enum role role = role_of(table, renaming->to_path.data);
    int err = 0;

    if (role == ROLE_DEFINITION && is_drafted(table, node->id))
        return error_set(EXDEV, "a file that is still being written cannot become schema.sql");
    if (role == ROLE_DEFINITION)
        return define(&(struct defining){table, *renaming->caller, content, file,
                                         .spoiled = node_why_spoiled(node)});

    /* A file that is still being written is dealt with, under its new name, when it is finished. */
    bool loads =
        would_load(node, role, is_in_review(&renaming->from_path)) && !is_drafted(table, node->id);
    if (loads && role == ROLE_DATA && node->facts.standing == STANDING_LOOSE)
        err = twin_check(table, renaming->to, content, &renaming->is_twin);
    if (!err && loads && !renaming->is_twin)
        return deliver(&(struct delivery){.table = table,
                                          .arrival = ARRIVAL_RENAME,
                                          .user = user_name(renaming->caller->uid),
                                          .path = renaming->to_path.data,
                                          .file = file,
                                          .spoiled = node_why_spoiled(node),
                                          .exit_is_hidden = hidden_exit_has(table, node)});
    renaming->makes_marker = role == ROLE_MARKER;
    return err ? err : db_write(table->db, move, renaming);
}

static int check_places(struct renaming *renaming, bool may_replace, bool *is_same)
{
    const struct node *node = &renaming->node;
    struct node other;

    int err = node_find(renaming->table, renaming->to, &other);
    *is_same = !err && other.id == node->id;
    if (node->id < FILE_SCHEMA || (!err && other.id < FILE_SCHEMA))
        return error_set(EPERM, "staging/ and review/ are parts of the table");
    if (err == ENOENT && node_is_directory(node) && renaming->to.parent == FILE_TABLE)
        return error_set(EACCES, "directories can be only under staging/ and review/");
    if (err)
        return err == ENOENT ? role_check_place(renaming->to) : err;
    if (!may_replace)
        return error_plain(EEXIST);
    if (node_is_directory(node) != node_is_directory(&other))
        return error_plain(node_is_directory(node) ? ENOTDIR : EISDIR);
    return 0;
}

static int rename_node(struct renaming *renaming)
{
    if (renaming->node.id == FILE_SCHEMA)
        return renaming->to.parent == FILE_TABLE
                   ? db_write(renaming->table->db, copy_definition, renaming)
                   : error_set(EPERM, "schema.sql is a part of the table");
    if (!node_is_directory(&renaming->node))
        return rename_file(renaming);

    int err = check_children(renaming, renaming->node.id, &renaming->to_path);
    return err ? err : db_write(renaming->table->db, move, renaming);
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
        err = node_find(table, from, &renaming.node);

    /* A commit that is under way has read the old name, and may yet move the file to review/. */
    if (!err)
        err = open_file_pause(table, renaming.node.id, &paused);
    if (!err)
        err = node_find(table, from, &renaming.node);
    if (!err)
        err = check_places(&renaming, may_replace, &is_same);
    if (!err)
        err = node_path(table, from, &renaming.from_path);
    if (!err)
        err = node_path(table, to, &renaming.to_path);
    if (!err && !is_same)
        err = rename_node(&renaming);
    open_file_resume(paused);
    if (!err && renaming.makes_marker)
        err = marker_deliver(table, to, caller);
    buffer_release(&renaming.from_path);
    buffer_release(&renaming.to_path);
    return err;
}
