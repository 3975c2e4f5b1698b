#include "storage/block/manifest.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

static const struct serial_field csv_stats_fields[] = {
    {MEMBER(csv_stats, rows)},
    {MEMBER(csv_stats, bytes)},
    {MEMBER(csv_stats, fields)},
    {MEMBER(csv_stats, blanks)},
};
const struct serial_type csv_stats_type = {FIELDS(csv_stats, csv_stats_fields)};

static const struct serial_field block_ref_fields[] = {
    {MEMBER(block_ref, stats), SERIAL_STRUCT, &csv_stats_type},
    {MEMBER(block_ref, base)},
    {MEMBER(block_ref, first_key), SERIAL_SLICE},
};
const struct serial_type block_ref_type = {FIELDS(block_ref, block_ref_fields),
                                           .is_open_ended = true};

void manifest_add(const struct kv *kv, struct buffer *write_batch, uint64_t table,
                  const struct block_ref *block)
{
    struct buffer entry = {0};
    struct kv_key kv_key;

    serial_pack(&entry, kv_encoding(kv), &block_ref_type, block);
    write_batch->failed |= entry.failed;
    write_batch_add(write_batch, kv_key_in(&kv_key, KEYSPACE_MANIFEST, table, block->id),
                    &(struct slice){entry.data, entry.size}, 1);
    buffer_release(&entry);
}

struct loader {
    enum serial_encoding encoding;
    uint64_t next_block;
    struct number_list garbage; /* sorted before the entries are read */
    struct block_index_edit *edits;
    size_t count;
    size_t capacity;
    struct buffer keys;
};

static int compare_first_keys(const void *a, const void *b)
{
    const struct block_index_edit *first = a;
    const struct block_index_edit *second = b;

    return slice_compare(first->added.first_key, second->added.first_key);
}

static int take_garbage(void *list, struct slice rest, struct slice value)
{
    struct unpack in = unpack_of(value);
    int err = 0;

    (void)rest;
    while (!err && unpack_has_more(&in))
        err = number_list_add(list, unpack_number(&in) / 2);
    return err;
}

static int take_entry(void *context, struct slice rest, struct slice value)
{
    struct loader *loader = context;
    const uint64_t id = kv_key_take(&rest);
    struct block_ref block;

    if (id >= loader->next_block)
        return KV_STOP;
    if (number_list_has(&loader->garbage, id))
        return 0;
    if (memory_grow(&loader->edits, &loader->capacity, loader->count + 1, sizeof *loader->edits))
        return ENOMEM;
    int err = serial_unpack(value, loader->encoding, &block_ref_type, &block);
    if (err)
        return err;
    block.id = id;
    buffer_add_slice(&loader->keys, block.first_key);
    loader->edits[loader->count++] = (struct block_index_edit){.added = block};
    return buffer_status(&loader->keys);
}

int manifest_load(struct kv *kv, uint64_t table, uint64_t next_block, struct block_index **blocks)
{
    struct loader loader = {kv_encoding(kv), next_block};
    struct number_list *garbage = &loader.garbage;
    struct kv_key kv_key;

    int err = kv_scan_all(kv, kv_key_of(&kv_key, KEYSPACE_GARBAGE, table), take_garbage, garbage);
    number_list_sort(garbage);
    if (!err)
        err = kv_scan_all(kv, kv_key_of(&kv_key, KEYSPACE_MANIFEST, table), take_entry, &loader);
    if (!err && loader.count) {
        const char *key = loader.keys.data;

        for (size_t i = 0; i < loader.count; key += loader.edits[i++].added.first_key.size)
            loader.edits[i].added.first_key.data = key;
        qsort(loader.edits, loader.count, sizeof *loader.edits, compare_first_keys);
    }
    if (!err)
        err = block_index_edit(NULL, loader.edits, loader.count, blocks);
    number_list_release(garbage);
    memory_free(loader.edits);
    buffer_release(&loader.keys);
    return err;
}

int manifest_retire(struct kv *kv, uint64_t table, uint64_t batch, const struct block_index *old,
                    const struct block_index_edit *edits, size_t count)
{
    struct buffer ids = {0};
    struct kv_key kv_key;

    if (!old || !count)
        return 0;
    for (size_t i = 0; i < count; i++) {
        const struct block_ref *replaced = block_index_at(old, edits[i].position);
        bool has_delta = edits[i].added.base != 0;

        if (i && edits[i].position == edits[i - 1].position)
            continue;
        pack_number(&ids, replaced->id * 2 + (has_delta && !replaced->base));
        if (replaced->base && !has_delta)
            pack_number(&ids, replaced->base * 2);
    }
    return kv_put_packed(kv, kv_key_in(&kv_key, KEYSPACE_GARBAGE, table, batch), &ids);
}

int manifest_sweep(struct kv *kv, uint64_t table, uint64_t next_block)
{
    struct kv_key kv_key;
    size_t prefix = kv_key_of(&kv_key, KEYSPACE_BLOCK, table)->size;
    int err = kv_delete_from(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, table, next_block), prefix);

    return err ? err
               : kv_delete_from(kv, kv_key_in(&kv_key, KEYSPACE_MANIFEST, table, next_block),
                                prefix);
}

int manifest_reclaim(struct kv *kv, uint64_t table, uint64_t batch, uint64_t keep_below,
                     size_t *allowance)
{
    struct buffer listed = {0};
    struct buffer kept = {0};
    struct kv_key record;
    struct kv_key kv_key;

    int err = kv_get(kv, kv_key_in(&record, KEYSPACE_GARBAGE, table, batch), &listed);
    if (err == ENOENT)
        return 0;
    for (struct unpack in = unpack_of(buffer_slice(&listed)); !err && unpack_has_more(&in);) {
        uint64_t item = unpack_number(&in);
        uint64_t id = item / 2;
        bool lives_on = item % 2;

        if ((id < keep_below && !lives_on) || *allowance == 0) {
            pack_number(&kept, item);
            continue;
        }
        --*allowance;
        if (!lives_on)
            err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, table, id));
        if (!err)
            err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_MANIFEST, table, id));
    }
    if (!err)
        err = buffer_status(&kept);
    if (!err && kept.size < listed.size)
        err = kept.size ? kv_put(kv, &record, buffer_slice(&kept)) : kv_delete(kv, &record);
    buffer_release(&listed);
    buffer_release(&kept);
    return err;
}
