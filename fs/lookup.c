#include "lookup.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "attributes.h"
#include "base/clock.h"
#include "base/hash.h"
#include "process.h"

#define SCHEMA_HIDDEN_FOR CLOCK_SECOND

static bool is_schema(const struct node *directory, const char *name)
{
    return node_is_table(directory) && strcmp(name, "schema.sql") == 0;
}

static bool schema_is_hidden(fuse_req_t request, struct node *directory, const char *name)
{
    return is_schema(directory, name) &&
           directory->schema_hidden_from == fuse_req_ctx(request)->pid &&
           clock_steady() < directory->schema_hidden_until;
}

bool schema_hide(fuse_req_t request, struct node *directory, const char *name)
{
    if (!is_schema(directory, name))
        return false;
    directory->schema_hidden_from = fuse_req_ctx(request)->pid;
    directory->schema_hidden_until = clock_steady() + SCHEMA_HIDDEN_FOR;
    return true;
}

bool schema_reveal(fuse_req_t request, struct node *directory, const char *name)
{
    if (!schema_is_hidden(request, directory, name))
        return false;
    directory->schema_hidden_until = 0;
    return true;
}

#define NAME_LINGERS_FOR (CLOCK_SECOND / 2)

static uint64_t asker_of(fuse_req_t request, const char *name)
{
    return hash_slice(slice_of(name), (uint64_t)fuse_req_ctx(request)->pid);
}

void name_linger(fuse_req_t request, struct node *directory, const char *name, uint64_t file)
{
    if (!process_is_called(request_thread(request), "mv"))
        return;
    directory->lingering_file = file;
    directory->lingers_for = asker_of(request, name);
    directory->lingers_until = clock_steady() + NAME_LINGERS_FOR;
}

bool node_has_views(const struct node *directory)
{
    return node_is_table(directory) || directory->kind == NODE_VIEW_DIRECTORY;
}

int view_path(const struct node *directory, const char *name, char path[static PATH_MAX])
{
    const char *separator = node_is_view(directory) ? "/" : "";

    if (snprintf(path, PATH_MAX, "%s%s%s", directory->path, separator, name) >= PATH_MAX)
        return ENAMETOOLONG;
    return 0;
}

static void reply_entry(fuse_req_t request, struct node *node, const struct attributes *attributes)
{
    struct nodes *nodes = &request_fs(request)->nodes;
    struct fuse_entry_param entry = attributes_entry(node, attributes);

    /* The kernel does not count the lookup of a request that was abandoned. */
    if (fuse_reply_entry(request, &entry) == -ENOENT)
        nodes_forget(nodes, node, 1);
}

void reply_file_entry(fuse_req_t request, int code, struct table *table, const struct node *parent,
                      const struct attributes *file)
{
    struct node *node = NULL;

    if (!code)
        code = nodes_add_file(&request_fs(request)->nodes, table, parent, file, &node);
    if (code)
        request_reply(request, code);
    else
        reply_entry(request, node, file);
}

void reply_table_entry(fuse_req_t request, int code, struct table *table)
{
    struct attributes attributes = {0};

    if (!code)
        code = file_stat(table, FILE_TABLE, &attributes);
    reply_file_entry(request, code, table, NULL, &attributes);
    table_release(table);
}

/* Never waits: the kernel looks up one name of a directory at a time. */
static void look_up_table(fuse_req_t request, const char *name)
{
    struct table *table = NULL;
    int code = table_find(request_fs(request)->store, name, &table);

    reply_table_entry(request, code, table);
}

static void look_up_view(fuse_req_t request, struct node *directory, const char *name)
{
    struct fs *fs = request_fs(request);
    struct view *view = NULL;
    struct node *node = NULL;
    struct attributes attributes;
    char path[PATH_MAX];
    int code = view_path(directory, name, path);

    session_yield_leader();
    if (!code)
        code = view_open(directory->table, path, &view);
    if (!code)
        code = nodes_add_view(&fs->nodes, directory->table, path, view, &node);
    if (!code)
        code = attributes_read(fs, node, &attributes);
    if (!code) {
        reply_entry(request, node, &attributes);
        return;
    }
    if (node)
        nodes_forget(&fs->nodes, node, 1);
    request_reply(request, code);
}

static void look_up_in_table(fuse_req_t request, struct node *directory, const char *name)
{
    struct attributes file = {0};
    int code = ENOENT;

    barrier_wait(&request_fs(request)->barrier, directory->table);
    if (directory->kind == NODE_DIRECTORY && !schema_is_hidden(request, directory, name))
        code = file_find(directory->table, directory->number, name, &file);
    if (code == ENOENT && directory->lingering_file &&
        directory->lingers_for == asker_of(request, name) &&
        clock_steady() < directory->lingers_until)
        code = file_stat(directory->table, directory->lingering_file, &file);
    if (code == ENOENT && node_has_views(directory))
        look_up_view(request, directory, name);
    else
        reply_file_entry(request, code, directory->table, directory, &file);
}

void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct node *directory = request_node(request, parent);

    if (request_fs(request)->is_closing)
        request_reply(request, ENOTCONN);
    else if (directory->kind != NODE_VIEW_DIRECTORY && strlen(name) > NAME_MAX)
        request_reply(request, ENAMETOOLONG); /* only a view's name may be longer */
    else if (directory->kind == NODE_ROOT)
        look_up_table(request, name);
    else
        look_up_in_table(request, directory, name);
}

void serve_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups)
{
    /* The kernel may forget a node while the handler of a killed process's request still uses it.
     */
    barrier_wait_for_node(&request_fs(request)->barrier, id);
    nodes_forget(&request_fs(request)->nodes, request_node(request, id), lookups);
    fuse_reply_none(request);
}
