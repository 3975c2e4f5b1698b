#include "attributes.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

enum {
    BLOCK_SIZE = 512,
    DIRECTORY_TRANSFER_SIZE = 4096,
    VIEW_TRANSFER_SIZE = 128 << 10,
    SHORT_TIMEOUT = 1, /* seconds */
    LONG_TIMEOUT = 3600,
};

int attributes_read(struct fs *fs, struct node *node, struct attributes *attributes)
{
    struct view *view = NULL;

    if (node->kind == NODE_ROOT)
        return store_stat(fs->store, attributes);
    if (!node_is_view(node))
        return file_stat(node->table, node->number, attributes);

    int code = nodes_borrow_view(&fs->nodes, node, &view);
    if (!code) {
        code = view_stat(view, attributes);
        nodes_return_view(&fs->nodes, node, view);
    }
    return code;
}

/* cp and cat make a buffer of this size for each file. Views are read through the page cache. */
static blksize_t transfer_size(const struct node *node, const struct attributes *attributes)
{
    if (S_ISDIR(attributes->mode))
        return DIRECTORY_TRANSFER_SIZE;
    return node_is_view(node) ? VIEW_TRANSFER_SIZE : SESSION_TRANSFER_MAX;
}

static struct stat stat_of(const struct node *node, const struct attributes *attributes)
{
    return (struct stat){
        .st_ino = node->inode,
        .st_mode = attributes->mode,
        .st_nlink = 1, /* on a directory this tells find that subdirectories are not counted */
        .st_uid = attributes->uid,
        .st_gid = attributes->gid,
        .st_size = (off_t)attributes->size,
        /* With fewer blocks, tar and cp would take the file for a hole. */
        .st_blocks = (blkcnt_t)((attributes->size + BLOCK_SIZE - 1) / BLOCK_SIZE),
        .st_blksize = transfer_size(node, attributes),
        .st_atim = attributes->mtime,
        .st_mtim = attributes->mtime,
        .st_ctim = attributes->mtime,
    };
}

/* Every lookup brings new attributes, so this matters only for open files and cached names. */
static double attribute_timeout(const struct node *node)
{
    /* A table directory's times move with each batch. */
    if (node->kind == NODE_GROWING_VIEW ||
        (node->kind == NODE_DIRECTORY && node->number == FILE_TABLE))
        return 0;
    return node->kind == NODE_FIXED_VIEW ? LONG_TIMEOUT : SHORT_TIMEOUT;
}

/* Only tables, staging/ and review/ are cached: other names change without the kernel knowing. */
static double entry_timeout(const struct node *node)
{
    return node->kind == NODE_DIRECTORY && node->number <= FILE_REVIEW ? LONG_TIMEOUT : 0;
}

struct fuse_entry_param attributes_entry(const struct node *node,
                                         const struct attributes *attributes)
{
    return (struct fuse_entry_param){
        .ino = node_id(node),
        .generation = node->generation,
        .attr = stat_of(node, attributes),
        .attr_timeout = attribute_timeout(node),
        .entry_timeout = entry_timeout(node),
    };
}

void attributes_reply(fuse_req_t request, struct node *node)
{
    struct attributes attributes;
    int code = attributes_read(request_fs(request), node, &attributes);

    if (code) {
        request_reply(request, code);
        return;
    }
    struct stat answer = stat_of(node, &attributes);
    fuse_reply_attr(request, &answer, attribute_timeout(node));
}

void serve_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct node *node = request_node(request, id);

    (void)info;
    /* Directories do not wait, or one busy table would stall `ls -l` of them all. */
    if (node->kind == NODE_FILE || node->kind == NODE_GROWING_VIEW)
        barrier_wait(&request_fs(request)->barrier, node->table);
    if (node_is_view(node))
        session_yield_leader();
    attributes_reply(request, node);
}

void serve_statfs(fuse_req_t request, fuse_ino_t id)
{
    struct statvfs space;
    int code = store_space(request_fs(request)->store, &space);

    (void)id;
    space.f_namemax = NAME_MAX;
    if (code)
        request_reply(request, code);
    else
        fuse_reply_statfs(request, &space);
}

void serve_readlink(fuse_req_t request, fuse_ino_t id)
{
    struct nodes *nodes = &request_fs(request)->nodes;
    struct node *node = nodes_get(nodes, id);
    struct view *view = NULL;
    char target[PATH_MAX];
    size_t size = 0;
    int code = nodes_borrow_view(nodes, node, &view);

    if (!code) {
        code = view_read(view, target, sizeof target - 1, 0, &size);
        nodes_return_view(nodes, node, view);
    }
    target[size] = '\0';
    if (code)
        request_reply(request, code);
    else
        fuse_reply_readlink(request, target);
}
