#include "node.h"

#include <assert.h>
#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "session.h"

enum {
    FIRST_BUCKET_COUNT = 256,
    FILE_ID_BITS = 40,
};

#define VIEW_INODE_BIT (UINT64_C(1) << 62)

/* An open follows its lookup well within this time. */
#define SUPERSEDED_VIEW_LIFE (CLOCK_SECOND / 2)
#define UNUSED_VIEW_LIFE (30 * CLOCK_SECOND)

uint64_t inode_of_file(uint64_t table, uint64_t file)
{
    return table << FILE_ID_BITS | file;
}

static uint64_t inode_of_hash(uint64_t hash)
{
    return VIEW_INODE_BIT | hash % VIEW_INODE_BIT;
}

uint64_t inode_of_view(uint64_t table, struct slice path)
{
    return inode_of_hash(XXH3_64bits_withSeed(path.data, path.size, table));
}

static struct node *node_new(enum node_kind kind, struct table *table, const char *path)
{
    size_t path_size = strlen(path) + 1;
    struct node *node = memory_zeroed(1, sizeof *node + path_size);

    if (node) {
        node->kind = kind;
        node->table = table ? table_retain(table) : NULL;
        memcpy(node->path, path, path_size);
    }
    return node;
}

static void node_destroy(struct node *node)
{
    if (node->view)
        view_close(node->view);
    if (node->table)
        table_release(node->table);
    memory_free(node);
}

int nodes_init(struct nodes *nodes)
{
    *nodes = (struct nodes){
        .root = node_new(NODE_ROOT, NULL, ""),
        .buckets = memory_zeroed(FIRST_BUCKET_COUNT, sizeof(struct node *)),
        /* A client may still have the file handles of an earlier mount. */
        .last_generation = (uint32_t)clock_now(),
    };
    TAILQ_INIT(&nodes->untrimmed.nodes);
    TAILQ_INIT(&nodes->trimmed.nodes);
    if (!nodes->root || !nodes->buckets)
        return ENOMEM;
    nodes->root->inode = FUSE_ROOT_ID;
    nodes->bucket_count = FIRST_BUCKET_COUNT;
    return 0;
}

void nodes_release(struct nodes *nodes)
{
    for (size_t i = 0; i < nodes->bucket_count; i++) {
        while (nodes->buckets[i]) {
            struct node *node = nodes->buckets[i];

            nodes->buckets[i] = node->next_in_bucket;
            node_destroy(node);
        }
    }
    memory_free(nodes->buckets);
    memory_free(nodes->root);
}

struct node *nodes_get(struct nodes *nodes, fuse_ino_t id)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back what node_id gave it */
    return id == FUSE_ROOT_ID ? nodes->root : (struct node *)(uintptr_t)id;
}

fuse_ino_t node_id(const struct node *node)
{
    return node->kind == NODE_ROOT ? FUSE_ROOT_ID : (uintptr_t)node;
}

bool node_is_table(const struct node *node)
{
    return node->kind == NODE_DIRECTORY && node->number == FILE_TABLE;
}

bool node_is_view(const struct node *node)
{
    return node->path[0] != '\0';
}

static bool nodes_are_same(const struct node *a, const struct node *b)
{
    return a->table == b->table && a->number == b->number && a->parent == b->parent &&
           strcmp(a->path, b->path) == 0;
}

static struct node **find_bucket(struct nodes *nodes, uint64_t number, uint64_t inode)
{
    return &nodes->buckets[XXH3_64bits_withSeed(&number, sizeof number, inode) %
                           nodes->bucket_count];
}

/* The link that points to the node's equal, or the empty one at the end of its bucket. */
static struct node **find_link(struct nodes *nodes, const struct node *node)
{
    struct node **link = find_bucket(nodes, node->number, node->inode);

    while (*link && !nodes_are_same(*link, node))
        link = &(*link)->next_in_bucket;
    return link;
}

/* Doubles the hash table. Running out of memory is harmless: the chains only get longer. */
static void add_buckets(struct nodes *nodes)
{
    struct node **old = nodes->buckets;
    size_t old_count = nodes->bucket_count;
    struct node **buckets = memory_zeroed(2 * old_count, sizeof(struct node *));

    if (!buckets)
        return;
    nodes->buckets = buckets;
    nodes->bucket_count = 2 * old_count;
    for (size_t i = 0; i < old_count; i++) {
        while (old[i]) {
            struct node *node = old[i];

            old[i] = node->next_in_bucket;
            node->next_in_bucket = NULL;
            *find_link(nodes, node) = node;
        }
    }
    memory_free(old);
}

/* What a node adds to `nested_size`. A table has few views at its top, but any number below. */
static size_t nested_size(const struct node *node)
{
    return strchr(node->path, '/') ? sizeof *node + strlen(node->path) + 1 : 0;
}

