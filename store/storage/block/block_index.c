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
    struct csv_stats stats;
    struct block_ref blocks[]; /* and after them, the bytes of their keys */
};

struct branch {
    struct leaf *leaf;
    size_t blocks_before;
    struct csv_stats csv_stats_before;
};

struct block_index {
    atomic_size_t references;
    size_t count;
    struct csv_stats stats;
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
    leaf->stats = (struct csv_stats){0};

    char *keys = (char *)(leaf->blocks + count);
    for (size_t i = 0; i < count; i++) {
        leaf->blocks[i] = blocks[i];
        leaf->blocks[i].first_key.data =
            memcpy(keys, blocks[i].first_key.data, blocks[i].first_key.size);
        keys += blocks[i].first_key.size;
        csv_stats_add(&leaf->stats, blocks[i].stats);
    }
    return leaf;
}

/* Takes over the caller's reference, even if it fails. */
static int add_leaf(struct block_index *index, struct leaf *leaf)
{
    if (!leaf)
        return ENOMEM;
    if (memory_grow(&index->branches, &index->branch_capacity, index->branch_count + 1,
                    sizeof *index->branches)) {
        leaf_release(leaf);
        return ENOMEM;
    }
    index->branches[index->branch_count++] = (struct branch){leaf, index->count, index->stats};
    index->count += leaf->count;
    csv_stats_add(&index->stats, leaf->stats);
    return 0;
}

static int add_blocks(struct block_index *index, const struct block_ref *blocks, size_t count)
{
    int err = 0;

    for (size_t leaves = (count + LEAF_MAX - 1) / LEAF_MAX; leaves && !err; leaves--) {
        size_t share = count / leaves;

        err = add_leaf(index, leaf_new(blocks, share));
        blocks += share;
        count -= share;
    }
    return err;
}

/* Adds the blocks of `branch` with `edits` applied. Its leaf is NULL if the old index is empty. */
static int add_edited(struct block_index *index, const struct branch *branch,
                      const struct block_index_edit *edits, size_t edit_count)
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
        while (next < min(position, old_count))
            blocks[count++] = branch->leaf->blocks[next++];
        next = position + 1;
        if (edits[i].added.id)
            blocks[count++] = edits[i].added;
    }
    while (next < old_count)
        blocks[count++] = branch->leaf->blocks[next++];

    int err = add_blocks(index, blocks, count);
    memory_free(blocks);
    return err;
}

int block_index_edit(struct block_index *old, const struct block_index_edit *edits, size_t count,
                     struct block_index **edited)
{
    if (count == 0) {
        *edited = block_index_retain(old);
        return 0;
    }

    struct block_index *index = memory_zeroed(1, sizeof *index);
    if (!index)
        return ENOMEM;
    atomic_init(&index->references, 1);

    int err = old ? memory_grow(&index->branches, &index->branch_capacity, old->branch_count + 1,
                                sizeof *index->branches)
                  : add_edited(index, &(struct branch){0}, edits, count);
    for (size_t i = 0; old && i < old->branch_count && !err; i++) {
        const struct branch *branch = &old->branches[i];
        size_t end = i + 1 < old->branch_count ? branch[1].blocks_before : old->count;
        size_t own = 0;

        while (own < count && edits[own].position < end)
            own++;
        if (own) {
            err = add_edited(index, branch, edits, own);
        } else {
            atomic_fetch_add(&branch->leaf->references, 1);
            err = add_leaf(index, branch->leaf);
        }
        edits += own;
        count -= own;
    }
    if (err)
        block_index_release(index);
    else
        *edited = index;
    return err;
}

struct block_index *block_index_retain(struct block_index *index)
{
    if (index)
        atomic_fetch_add(&index->references, 1);
    return index;
}

void block_index_release(struct block_index *index)
{
    if (!index || atomic_fetch_sub(&index->references, 1) != 1)
        return;
    for (size_t i = 0; i < index->branch_count; i++)
        leaf_release(index->branches[i].leaf);
    memory_free(index->branches);
    memory_free(index);
}

