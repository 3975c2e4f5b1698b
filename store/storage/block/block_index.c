#include "storage/block/block_index.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/memory.h"

enum {
    LEAF_MAX = 128 /* a power of two */
};

struct leaf {
    atomic_size_t references;
    size_t count;
    struct tally tally;
    struct block_ref blocks[]; /* and after them, the bytes of their keys */
};

struct branch {
    struct leaf *leaf;
    size_t blocks_before;
    struct tally tally_before;
};

struct tree {
    atomic_size_t references;
    size_t count;
    struct tally tally;
    struct branch *branches;
    size_t branch_count;
    size_t branch_capacity;
};

static void leaf_release(struct leaf *leaf)
{
    if (atomic_fetch_sub(&leaf->references, 1) == 1)
        memory_free(leaf);
}

static struct leaf *leaf_new(const struct block_ref *blocks, size_t count)
{
    size_t size = sizeof(struct leaf) + count * sizeof *blocks;

    for (size_t i = 0; i < count; i++)
        size += blocks[i].first_key.size;
    struct leaf *leaf = memory_new(size);
    if (!leaf)
        return NULL;
    atomic_init(&leaf->references, 1);
    leaf->count = count;
    leaf->tally = (struct tally){0};

    char *keys = (char *)(leaf->blocks + count);
    for (size_t i = 0; i < count; i++) {
        leaf->blocks[i] = blocks[i];
        leaf->blocks[i].first_key.data =
            memcpy(keys, blocks[i].first_key.data, blocks[i].first_key.size);
        keys += blocks[i].first_key.size;
        tally_add(&leaf->tally, blocks[i].tally);
    }
    return leaf;
}

/* Takes over the caller's reference, even if it fails. */
static int add_leaf(struct tree *tree, struct leaf *leaf)
{
    if (!leaf)
        return ENOMEM;
    if (memory_grow(&tree->branches, &tree->branch_capacity, tree->branch_count + 1,
                    sizeof *tree->branches)) {
        leaf_release(leaf);
        return ENOMEM;
    }
    tree->branches[tree->branch_count++] = (struct branch){leaf, tree->count, tree->tally};
    tree->count += leaf->count;
    tally_add(&tree->tally, leaf->tally);
    return 0;
}

static int add_blocks(struct tree *tree, const struct block_ref *blocks, size_t count)
{
    int err = 0;

    for (size_t leaves = (count + LEAF_MAX - 1) / LEAF_MAX; leaves && !err; leaves--) {
        size_t share = count / leaves;

        err = add_leaf(tree, leaf_new(blocks, share));
        blocks += share;
        count -= share;
    }
    return err;
}

/* Adds what `edits`, which all fall in `branch`, make of it. An empty tree has no leaf. */
static int add_edited(struct tree *tree, const struct branch *branch, const struct tree_edit *edits,
                      size_t edit_count)
{
    size_t old_count = branch->leaf ? branch->leaf->count : 0;
    struct block_ref *blocks = memory_new((old_count + edit_count) * sizeof *blocks);
    size_t count = 0;
    size_t next = 0;

    if (!blocks)
        return ENOMEM;
    for (size_t i = 0; i < edit_count; i++) {
        size_t position = edits[i].position - branch->blocks_before;

        assert(position + 1 >= next && (position < old_count || position == 0));
        while (next < smaller(position, old_count))
            blocks[count++] = branch->leaf->blocks[next++];
        next = position + 1;
        if (edits[i].added.id)
            blocks[count++] = edits[i].added;
    }
    while (next < old_count)
        blocks[count++] = branch->leaf->blocks[next++];

    int err = add_blocks(tree, blocks, count);
    memory_free(blocks);
    return err;
}

int tree_edit(struct tree *old, const struct tree_edit *edits, size_t count, struct tree **edited)
{
    if (count == 0) {
        *edited = tree_retain(old);
        return 0;
    }

    struct tree *tree = memory_zeroed(1, sizeof *tree);
    if (!tree)
        return ENOMEM;
    atomic_init(&tree->references, 1);

    int err = old ? memory_grow(&tree->branches, &tree->branch_capacity, old->branch_count + 1,
                                sizeof *tree->branches)
                  : add_edited(tree, &(struct branch){0}, edits, count);
    for (size_t i = 0; old && i < old->branch_count && !err; i++) {
        const struct branch *branch = &old->branches[i];
        size_t end = i + 1 < old->branch_count ? branch[1].blocks_before : old->count;
        size_t own = 0;

        while (own < count && edits[own].position < end)
            own++;
        if (own) {
            err = add_edited(tree, branch, edits, own);
        } else {
            atomic_fetch_add(&branch->leaf->references, 1);
            err = add_leaf(tree, branch->leaf);
        }
        edits += own;
        count -= own;
    }
    if (err)
        tree_release(tree);
    else
        *edited = tree;
    return err;
}

