/* Views that are open for reading. */
#include <errno.h>
#include <fcntl.h>

#include "opened.h"

struct view_file {
    struct opened opened;
    struct view *view;
};

static int open_view_file(struct opened *opened, fuse_req_t request, int flags)
{
    /* The kernel checks the mode, but not for root. */
    if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC))
        return EACCES;
    return nodes_borrow_view(&request_fs(request)->nodes, opened->node,
                             &((struct view_file *)opened)->view);
}

static int read_view_file(struct opened *opened, fuse_req_t request, char *into, size_t size,
                          uint64_t offset, size_t *got)
{
    (void)request;
    session_yield_leader();
    return view_read(((struct view_file *)opened)->view, into, size, offset, got);
}

static void close_view_file(struct opened *opened)
{
    nodes_return_view(&opened->fs->nodes, opened->node, ((struct view_file *)opened)->view);
}

const struct opened_type view_file_type = {sizeof(struct view_file), open_view_file,
                                           .read = read_view_file, .close = close_view_file};
