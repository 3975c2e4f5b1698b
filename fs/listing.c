/* Open directories. A listing is built in full when its start is read, and served from memory. */
#include <errno.h>
#include <sys/stat.h>

#include "lookup.h"
#include "opened.h"

struct listing {
    struct opened opened;
    bool is_made;
    struct buffer entries; /* as the kernel wants them; an entry's offset is its place here */
    fuse_req_t request;    /* while it is being made */
};

static int add_entry(struct listing *listing, const char *name, mode_t type, uint64_t inode)
{
    struct stat entry = {.st_ino = inode, .st_mode = type};
    size_t size = fuse_add_direntry(listing->request, NULL, 0, name, NULL, 0);
    char *room = buffer_reserve(&listing->entries, size);

    if (!room)
        return ENOMEM;
    listing->entries.size += size;
    fuse_add_direntry(listing->request, room, size, name, &entry, (off_t)listing->entries.size);
    return 0;
}

static int add_table(void *listing, const char *name, mode_t type, uint64_t id)
{
    return add_entry(listing, name, type, inode_of_file(id, FILE_TABLE));
}

static int add_file(void *context, const char *name, mode_t type, uint64_t id)
{
    struct listing *listing = context;

    return add_entry(listing, name, type, inode_of_file(table_id(listing->opened.node->table), id));
}

static int add_view(void *context, const char *name, mode_t type, uint64_t id)
{
    const struct node *node = ((struct listing *)context)->opened.node;
    char path[PATH_MAX];
    int code = view_path(node, name, path);

    (void)id;
    return code ? code
                : add_entry(context, name, type,
                            inode_of_view(table_id(node->table), slice_of(path)));
}

static int add_children(struct listing *listing, fuse_req_t request)
{
    struct node *node = listing->opened.node;
    struct view *view = NULL;

    if (node->kind == NODE_ROOT)
        return store_list(request_fs(request)->store, add_table, listing);

    int code = request_wait_and_yield(request, node->table);
    if (!code && node->kind == NODE_DIRECTORY)
        code = file_list(node->table, node->number, add_file, listing);
    if (!code && node_has_views(node))
        code = view_open(node->table, node->path, &view);
    if (view)
        code = view_list(view, add_view, listing);
    view_close(view);
    return code;
}

static int make_listing(struct listing *listing, fuse_req_t request)
{
    buffer_release(&listing->entries);
    listing->request = request;

    /* Nodes do not know their parents; stat("..") gives the true number. */
    int code = add_entry(listing, ".", S_IFDIR, listing->opened.node->inode);
    if (!code)
        code = add_entry(listing, "..", S_IFDIR, FUSE_ROOT_ID);
    if (!code)
        code = add_children(listing, request);
    listing->is_made = !code;
    return code;
}

/* The kernel sends one read of an open directory at a time, and ignores a cut-off last entry. */
static int read_listing(struct opened *opened, fuse_req_t request, char *into, size_t size,
                        uint64_t offset, size_t *got)
{
    struct listing *listing = (struct listing *)opened;

    /* Wait for any read by a killed process that is still running. The root's never block. */
    if (opened->node->kind != NODE_ROOT)
        barrier_wait_for_node(&opened->fs->barrier, node_id(opened->node));

    int code = offset == 0 || !listing->is_made ? make_listing(listing, request) : 0;
    if (!code && offset < listing->entries.size) {
        struct slice rest = slice_after(buffer_slice(&listing->entries), offset);

        *got = min(rest.size, size);
        memcpy(into, rest.data, *got);
    }
    return code;
}

static void close_listing(struct opened *opened)
{
    buffer_release(&((struct listing *)opened)->entries);
}

const struct opened_type listing_type = {sizeof(struct listing), .read = read_listing,
                                         .close = close_listing};
