/*
 * What the kernel knows as an inode. A node's id is its address, and it lives from the lookup that
 * first names it until the kernel has forgotten every such lookup. A handler may use its request's
 * nodes until it replies, and no longer.
 *
 * The kernel caches pages by node, so a node never shows two versions of a view:
 *
 *  1. A fixed view has a node for each version, and all of its readers share one cache.
 *  2. A growing view has a node for each lookup. The cached last page is padded with zeros, and
 *     the kernel shows a new size a moment before it drops that page: a reader that shared the
 *     node with whoever saw the growth could read the zeros.
 *  3. Versions have one st_ino, or cp would say that the file was replaced while being copied.
 *     Only a growing view that is replaced gets another, which is how tail -F notices.
 *
 * An open view pins storage and memory, and the kernel may remember a node for ever. So a view that
 * nobody is using is idle, and is kept only for a while and within the budget:
 *
 *  1. The most recently used keep their buffers, in up to view_cache_size bytes.
 *  2. The next are trimmed, and kept in up to half as much.
 *  3. The rest are closed, and so are those that are superseded or long unused.
 *
 * A node whose view was closed opens it again on demand. If the path shows another version by then,
 * it gives ESTALE, on which the kernel looks the name up again. (Invalidating the name would wait,
 * unkillably, for the kernel's locks. See nodes_prune for how the nodes themselves are limited.)
 */
#ifndef FS_NODE_H
#define FS_NODE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "api/store.h"
#include "base/numbers.h"
#include "libfuse.h"

enum node_kind {
    NODE_ROOT,
    NODE_DIRECTORY, /* a table's own, staging/, review/ or one below those */
    NODE_FILE,
    NODE_VIEW_DIRECTORY,
    NODE_FIXED_VIEW,
    NODE_GROWING_VIEW,
    NODE_LINK,
    NODE_CONTROL,
};

/* Nodes whose views are idle, the least recently used first. */
struct idle_list {
    TAILQ_HEAD(, node) nodes;
    size_t size; /* the sum of their footprints */
};

struct node {
    /* These never change. */
    enum node_kind kind;
    struct table *table;
    uint64_t number; /* a file's id, or what tells a view from the others at its path */
    uint64_t stamp;  /* its view's stamp */
    uint64_t inode;
    uint32_t generation; /* tells it from earlier nodes at its address, in an NFS file handle */

    /* On a table's directory: the thread to which schema.sql seems removed, and until when. */
    _Atomic pid_t schema_hidden_from;
    _Atomic uint64_t schema_hidden_until;
    _Atomic uint64_t lingering_file; /* see name_linger */
    _Atomic uint64_t lingers_for;
    _Atomic uint64_t lingers_until;

    /* These are guarded by the lock in struct nodes. */
    struct node *next_in_bucket;
    uint64_t lookups;
    fuse_ino_t parent; /* of a directory under staging/ or review/, as the kernel has it; else 0 */
    struct view *view;
    struct idle_list *idle_list; /* NULL unless it has a view and no borrowers */
    TAILQ_ENTRY(node) idle_link;
    size_t footprint; /* of its view, while that is idle */
    unsigned borrowers;
    uint64_t last_used;

    char path[]; /* a view's; empty for files */
};

struct nodes {
    pthread_mutex_t lock;
    struct node *root;
    struct node **buckets;
    size_t bucket_count;
    size_t count;
    uint32_t last_generation;
    size_t nested_size;       /* of the nodes under keys/, batches/ and partitions/, in bytes */
    atomic_size_t cache_size; /* the store's view_cache_size, known from the first view on */
    struct idle_list untrimmed;
    struct idle_list trimmed;
    _Atomic uint64_t growing_lookups;
};

int nodes_init(struct nodes *nodes);
void nodes_release(struct nodes *nodes);

struct node *nodes_get(struct nodes *nodes, fuse_ino_t id);
fuse_ino_t node_id(const struct node *node);

bool node_is_table(const struct node *node);
bool node_is_view(const struct node *node);

uint64_t inode_of_file(uint64_t table, uint64_t file);
uint64_t inode_of_view(uint64_t table, struct slice path);

/* Each counts one lookup. The view is taken over, also on failure. `parent` is NULL for a table. */
int nodes_add_file(struct nodes *nodes, struct table *table, const struct node *parent,
                   const struct attributes *file, struct node **node);
int nodes_add_view(struct nodes *nodes, struct table *table, const char *path, struct view *view,
                   struct node **node);

/*
 * Follows the kernel's own rename of a directory. One that a batch has moved gets a new node
 * instead: the kernel gives ESTALE if, within a rename, it finds a directory that it knows in
 * another place.
 */
void nodes_move_directory(struct nodes *nodes, const struct node *from, const struct node *to,
                          uint64_t directory);

/* For handlers. It may yield leadership. */
void nodes_forget(struct nodes *nodes, struct node *node, uint64_t lookups);

/* Keeps a node's view open until it is returned. Only handlers borrow: it may yield leadership. */
int nodes_borrow_view(struct nodes *nodes, struct node *node, struct view **view);
void nodes_return_view(struct nodes *nodes, struct node *node, struct view *view);

/* Closes the idle views that are superseded, long unused or beyond the budget. */
void nodes_sweep(struct nodes *nodes);

/* Lists the ids of the nodes that could go, if the nodes are beyond the budget. */
int nodes_list_surplus(struct nodes *nodes, struct number_list *ids);

#endif