struct tree *tree_retain(struct tree *tree)
{
    if (tree)
        atomic_fetch_add(&tree->references, 1);
    return tree;
}

void tree_release(struct tree *tree)
{
    if (!tree || atomic_fetch_sub(&tree->references, 1) != 1)
        return;
    for (size_t i = 0; i < tree->branch_count; i++)
        leaf_release(tree->branches[i].leaf);
    memory_free(tree->branches);
    memory_free(tree);
}

size_t tree_count(const struct tree *tree)
{
    return tree ? tree->count : 0;
}

struct tally tree_tally(const struct tree *tree)
{
    return tree ? tree->tally : (struct tally){0};
}

/* What is sought: a position, a key, or an offset under some number of columns. */
struct target {
    struct text key;
    uint64_t number;
    size_t columns;
};

typedef bool starts_after_fn(const struct branch *branch, const struct target *target);

static bool starts_after_position(const struct branch *branch, const struct target *target)
{
    return branch->blocks_before > target->number;
}

static bool starts_after_key(const struct branch *branch, const struct target *target)
{
    return text_compare(branch->leaf->blocks[0].first_key, target->key) > 0;
}

static bool starts_after_offset(const struct branch *branch, const struct target *target)
{
    return tally_size(branch->tally_before, target->columns) > target->number;
}

static const struct branch *find_branch(const struct tree *tree, starts_after_fn *starts_after,
                                        struct target target)
{
    size_t low = 0;
    size_t high = tree->branch_count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (starts_after(&tree->branches[middle], &target))
            high = middle;
        else
            low = middle;
    }
    return &tree->branches[low];
}

const struct block_ref *tree_at(const struct tree *tree, size_t position)
{
    assert(position < tree_count(tree));
    const struct branch *branch =
        find_branch(tree, starts_after_position, (struct target){.number = position});
    return &branch->leaf->blocks[position - branch->blocks_before];
}

size_t tree_find(const struct tree *tree, struct text key)
{
    if (!tree)
        return 0;

    const struct branch *branch = find_branch(tree, starts_after_key, (struct target){.key = key});
    size_t at = 0;
    for (size_t step = LEAF_MAX / 2; step; step /= 2)
        if (at + step < branch->leaf->count &&
            text_compare(branch->leaf->blocks[at + step].first_key, key) <= 0)
            at += step;
    return branch->blocks_before + at;
}

size_t tree_seek(const struct tree *tree, size_t columns, uint64_t offset, uint64_t *start)
{
    *start = 0;
    if (!tree)
        return 0;

    const struct branch *branch = find_branch(
        tree, starts_after_offset, (struct target){.number = offset, .columns = columns});
    size_t at = 0;
    *start = tally_size(branch->tally_before, columns);
    for (; at < branch->leaf->count; at++) {
        uint64_t size = tally_size(branch->leaf->blocks[at].tally, columns);

        if (*start + size > offset)
            break;
        *start += size;
    }
    return branch->blocks_before + at;
}

/* Whether the finder can get to `key` by going on through its block. */
static bool finder_is_before(const struct finder *finder, const struct tree *tree, struct text key)
{
    size_t next = finder->position + 1;

    return finder->has_entry && text_compare(finder->entry.key, key) <= 0 &&
           (next == tree->count || text_compare(key, tree_at(tree, next)->first_key) < 0);
}

int finder_find(struct finder *finder, struct db *db, uint64_t table, const struct tree *tree,
                struct text key, struct entry *entry)
{
    *entry = (struct entry){.key = key};
    if (!tree)
        return 0;
    if (!finder_is_before(finder, tree, key)) {
        finder->has_entry = false;
        finder->position = tree_find(tree, key);

        int err = block_load(&finder->block, db, table, tree_at(tree, finder->position));
        if (err)
            return err;
        finder->has_entry = block_next(&finder->block, &finder->entry);
    }
    while (finder->has_entry && text_compare(finder->entry.key, key) < 0)
        finder->has_entry = block_next(&finder->block, &finder->entry);
    if (finder->has_entry && text_equal(finder->entry.key, key))
        *entry = finder->entry;
    return 0;
}

void finder_release(struct finder *finder)
{
    block_release(&finder->block);
    finder->has_entry = false;
}
