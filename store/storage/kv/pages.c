#include "storage/kv/pages.h"

#include <errno.h>
#include <lmdb.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/kv/checksum.h"
#include "storage/kv/kv.h"
#include "storage/kv/page_format.h"

struct walk {
    int fd;
    bool is_thorough;
    struct meta_page meta;
    size_t page_size;
    size_t pages_in_file;
    size_t free_pages;
    unsigned char *claimed; /* a bit for each page */
    char *path;             /* a page for each level of the tree */

    const struct tree_head *tree;
    size_t records;
    char last_key[KEY_SIZE_MAX];
    size_t last_key_size;
    bool last_key_is_bound; /* it is from a branch, so the next key may equal it */
};

static int damaged(size_t page, const char *is)
{
    return error_set(EUCLEAN, "the store is damaged: page %zu of " KV_FILE " %s", page, is);
}

static int read_page(int fd, void *into, size_t size, size_t page, size_t page_size)
{
    int err = disk_read(fd, into, size, (uint64_t)page * page_size);

    return err == EUCLEAN ? damaged(page, "is missing: the file is cut short") : err;
}

static int read_metas_once(int fd, struct meta_page metas[2])
{
    int err = 0;

    for (size_t i = 0; i < 2 && !err; i++) {
        err = read_page(fd, &metas[i], sizeof *metas, i, i ? metas[0].free_tree.page_size : 0);
        if (!err && !page_is_meta(&metas[i], i))
            err = damaged(i, "is not a meta page");
    }
    return err;
}

/* Another process may be committing, so they are read until two readings agree. */
static int read_metas(int fd, struct meta_page metas[2])
{
    struct meta_page before[2];
    int err = read_metas_once(fd, metas);

    do {
        memcpy(before, metas, sizeof before);
        if (!err)
            err = read_metas_once(fd, metas);
    } while (!err && memcmp((char *)before, (char *)metas, sizeof before) != 0);
    return err;
}

int pages_check_head(int fd)
{
    struct meta_page metas[2];
    const int err = read_metas(fd, metas);

    return err || page_metas_agree(metas) ? err : damaged(1, "does not agree with page 0");
}

/* Marks pages as used, which each may be only once. `referrer` is the page that points to them. */
static int claim(struct walk *walk, size_t referrer, size_t first, size_t count)
{
    if (first < 2 || first > walk->meta.last_page || count > walk->meta.last_page + 1 - first)
        return damaged(referrer, "names a page that does not exist");
    for (size_t page = first; page < first + count; page++) {
        unsigned char bit = 1U << page % 8;

        if (walk->claimed[page / 8] & bit)
            return damaged(referrer, "names a page that has another use");
        walk->claimed[page / 8] |= bit;
    }
    return 0;
}

static bool is_free_tree(const struct walk *walk)
{
    return walk->tree == &walk->meta.free_tree;
}

static bool is_next_key(struct walk *walk, struct slice key, bool is_bound)
{
    int order = slice_compare((struct slice){walk->last_key, walk->last_key_size}, key);

    if (is_free_tree(walk)) {
        size_t last = walk->last_key_size ? page_number_at(walk->last_key) : 0;

        if (key.size != sizeof last || page_number_at(key.data) > walk->meta.transaction)
            return false;
        order = (last > page_number_at(key.data)) - (last < page_number_at(key.data));
    }
    if (order > 0 || (order == 0 && !walk->last_key_is_bound))
        return false;
    memcpy(walk->last_key, key.data, key.size);
    walk->last_key_size = key.size;
    walk->last_key_is_bound = is_bound;
    return true;
}

static int claim_free_list(struct walk *walk, size_t leaf, struct slice list)
{
    size_t room = list.size / sizeof(size_t);
    int err = 0;

    if (room == 0 || page_number_at(list.data) >= room)
        return damaged(leaf, "has a malformed list of free pages");
    for (size_t i = 1; i <= page_number_at(list.data) && !err; i++)
        err = claim(walk, leaf, page_number_at(list.data + i * sizeof(size_t)), 1);
    walk->free_pages += page_number_at(list.data);
    return err;
}

