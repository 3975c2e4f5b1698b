#include "setattr.h"

#include <errno.h>

#include "attributes.h"
#include "file.h"

static int change(struct fs *fs, struct node *node, const struct stat *wanted, int asked)
{
    struct attributes values = {
        .mode = wanted->st_mode,
        .uid = wanted->st_uid,
        .gid = wanted->st_gid,
        .mtime = wanted->st_mtim,
    };
    unsigned which = 0;

    if (asked & FUSE_SET_ATTR_MODE)
        which |= CHANGE_MODE;
    if (asked & FUSE_SET_ATTR_UID)
        which |= CHANGE_UID;
    if (asked & FUSE_SET_ATTR_GID)
        which |= CHANGE_GID;
    /* A change of size sets the time by itself. */
    if ((asked & FUSE_SET_ATTR_MTIME) && !(asked & FUSE_SET_ATTR_SIZE))
        which |= CHANGE_MTIME;
    if (asked & FUSE_SET_ATTR_MTIME_NOW)
        clock_gettime(CLOCK_REALTIME, &values.mtime);

    if (!which)
        return 0;
    if (node->kind == NODE_ROOT)
        return store_change(fs->store, which, &values);
    return file_change(node->table, node->number, which, &values);
}

/* Truncating `control` is part of writing to it, and changes nothing. */
static int change_view(const struct node *node, int asked)
{
    int access = FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID;

    return node->kind == NODE_CONTROL && !(asked & access) ? 0 : EACCES;
}

void serve_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
                   struct fuse_file_info *info)
{
    struct fs *fs = request_fs(request);
    struct node *node = request_node(request, id);
    int code = 0;

    if (node->kind == NODE_FILE)
        code = request_wait(request, node->table);
    session_yield_leader();

    if (node_is_view(node)) {
        code = change_view(node, which);
    } else if (!code) {
        if (which & FUSE_SET_ATTR_SIZE)
            code = resize_file(request, node, info, (uint64_t)wanted->st_size);
        if (!code)
            code = change(fs, node, wanted, which);
    }
    if (code)
        request_reply(request, code);
    else
        attributes_reply(request, node);
}