size_t block_index_count(const struct block_index *index)
{
    return index ? index->count : 0;
}

struct csv_stats block_index_stats(const struct block_index *index)
{
    return index ? index->stats : (struct csv_stats){0};
}

/* What is sought: a position, a key, or an offset under some number of columns. */
struct target {
    struct slice key;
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
    return slice_compare(branch->leaf->blocks[0].first_key, target->key) > 0;
}

static bool starts_after_offset(const struct branch *branch, const struct target *target)
{
    return csv_stats_size(branch->csv_stats_before, target->columns) > target->number;
}

static const struct branch *find_branch(const struct block_index *index,
                                        starts_after_fn *starts_after, struct target target)
{
    size_t low = 0;
    size_t high = index->branch_count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (starts_after(&index->branches[middle], &target))
            high = middle;
        else
            low = middle;
    }
    return &index->branches[low];
}

const struct block_ref *block_index_at(const struct block_index *index, size_t position)
{
    assert(position < block_index_count(index));
    const struct branch *branch =
        find_branch(index, starts_after_position, (struct target){.number = position});
    return &branch->leaf->blocks[position - branch->blocks_before];
}

size_t block_index_find(const struct block_index *index, struct slice key)
{
    if (!index)
        return 0;

    const struct branch *branch = find_branch(index, starts_after_key, (struct target){.key = key});
    size_t at = 0;
    for (size_t step = LEAF_MAX / 2; step; step /= 2)
        if (at + step < branch->leaf->count &&
            slice_compare(branch->leaf->blocks[at + step].first_key, key) <= 0)
            at += step;
    return branch->blocks_before + at;
}

size_t block_index_seek(const struct block_index *index, size_t columns, uint64_t offset,
                        uint64_t *start)
{
    *start = 0;
    if (!index)
        return 0;

    const struct branch *branch = find_branch(
        index, starts_after_offset, (struct target){.number = offset, .columns = columns});
    size_t at = 0;
    *start = csv_stats_size(branch->csv_stats_before, columns);
    for (; at < branch->leaf->count; at++) {
        uint64_t size = csv_stats_size(branch->leaf->blocks[at].stats, columns);

        if (*start + size > offset)
            break;
        *start += size;
    }
    return branch->blocks_before + at;
}

/* Whether the finder can get to `key` by going on through its block. */
static bool finder_is_before(const struct finder *finder, const struct block_index *index,
                             struct slice key)
{
    size_t next = finder->position + 1;

    return finder->has_entry && slice_compare(finder->entry.key, key) <= 0 &&
           (next == index->count || slice_compare(key, block_index_at(index, next)->first_key) < 0);
}

int finder_find(struct finder *finder, struct kv *kv, uint64_t table,
                const struct block_index *index, struct slice key, struct entry *entry)
{
    *entry = (struct entry){.key = key};
    if (!index)
        return 0;
    if (!finder_is_before(finder, index, key)) {
        finder->has_entry = false;
        finder->position = block_index_find(index, key);

        int err = block_load(&finder->block, kv, table, block_index_at(index, finder->position));
        if (err)
            return err;
        finder->has_entry = block_next(&finder->block, &finder->entry);
    }
    while (finder->has_entry && slice_compare(finder->entry.key, key) < 0)
        finder->has_entry = block_next(&finder->block, &finder->entry);
    if (finder->has_entry && slice_equal(finder->entry.key, key))
        *entry = finder->entry;
    return 0;
}

int finder_seek(struct finder *finder, struct kv *kv, uint64_t table,
                const struct block_index *index, struct slice key, struct entry *entry)
{
    int err = finder_find(finder, kv, table, index, key, entry);

    if (!err && index && !finder->has_entry && finder->position + 1 < block_index_count(index))
        err = finder_find(finder, kv, table, index,
                          block_index_at(index, finder->position + 1)->first_key, entry);
    *entry = !err && index && finder->has_entry ? finder->entry : (struct entry){0};
    return err;
}

void finder_release(struct finder *finder)
{
    block_release(&finder->block);
    finder->has_entry = false;
}