static int check_overflow(struct walk *walk, size_t leaf, size_t first, size_t size)
{
    size_t count = page_count_overflow(size, walk->page_size);
    struct page_head head;

    int err = claim(walk, leaf, first, count);
    if (!err && first + count > walk->pages_in_file)
        err = damaged(first + count - 1, "is missing: the file is cut short");
    if (err || !(walk->is_thorough || is_free_tree(walk)))
        return err;

    err = read_page(walk->fd, &head, sizeof head, first, walk->page_size);
    if (!err && (head.number != first || head.kind != PAGE_OVERFLOW || head.overflow_count < count))
        err = damaged(first, "is not the start of a large value");
    /* A value that was replaced by a smaller one may have kept all its pages. */
    if (!err && head.overflow_count > count)
        err = claim(walk, first, first + count, head.overflow_count - count);
    if (err || !is_free_tree(walk))
        return err;

    char *list = memory_new(size);
    err = list ? disk_read(walk->fd, list, size, (uint64_t)first * walk->page_size + sizeof head)
               : ENOMEM;
    if (!err)
        err = claim_free_list(walk, first, (struct slice){list, size});
    memory_free(list);
    return err;
}

static int check_value(struct walk *walk, size_t leaf, struct slot slot, struct slice key)
{
    struct slice value = {key.data + key.size, slot.size};

    walk->records++;
    if (slot.flags == SLOT_OVERFLOWS)
        return check_overflow(walk, leaf, page_number_at(value.data), slot.size);
    if (is_free_tree(walk))
        return claim_free_list(walk, leaf, value);
    struct kv_key original;
    return checksum_is_for_key(kv_key_original(key, &original), value)
               ? 0
               : damaged(leaf, "has a record under the wrong key");
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEPTH_MAX. */
static int check_page(struct walk *walk, size_t parent, size_t number, size_t level)
{
    char *page = walk->path + level * walk->page_size;
    const struct page_head *head = (const struct page_head *)page;
    bool is_leaf = level + 1 == walk->tree->depth;

    int err = claim(walk, parent, number, 1);
    if (!err)
        err = read_page(walk->fd, page, walk->page_size, number, walk->page_size);
    if (err)
        return err;
    if (head->number != number || head->kind != (is_leaf ? PAGE_LEAF : PAGE_BRANCH) ||
        !page_has_sound_slots(head, walk->page_size))
        return damaged(number, "is malformed");

    for (size_t i = 0; i < page_count_slots(head) && !err; i++) {
        struct slice key;
        const struct slot slot = page_slot(head, i, &key);

        /* A branch's first key is never looked at. */
        if ((is_leaf || i > 0) && !is_next_key(walk, key, !is_leaf))
            err = damaged(number, "has a key out of order");
        else if (is_leaf)
            err = check_value(walk, number, slot, key);
        else
            err = check_page(walk, number, slot_child(slot), level + 1);
    }
    return err;
}

static int check_tree(struct walk *walk, const struct tree_head *tree)
{
    size_t meta = walk->meta.head.number;
    int err = 0;

    walk->tree = tree;
    walk->records = walk->last_key_size = 0;
    walk->last_key_is_bound = false;
    if ((tree->root == NO_PAGE) != (tree->depth == 0))
        return damaged(meta, "has the wrong depth for a tree");
    if (tree->depth)
        err = check_page(walk, meta, tree->root, 0);
    if (!err && walk->records != tree->records)
        err = damaged(meta, "counts other records than there are");
    return err;
}

int pages_check_trees(int fd, size_t transaction, bool is_thorough)
{
    struct walk walk = {.fd = fd, .is_thorough = is_thorough};
    struct meta_page metas[2];
    struct stat status;

    int err = read_metas(fd, metas);
    if (err)
        return err;
    walk.meta = metas[transaction % 2];
    if (walk.meta.transaction != transaction)
        return error_plain(EAGAIN);
    if (fstat(fd, &status))
        return error_system("cannot measure " KV_FILE);
    walk.page_size = walk.meta.free_tree.page_size;
    walk.pages_in_file = (size_t)status.st_size / walk.page_size;

    walk.claimed = memory_zeroed(walk.meta.last_page / 8 + 1, 1);
    walk.path = memory_new(DEPTH_MAX * walk.page_size);
    err = walk.claimed && walk.path ? check_tree(&walk, &walk.meta.main_tree) : ENOMEM;
    if (!err)
        err = check_tree(&walk, &walk.meta.free_tree);
    /* The file may end early by free pages: those freed by their own commit are never written. */
    if (!err && walk.meta.last_page >= walk.pages_in_file + walk.free_pages)
        err = damaged(walk.meta.last_page, "is missing: the file is cut short");
    memory_free(walk.claimed);
    memory_free(walk.path);
    return err;
}
