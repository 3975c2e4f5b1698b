/* Making, counting and deleting sources. Reading them is in content.c. */
#include "storage/blob/source.h"

#include <errno.h>

#include "base/compress.h"
#include "base/lock.h"

enum {
    INLINE_EXTENT_MAX = 64 << 10,
    WORTH_COMPRESSING = 512,
};

int source_get(struct depot *depot, uint64_t source, struct source_record *record)
{
    struct address address;
    int err = db_get_numbers(depot->db, address_of(&address, SPACE_SOURCE, source), record,
                             sizeof *record);

    return err == ENOENT ? db_damaged(address_text(&address), "is missing") : err;
}

static int put_record(struct depot *depot, uint64_t source, const struct source_record *record)
{
    struct address address;

    return db_put_numbers(depot->db, address_of(&address, SPACE_SOURCE, source), record,
                          sizeof *record);
}

static int get_or_make(struct depot *depot, uint64_t *source, struct source_record *record)
{
    if (*source)
        return source_get(depot, *source, record);
    *source = atomic_fetch_add(&depot->next_id, 1);
    *record = (struct source_record){0};
    return 0;
}

int source_put_extent(struct depot *depot, uint64_t source, uint64_t end,
                      const struct extent *extent, struct text bytes)
{
    struct buffer value = {0};
    struct address address;

    pack_numbers(&value, extent, sizeof *extent);
    buffer_add_text(&value, bytes);
    return db_put_packed(depot->db, address_in(&address, SPACE_EXTENT, source, end), &value);
}

int source_add_bytes(struct depot *depot, uint64_t *source, struct text bytes)
{
    struct source_record record;
    struct buffer frame = {0};

    if (bytes.size == 0)
        return 0;
    int err = get_or_make(depot, source, &record);
    while (!err && bytes.size) {
        struct text part = {bytes.data, smaller(bytes.size, INLINE_EXTENT_MAX)};
        struct extent extent = {.size = part.size, .is_compressed = part.size >= WORTH_COMPRESSING};

        record.size += part.size;
        bytes = text_after(bytes, part.size);
        if (extent.is_compressed) {
            err = squeeze(part, SQUEEZE_QUICK, &frame);
            part = buffer_text(&frame);
        }
        if (!err)
            err = source_put_extent(depot, *source, record.size, &extent, part);
    }
    buffer_release(&frame);
    return err ? err : put_record(depot, *source, &record);
}

static int add_spool(struct depot *depot, uint64_t *source, const struct draft *draft)
{
    struct source_record record;
    int err = get_or_make(depot, source, &record);

    assert(draft->is_synced && draft->checksums.count * SPOOL_FRAME >= draft->size);
    if (!err)
        err = spool_put(depot, draft->id,
                        &(struct spool){SPOOL_RAW, *source, record.size, draft->size});
    for (uint64_t offset = 0; !err && offset < draft->size; offset += SPOOL_FRAME) {
        struct extent extent = {
            .size = smaller(SPOOL_FRAME, draft->size - offset),
            .spool = draft->id,
            .offset = offset,
            .checksum = draft->checksums.items[offset / SPOOL_FRAME],
        };

        extent.stored_size = extent.size;
        record.size += extent.size;
        err = source_put_extent(depot, *source, record.size, &extent, (struct text){0});
    }
    return err ? err : put_record(depot, *source, &record);
}

int source_add_draft(struct depot *depot, uint64_t *source, struct draft *draft)
{
    int err = draft_forget(draft);

    if (err)
        return err;
    if (draft->fd < 0)
        return source_add_bytes(depot, source, buffer_text(&draft->bytes));
    return draft->size ? add_spool(depot, source, draft) : spool_mark_dead(depot, draft->id);
}

int source_use(struct depot *depot, uint64_t source)
{
    struct source_record record;

    if (!source)
        return 0;
    int err = source_get(depot, source, &record);
    if (err)
        return err;
    record.users++;
    return put_record(depot, source, &record);
}

int source_stop_using(struct depot *depot, uint64_t source)
{
    struct source_record record;
    struct address address;

    if (!source)
        return 0;
    int err = source_get(depot, source, &record);
    if (!err && --record.users == 0)
        err = db_put(depot->db, address_of(&address, SPACE_UNUSED, source), (struct text){0});
    return err ? err : put_record(depot, source, &record);
}

int source_pin(struct depot *depot, uint64_t source)
{
    if (!source)
        return 0;
    mutex_lock(&depot->lock, RANK_DEPOT);
    int err = number_list_add(&depot->pinned, source);
    mutex_unlock(&depot->lock);
    return err;
}

/* Where a pin of the source is, or the number of pins. */
static size_t find_pin(const struct depot *depot, uint64_t source)
{
    size_t at = 0;

    while (at < depot->pinned.count && depot->pinned.items[at] != source)
        at++;
    return at;
}

void source_unpin(struct depot *depot, uint64_t source)
{
    struct number_list *pinned = &depot->pinned;

    mutex_lock(&depot->lock, RANK_DEPOT);
    size_t at = find_pin(depot, source);
    if (at < pinned->count)
        pinned->items[at] = pinned->items[--pinned->count];
    mutex_unlock(&depot->lock);
}

static int list_spool(void *context, struct text rest, struct text value)
{
    struct number_list *spools = context;
    struct unpack in = unpack_of(value);
    struct extent extent;

    (void)rest;
    unpack_numbers(&in, &extent, sizeof extent);
    if (!extent.spool || (spools->count && spools->items[spools->count - 1] == extent.spool))
        return 0;
    return number_list_add(spools, extent.spool);
}

struct deleting {
    struct depot *depot;
    uint64_t source;
};

static int delete_records(void *context)
{
    const struct deleting *deleting = context;
    struct depot *depot = deleting->depot;
    struct number_list spools = {0};
    struct source_record record;
    struct address address;

    int err = source_get(depot, deleting->source, &record);
    if (!err)
        err = db_delete(depot->db, address_of(&address, SPACE_UNUSED, deleting->source));
    /* One job may let a source go and then use it again. */
    if (err || record.users)
        return err;

    address_of(&address, SPACE_EXTENT, deleting->source);
    err = db_scan_all(depot->db, &address, list_spool, &spools);
    for (size_t i = 0; i < spools.count && !err; i++)
        err = spool_mark_dead(depot, spools.items[i]);
    number_list_release(&spools);
    if (!err)
        err = db_delete_all(depot->db, &address);
    return err ? err : db_delete(depot->db, address_of(&address, SPACE_SOURCE, deleting->source));
}

int source_delete(struct depot *depot, uint64_t source)
{
    struct deleting deleting = {depot, source};

    mutex_lock(&depot->lock, RANK_DEPOT);
    bool is_pinned = find_pin(depot, source) < depot->pinned.count;
    mutex_unlock(&depot->lock);
    return is_pinned ? 0 : db_write_urgently(depot->db, delete_records, &deleting);
}
