#include "view_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/memory.h"
#include "opened.h"

struct view_file {
    struct opened opened;
    struct node *node;
    struct view *view;
};

static int read_view_file(struct opened *opened, fuse_req_t request, char *into, size_t size,
                          uint64_t offset, size_t *got)
{
    (void)request;
    session_yield_leader();
    return view_read(((struct view_file *)opened)->view, into, size, offset, got);
}

static void close_view_file(struct opened *opened, struct fs *fs)
{
    struct view_file *file = (struct view_file *)opened;

    nodes_return_view(&fs->nodes, file->node, file->view);
    memory_free(file);
}

static const struct opened_methods methods = {.read = read_view_file, .close = close_view_file};

int open_view_file(fuse_req_t request, struct node *node, struct fuse_file_info *info)
{
    struct fs *fs = request_fs(request);

    /* The kernel checks the mode, but not for root. */
    if ((info->flags & O_ACCMODE) != O_RDONLY || (info->flags & O_TRUNC))
        return EACCES;

    struct view_file *file = memory_new(sizeof *file);
    if (!file)
        return ENOMEM;
    *file = (struct view_file){.opened.methods = &methods, .node = node};

    int code = nodes_borrow_view(&fs->nodes, node, &file->view);
    if (code) {
        memory_free(file);
        return code;
    }
    opened_add(fs, &file->opened, info);
    info->keep_cache = true;
    return 0;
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