/* The lock is held for these four. */
static void idle_list_add(struct idle_list *list, struct node *node)
{
    node->idle_list = list;
    node->footprint = view_footprint(node->view);
    list->size += node->footprint;
    TAILQ_INSERT_TAIL(&list->nodes, node, idle_link);
}

static void idle_list_remove(struct node *node)
{
    struct idle_list *list = node->idle_list;

    if (!list)
        return;
    TAILQ_REMOVE(&list->nodes, node, idle_link);
    list->size -= node->footprint;
    node->idle_list = NULL;
}

static struct view *take_view(struct node *node)
{
    struct view *view = node->view;

    assert(node->borrowers == 0);
    idle_list_remove(node);
    node->view = NULL;
    return view;
}

static void make_idle(struct nodes *nodes, struct node *node)
{
    /* The next open of a growing view gets another node, so its buffers would serve nobody. */
    if (node->kind == NODE_GROWING_VIEW || view_footprint(node->view) > nodes->cache_size)
        view_trim(node->view);
    idle_list_add(&nodes->untrimmed, node);
    while (nodes->untrimmed.size > nodes->cache_size) {
        struct node *oldest = TAILQ_FIRST(&nodes->untrimmed.nodes);

        idle_list_remove(oldest);
        view_trim(oldest->view);
        idle_list_add(&nodes->trimmed, oldest);
    }
}

static void close_surplus_views(struct nodes *nodes)
{
    for (;;) {
        struct view *view = NULL;

        mutex_lock(&nodes->lock, RANK_NODES);
        if (nodes->trimmed.size > nodes->cache_size / 2)
            view = take_view(TAILQ_FIRST(&nodes->trimmed.nodes));
        mutex_unlock(&nodes->lock);
        if (!view)
            return;
        view_close(view);
    }
}

/* Counts a lookup of the candidate, or of an equal node. Takes over `candidate` and `view`. */
static struct node *add(struct nodes *nodes, struct node *candidate, struct view *view)
{
    mutex_lock(&nodes->lock, RANK_NODES);
    if (nodes->count > nodes->bucket_count)
        add_buckets(nodes);

    struct node **link = find_link(nodes, candidate);
    if (!*link) {
        *link = candidate;
        candidate->generation = ++nodes->last_generation;
        nodes->count++;
        nodes->nested_size += nested_size(candidate);
    }

    struct node *node = *link;
    node->lookups++;
    node->last_used = clock_steady();
    if (view && !node->view) {
        node->view = view;
        view = NULL;
        make_idle(nodes, node);
    }
    mutex_unlock(&nodes->lock);

    if (view)
        view_close(view);
    if (node != candidate)
        node_destroy(candidate);
    return node;
}

int nodes_add_file(struct nodes *nodes, struct table *table, const struct node *parent,
                   const struct attributes *file, struct node **node)
{
    struct node *candidate = node_new(S_ISDIR(file->mode) ? NODE_DIRECTORY : NODE_FILE, table, "");

    if (!candidate)
        return ENOMEM;
    candidate->number = file->id;
    candidate->parent = S_ISDIR(file->mode) && file->id > FILE_REVIEW ? node_id(parent) : 0;
    candidate->inode = inode_of_file(table_id(table), file->id);
    *node = add(nodes, candidate, NULL);
    return 0;
}

int nodes_add_view(struct nodes *nodes, struct table *table, const char *path, struct view *view,
                   struct node **node)
{
    static const enum node_kind kinds[] = {
        [VIEW_FIXED] = NODE_FIXED_VIEW,         [VIEW_GROWING] = NODE_GROWING_VIEW,
        [VIEW_DIRECTORY] = NODE_VIEW_DIRECTORY, [VIEW_LINK] = NODE_LINK,
        [VIEW_CONTROL] = NODE_CONTROL,
    };
    struct node *candidate = node_new(kinds[view_kind(view)], table, path);
    uint64_t stamp = view_stamp(view);

    if (!candidate) {
        view_close(view);
        return ENOMEM;
    }
    nodes->cache_size = view_cache_size(view);
    close_surplus_views(nodes);
    candidate->stamp = stamp;
    candidate->inode = inode_of_view(table_id(table), slice_of(path));
    if (candidate->kind == NODE_GROWING_VIEW) {
        candidate->number = ++nodes->growing_lookups;
        candidate->inode =
            inode_of_hash(XXH3_64bits_withSeed(&stamp, sizeof stamp, candidate->inode));
    } else if (candidate->kind == NODE_FIXED_VIEW || candidate->kind == NODE_LINK) {
        candidate->number = stamp;
    } else { /* it has no versions, so it is opened by its path whenever it is needed */
        view_close(view);
        view = NULL;
    }
    *node = add(nodes, candidate, view);
    return 0;
}

