#include "storage/block/manifest.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

void index_add(struct buffer *parcel, uint64_t table, const struct block_ref *block)
{
    struct address address;
    char tally[5 * PACK_NUMBER_MAX];

    char *end = pack_number_at(tally, block->tally.rows);
    end = pack_number_at(end, block->tally.bytes);
    end = pack_number_at(end, block->tally.fields);
    end = pack_number_at(end, block->tally.blanks);
    end = pack_number_at(end, block->base);
    struct text parts[] = {{tally, (size_t)(end - tally)}, block->first_key};
    db_parcel_add(parcel, address_in(&address, SPACE_INDEX, table, block->id), parts,
                  COUNT_OF(parts));
}

struct loading {
    uint64_t next_block;
    struct number_list garbage; /* sorted before the entries are read */
    struct tree_edit *edits;
    size_t count;
    size_t capacity;
    struct buffer keys;
};

static int compare_first_keys(const void *a, const void *b)
{
    const struct tree_edit *first = a;
    const struct tree_edit *second = b;

    return text_compare(first->added.first_key, second->added.first_key);
}

static int take_garbage(void *list, struct text rest, struct text value)
{
    struct unpack in = unpack_of(value);
    int err = 0;

    (void)rest;
    while (!err && unpack_has_more(&in))
        err = number_list_add(list, unpack_number(&in) / 2);
    return err;
}

static int take_entry(void *context, struct text rest, struct text value)
{
    struct loading *loading = context;
    struct block_ref block = {.id = address_take(&rest)};
    struct unpack in = unpack_of(value);

    if (block.id >= loading->next_block)
        return DB_STOP;
    if (number_list_has(&loading->garbage, block.id))
        return 0;
    if (memory_grow(&loading->edits, &loading->capacity, loading->count + 1,
                    sizeof *loading->edits))
        return ENOMEM;
    unpack_numbers(&in, &block.tally, sizeof block.tally);
    block.base = unpack_number(&in);
    block.first_key.size = (size_t)(in.end - in.at);
    buffer_add(&loading->keys, in.at, block.first_key.size);
    loading->edits[loading->count++] = (struct tree_edit){.added = block};
    return buffer_status(&loading->keys);
}

int index_load(struct db *db, uint64_t table, uint64_t next_block, struct tree **tree)
{
    struct loading loading = {.next_block = next_block};
    struct number_list *garbage = &loading.garbage;
    struct address address;

    int err = db_scan_all(db, address_of(&address, SPACE_GARBAGE, table), take_garbage, garbage);
    number_list_sort(garbage);
    if (!err)
        err = db_scan_all(db, address_of(&address, SPACE_INDEX, table), take_entry, &loading);
    if (!err && loading.count) {
        const char *key = loading.keys.data;

        for (size_t i = 0; i < loading.count; key += loading.edits[i++].added.first_key.size)
            loading.edits[i].added.first_key.data = key;
        qsort(loading.edits, loading.count, sizeof *loading.edits, compare_first_keys);
    }
    if (!err)
        err = tree_edit(NULL, loading.edits, loading.count, tree);
    number_list_release(garbage);
    memory_free(loading.edits);
    buffer_release(&loading.keys);
    return err;
}

int index_retire(struct db *db, uint64_t table, uint64_t batch, const struct tree *old,
                 const struct tree_edit *edits, size_t count)
{
    struct buffer ids = {0};
    struct address address;

    if (!old || !count)
        return 0;
    for (size_t i = 0; i < count; i++) {
        const struct block_ref *replaced = tree_at(old, edits[i].position);
        bool is_patched = edits[i].added.base != 0;

        if (i && edits[i].position == edits[i - 1].position)
            continue;
        pack_number(&ids, replaced->id * 2 + (is_patched && !replaced->base));
        if (replaced->base && !is_patched)
            pack_number(&ids, replaced->base * 2);
    }
    return db_put_packed(db, address_in(&address, SPACE_GARBAGE, table, batch), &ids);
}

int index_sweep(struct db *db, uint64_t table, uint64_t next_block)
{
    struct address address;
    size_t prefix = address_of(&address, SPACE_BLOCK, table)->size;
    int err = db_delete_from(db, address_in(&address, SPACE_BLOCK, table, next_block), prefix);

    return err ? err
               : db_delete_from(db, address_in(&address, SPACE_INDEX, table, next_block), prefix);
}

int index_reclaim(struct db *db, uint64_t table, uint64_t batch, uint64_t keep_below,
                  size_t *allowance)
{
    struct buffer listed = {0};
    struct buffer kept = {0};
    struct address record;
    struct address address;

    int err = db_get(db, address_in(&record, SPACE_GARBAGE, table, batch), &listed);
    if (err == ENOENT)
        return 0;
    for (struct unpack in = unpack_of(buffer_text(&listed)); !err && unpack_has_more(&in);) {
        uint64_t item = unpack_number(&in);
        uint64_t id = item / 2;
        bool lives_on = item % 2;

        if ((id < keep_below && !lives_on) || *allowance == 0) {
            pack_number(&kept, item);
            continue;
        }
        --*allowance;
        if (!lives_on)
            err = db_delete(db, address_in(&address, SPACE_BLOCK, table, id));
        if (!err)
            err = db_delete(db, address_in(&address, SPACE_INDEX, table, id));
    }
    if (!err)
        err = buffer_status(&kept);
    if (!err && kept.size < listed.size)
        err = kept.size ? db_put(db, &record, buffer_text(&kept)) : db_delete(db, &record);
    buffer_release(&listed);
    buffer_release(&kept);
    return err;
}
