#include "gc/recompress.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/disk.h"
#include "base/hash.h"
#include "base/memory.h"
#include "storage/blob/source.h"

#define PATIENCE (60 * CLOCK_SECOND)
#define NAP (CLOCK_SECOND / 20)

struct packing {
    struct store *store;
    uint64_t patient_until;
    uint64_t raw_id;
    struct spool raw;

    uint64_t id; /* of the copy */
    int fd;
    struct extent *extents; /* none if it is not worth compressing */
    size_t count;
    bool is_adopted;
};

static int give_way(const struct packing *packing)
{
    struct store *store = packing->store;

    while (!store->packer.is_stopping && clock_steady() < packing->patient_until &&
           !budget_is_idle(&store->budget))
        usleep(NAP);
    return store->packer.is_stopping ? error_plain(ECANCELED) : 0;
}

/* The frames are those of the raw spool, so each new extent takes the place of an old one. */
static int write_frames(struct packing *packing)
{
    struct source_reader reader;
    struct buffer frame = {0};
    uint64_t written = 0;
    int err = 0;

    source_reader_init(&reader, &packing->store->depot);
    for (uint64_t done = 0; done < packing->raw.size && !err; done += SPOOL_FRAME) {
        struct text bytes = {0};

        err = give_way(packing);
        if (!err)
            err = source_peek(&reader, packing->raw.source, packing->raw.start + done, &bytes);
        if (!err)
            err = squeeze(bytes, SQUEEZE_THOROUGH, &frame);
        if (err || (done == 0 && frame.size > bytes.size / 10 * 9))
            break;
        err = disk_write(packing->fd, frame.data, frame.size, written);
        disk_start_writeback(packing->fd, written, frame.size);
        packing->extents[packing->count++] = (struct extent){
            bytes.size, true, packing->id, written, frame.size, hash_text(buffer_text(&frame), 0)};
        written += frame.size;
    }
    source_reader_release(&reader);
    buffer_release(&frame);
    return err;
}

static int adopt(void *context)
{
    struct packing *packing = context;
    struct depot *depot = &packing->store->depot;
    struct spool spool;

    /* The source may have been deleted meanwhile. */
    int err = spool_get(depot, packing->raw_id, &spool);
    packing->is_adopted = false;
    if (err || spool.state != SPOOL_RAW)
        return err == ENOENT ? 0 : err;
    spool.state = SPOOL_PACKED;
    if (!packing->count)
        return spool_put(depot, packing->raw_id, &spool);

    uint64_t end = spool.start;
    for (size_t i = 0; i < packing->count && !err; i++) {
        end += packing->extents[i].size;
        err = source_put_extent(depot, spool.source, end, &packing->extents[i], (struct text){0});
    }
    if (!err)
        err = spool_put(depot, packing->id, &spool);
    packing->is_adopted = true;
    return err ? err : spool_mark_dead(depot, packing->raw_id);
}

static int pack_spool(struct packing *packing)
{
    struct depot *depot = &packing->store->depot;

    packing->id = atomic_fetch_add(&depot->next_id, 1);
    packing->extents = memory_zeroed(packing->raw.size / SPOOL_FRAME + 1, sizeof *packing->extents);
    int err = packing->extents
                  ? spool_open(depot, packing->id, O_WRONLY | O_CREAT | O_TRUNC, &packing->fd)
                  : ENOMEM;
    if (!err)
        err = write_frames(packing);
    if (!err)
        err = disk_sync(packing->fd);
    if (!err)
        err = disk_sync(depot->directory);
    if (!err)
        err = db_write(depot->db, adopt, packing);
    if (err || !packing->is_adopted)
        spool_unlink(depot, packing->id);
    disk_close(&packing->fd);
    memory_free(packing->extents);
    return err;
}

static bool is_raw(struct depot *depot, uint64_t id, struct spool *spool)
{
    return spool_get(depot, id, spool) == 0 && spool->state == SPOOL_RAW;
}

int pack_all(struct store *store, bool gives_way)
{
    uint64_t patient_until = gives_way ? clock_steady() + PATIENCE : 0;
    struct number_list raw = {0};

    int err = spool_list(&store->depot, SPOOL_RAW, &raw);
    for (size_t i = 0; i < raw.count && !err; i++) {
        struct packing packing = {store, patient_until, raw.items[i], .fd = -1};

        if (is_raw(&store->depot, packing.raw_id, &packing.raw))
            err = pack_spool(&packing);
        /* It is no fault that a source was deleted while it was being read. */
        if (err == EUCLEAN && !is_raw(&store->depot, packing.raw_id, &packing.raw))
            err = 0;
        chore_wake(&store->reclaimer);
    }
    number_list_release(&raw);
    return err;
}