void nodes_move_directory(struct nodes *nodes, const struct node *from, const struct node *to,
                          uint64_t directory)
{
    const uint64_t inode = inode_of_file(table_id(from->table), directory);

    mutex_lock(&nodes->lock, RANK_NODES);
    for (struct node *node = *find_bucket(nodes, directory, inode); node;
         node = node->next_in_bucket) {
        if (node->inode != inode)
            continue;
        /* One that is left from an earlier stay there becomes its own parent, so that none equals
         * it. */
        if (node->parent == node_id(from))
            node->parent = node_id(to);
        else if (node->parent == node_id(to))
            node->parent = node_id(node);
    }
    mutex_unlock(&nodes->lock);
}

void nodes_forget(struct nodes *nodes, struct node *node, uint64_t lookups)
{
    if (node->kind == NODE_ROOT)
        return;

    mutex_lock(&nodes->lock, RANK_NODES);
    node->lookups -= lookups;
    bool is_forgotten = node->lookups == 0;
    if (is_forgotten) {
        *find_link(nodes, node) = node->next_in_bucket;
        nodes->count--;
        nodes->nested_size -= nested_size(node);
        idle_list_remove(node);
    }
    mutex_unlock(&nodes->lock);

    if (!is_forgotten)
        return;
    if (node->view && view_is_superseded(node->view))
        session_yield_leader(); /* closing it may reclaim storage */
    node_destroy(node);
}

static bool has_versions(const struct node *node)
{
    return node->kind != NODE_VIEW_DIRECTORY && node->kind != NODE_CONTROL && node_is_view(node);
}

/* Borrows the node's view, or gives NULL. A node without one gets `spare`, which is taken over. */
static struct view *borrow(struct nodes *nodes, struct node *node, struct view *spare)
{
    mutex_lock(&nodes->lock, RANK_NODES);
    if (!node->view)
        node->view = spare;

    struct view *view = node->view;
    node->borrowers += view != NULL;
    idle_list_remove(node);
    mutex_unlock(&nodes->lock);

    if (view != spare)
        view_close(spare);
    return view;
}

int nodes_borrow_view(struct nodes *nodes, struct node *node, struct view **view)
{
    struct view *reopened = NULL;

    if (!has_versions(node))
        return view_open(node->table, node->path, view);
    *view = borrow(nodes, node, NULL);
    if (*view)
        return 0;

    session_yield_leader();
    int code = view_open(node->table, node->path, &reopened);
    if (code && code != ENOENT)
        return code;
    if (code || view_stamp(reopened) != node->stamp) {
        view_close(reopened);
        return error_plain(ESTALE);
    }
    *view = borrow(nodes, node, reopened);
    return 0;
}

void nodes_return_view(struct nodes *nodes, struct node *node, struct view *view)
{
    if (!has_versions(node)) {
        view_close(view);
        return;
    }
    mutex_lock(&nodes->lock, RANK_NODES);
    if (--node->borrowers == 0)
        make_idle(nodes, node);
    mutex_unlock(&nodes->lock);
}

static bool view_is_unwanted(const struct node *node, uint64_t now)
{
    uint64_t unused = now - node->last_used;

    if (unused < SUPERSEDED_VIEW_LIFE)
        return false;
    return unused > UNUSED_VIEW_LIFE || view_is_superseded(node->view);
}

static void sweep_list(struct nodes *nodes, struct idle_list *list)
{
    struct view **unwanted = NULL;
    size_t capacity = 0;
    size_t count = 0;

    mutex_lock(&nodes->lock, RANK_NODES);
    uint64_t now = clock_steady();
    struct node *next = TAILQ_FIRST(&list->nodes);
    while (next) {
        struct node *node = next;

        next = TAILQ_NEXT(node, idle_link);
        if (view_is_unwanted(node, now) &&
            memory_grow(&unwanted, &capacity, count + 1, sizeof(struct view *)) == 0)
            unwanted[count++] = take_view(node);
    }
    mutex_unlock(&nodes->lock);

    for (size_t i = 0; i < count; i++)
        view_close(unwanted[i]);
    memory_free(unwanted);
}

void nodes_sweep(struct nodes *nodes)
{
    sweep_list(nodes, &nodes->untrimmed);
    sweep_list(nodes, &nodes->trimmed);
    close_surplus_views(nodes);
}

static int list_viewless(struct nodes *nodes, bool directories, struct number_list *ids)
{
    int code = 0;

    for (size_t i = 0; i < nodes->bucket_count && !code; i++)
        for (struct node *node = nodes->buckets[i]; node && !code; node = node->next_in_bucket)
            if (!node->view && (node->kind == NODE_VIEW_DIRECTORY) == directories &&
                nested_size(node))
                code = number_list_add(ids, node_id(node));
    return code;
}

/* Files come first, because the kernel keeps a directory for as long as it knows a name in it. */
int nodes_list_surplus(struct nodes *nodes, struct number_list *ids)
{
    mutex_lock(&nodes->lock, RANK_NODES);
    bool has_surplus = nodes->nested_size > nodes->cache_size / 2;
    int code = has_surplus ? list_viewless(nodes, false, ids) : 0;
    if (has_surplus && !code)
        code = list_viewless(nodes, true, ids);
    mutex_unlock(&nodes->lock);
    return code;
}
