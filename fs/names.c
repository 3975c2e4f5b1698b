#include "names.h"

#include <errno.h>
#include <stdio.h>

#include "base/memory.h"
#include "file.h"
#include "lookup.h"

/* NULL for a link. */
static const struct opened_type *type_of(const struct node *node, int flags)
{
    static const struct opened_type *const types[] = {
        [NODE_ROOT] = &listing_type,
        [NODE_DIRECTORY] = &listing_type,
        [NODE_VIEW_DIRECTORY] = &listing_type,
        [NODE_FIXED_VIEW] = &view_file_type,
        [NODE_GROWING_VIEW] = &view_file_type,
        [NODE_CONTROL] = &control_type,
        [NODE_LINK] = NULL,
    };

    return node->kind == NODE_FILE ? file_type(flags) : types[node->kind];
}

void serve_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct node *node = request_node(request, id);
    const struct opened_type *type = type_of(node, info->flags);
    struct opened *opened = type ? opened_new(request_fs(request), type, node) : NULL;
    int code = opened ? 0 : type ? ENOMEM : ELOOP;

    if (!code && type->open)
        code = type->open(opened, request, info->flags);
    if (code) {
        memory_free(opened);
        request_reply(request, code);
        return;
    }
    opened_add(opened, info);
    if (fuse_reply_open(request, info) == -ENOENT)
        opened_cancel(opened);
}

static void make_table(fuse_req_t request, const char *name, mode_t mode)
{
    struct caller creator = request_caller(request);
    struct table *table = NULL;
    struct attributes root;

    session_yield_leader();
    /* Inside a table, the store itself sees to set-gid directories. */
    if (store_stat(request_fs(request)->store, &root) == 0 && (root.mode & S_ISGID))
        creator.gid = root.gid;

    int code = table_create(request_fs(request)->store, name, mode, &creator, &table);
    reply_table_entry(request, code, table);
}

static void make_directory(fuse_req_t request, struct node *parent, const char *name, mode_t mode)
{
    struct caller creator = request_caller(request);
    struct attributes made = {0};

    int code = request_wait_and_yield(request, parent->table);
    if (!code)
        code = file_make_directory(parent->table, parent->number, name, mode, &creator, &made);
    reply_file_entry(request, code, parent->table, parent, &made);
}

void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    struct node *directory = request_node(request, parent);

    if (directory->kind == NODE_ROOT)
        make_table(request, name, mode);
    else if (directory->kind == NODE_DIRECTORY)
        make_directory(request, directory, name, mode);
    else
        request_reply(request, EACCES);
}

/* Whether the name is a view's, or in a directory where only views can be. */
static bool is_kept_for_views(const struct node *directory, const char *name)
{
    struct view *view = NULL;

    if (!node_is_table(directory))
        return node_is_view(directory);
    if (view_open(directory->table, name, &view) != 0)
        return false;
    view_close(view);
    return true;
}

static int remove_in_table(fuse_req_t request, struct node *directory, const char *name,
                           bool is_directory)
{
    int code = request_wait_and_yield(request, directory->table);

    if (code)
        return code;
    if (is_kept_for_views(directory, name))
        return EACCES;
    if (schema_hide(request, directory, name))
        return 0;
    return file_remove(directory->table, directory->number, name, is_directory);
}

/* Waits for the named table's pending deliveries, which may decide whether it can be removed. */
static int wait_for_table(fuse_req_t request, const char *name)
{
    struct table *table = NULL;
    int code = 0;

    if (table_find(request_fs(request)->store, name, &table) == 0) {
        code = request_wait(request, table);
        table_release(table);
    }
    session_yield_leader();
    return code;
}

static int remove_table(fuse_req_t request, const char *name)
{
    int code = wait_for_table(request, name);

    if (!code)
        code = table_remove(request_fs(request)->store, name);
    /* The kernel was told that an abandoned request had failed, so it has kept the name. */
    if (!code && waiter_leave())
        request_withdraw_name(request, name);
    return code;
}

static int rename_table(fuse_req_t request, const char *name, const char *new_name,
                        bool may_replace)
{
    int code = wait_for_table(request, new_name);

    if (!code)
        code = table_rename(request_fs(request)->store, name, new_name, may_replace);
    if (!code && waiter_leave()) {
        request_withdraw_name(request, name);
        request_withdraw_name(request, new_name);
    }
    return code;
}

void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct node *directory = request_node(request, parent);

    if (directory->kind == NODE_ROOT)
        request_reply(request, EISDIR);
    else
        request_reply(request, remove_in_table(request, directory, name, false));
}

void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct node *directory = request_node(request, parent);

    if (directory->kind == NODE_ROOT)
        request_reply(request, remove_table(request, name));
    else
        request_reply(request, remove_in_table(request, directory, name, true));
}

static int rename_in_tables(fuse_req_t request, struct node *from, const char *name,
                            struct node *to, const char *new_name, bool may_replace)
{
    struct caller caller = request_caller(request);

    /* The kernel allows one rename between directories at a time, so refusals must not wait. */
    int code = from->table == to->table ? request_wait(request, from->table) : 0;
    session_yield_leader();
    if (code)
        return code;
    if (is_kept_for_views(from, name) || is_kept_for_views(to, new_name))
        return EACCES;
    if (from->table != to->table)
        return EXDEV;
    if (schema_reveal(request, to, new_name))
        may_replace = true;

    struct attributes source = {0};
    file_find(from->table, from->number, name, &source);
    code = file_rename(from->table, (struct file_place){from->number, name},
                       (struct file_place){to->number, new_name}, may_replace, &caller);
    if (!code)
        schema_hide(request, from, name);
    if (!code && S_ISDIR(source.mode))
        nodes_move_directory(&request_fs(request)->nodes, from, to, source.id);
    if (code == EBADMSG)
        name_linger(request, from, name, source.id);
    return code;
}

void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                  const char *new_name, unsigned flags)
{
    struct node *from = request_node(request, parent);
    struct node *to = request_node(request, new_parent);
    bool may_replace = !(flags & RENAME_NOREPLACE);
    int code = 0;

    if (flags & ~RENAME_NOREPLACE) {
        code = EINVAL;
    } else if (from->kind != NODE_ROOT && to->kind != NODE_ROOT) {
        code = rename_in_tables(request, from, name, to, new_name, may_replace);
    } else if (from == to) {
        code = rename_table(request, name, new_name, may_replace);
    } else {
        code = EACCES; /* with EXDEV, mv would copy a table and then empty it */
    }
    request_reply(request, code);
}

void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    (void)parent;
    (void)name;
    (void)mode;
    (void)device;
    request_reply(request, EPERM);
}

void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
    (void)target;
    (void)parent;
    (void)name;
    request_reply(request, EPERM);
}

void serve_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    (void)id;
    (void)parent;
    (void)name;
    request_reply(request, EPERM);
}
