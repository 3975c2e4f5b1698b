#include "storage/blob/write_buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

enum {
    WRITEBACK_STRETCH = 8 << 20,
    FLUSH_STRETCH = 32 << 20,
};

static int draft_make(struct depot *depot, uint64_t id, struct draft **draft)
{
    *draft = memory_new(sizeof **draft);
    if (!*draft)
        return ENOMEM;
    **draft = (struct draft){.depot = depot, .id = id, .fd = -1};
    return 0;
}

int draft_new(struct depot *depot, struct draft **draft)
{
    return draft_make(depot, atomic_fetch_add(&depot->next_id, 1), draft);
}

void draft_hand_over(struct draft *draft)
{
    if (!draft)
        return;
    if (draft->fd >= 0)
        draft->depot->has_raw = true;
    flusher_end(&draft->flusher);
    disk_close(&draft->fd);
    buffer_release(&draft->bytes);
    number_list_release(&draft->checksums);
    memory_free(draft);
}

void draft_destroy(struct draft *draft)
{
    if (draft && draft->fd >= 0 && !(draft->has_record && draft->record_has_spool))
        spool_unlink(draft->depot, draft->id);
    draft_hand_over(draft);
}

static int move_to_spool(struct draft *draft)
{
    int err = spool_open(draft->depot, draft->id, O_RDWR | O_CREAT | O_TRUNC, &draft->fd);

    if (err)
        return err;
    err = disk_write(draft->fd, draft->bytes.data, draft->bytes.size, 0);
    if (err) {
        disk_close(&draft->fd);
        spool_unlink(draft->depot, draft->id);
        return err;
    }
    buffer_release(&draft->bytes);
    return 0;
}

/* Readies the draft for a change of its bytes from `offset` on, which leaves it `size` long. */
static int prepare_change(struct draft *draft, uint64_t offset, uint64_t size)
{
    /* A hole costs nothing to make, but would have to be read. */
    if (size > draft->size + WRITEBACK_STRETCH &&
        size - draft->size > disk_room(draft->depot->directory, UINT64_MAX))
        return error_plain(ENOSPC);

    draft->is_synced = false;
    draft->checksums.count = smaller(draft->checksums.count, offset / SPOOL_FRAME);
    if (draft->fd >= 0)
        return 0;
    if (size > DRAFT_MEMORY_MAX)
        return move_to_spool(draft);
    if (memory_grow(&draft->bytes.data, &draft->bytes.capacity, size + 1, 1))
        return ENOMEM;
    if (size > draft->size)
        memset(draft->bytes.data + draft->size, 0, size - draft->size);
    draft->bytes.size = size;
    return 0;
}

/* Adds the next frame's checksum. `written`, which lies at `offset`, may save reading it back. */
static int add_checksum(struct draft *draft, struct text written, uint64_t offset)
{
    uint64_t start = draft->checksums.count * SPOOL_FRAME;
    struct text frame = {NULL, smaller(SPOOL_FRAME, draft->size - start)};
    char *copy = NULL;
    int err = 0;

    if (start >= offset && start + frame.size <= offset + written.size) {
        frame.data = written.data + (start - offset);
    } else {
        frame.data = copy = memory_new(frame.size);
        err = copy ? disk_read(draft->fd, copy, frame.size, start) : ENOMEM;
    }
    if (!err)
        err = number_list_add(&draft->checksums, hash_text(frame, 0));
    memory_free(copy);
    return err;
}

static int write_to_spool(struct draft *draft, struct text bytes, uint64_t offset)
{
    uint64_t end = offset + bytes.size;
    int err = disk_write(draft->fd, bytes.data, bytes.size, offset);

    if (err)
        return err;
    draft->size = larger(draft->size, end);
    if (end / WRITEBACK_STRETCH > offset / WRITEBACK_STRETCH)
        disk_start_writeback(draft->fd, offset / WRITEBACK_STRETCH * WRITEBACK_STRETCH,
                             WRITEBACK_STRETCH);
    if (end / FLUSH_STRETCH > offset / FLUSH_STRETCH)
        flusher_wake(&draft->flusher, draft->fd);
    if (draft->checksums.count == offset / SPOOL_FRAME)
        while (!err && draft->checksums.count < end / SPOOL_FRAME)
            err = add_checksum(draft, bytes, offset);
    return err;
}

int draft_write(struct draft *draft, struct text bytes, uint64_t offset)
{
    if (bytes.size == 0)
        return 0;

    int err = prepare_change(draft, smaller(offset, draft->size),
                             larger(draft->size, offset + bytes.size));
    if (err)
        return err;
    if (draft->fd >= 0)
        return write_to_spool(draft, bytes, offset);
    assert(draft->bytes.data);
    memcpy(draft->bytes.data + offset, bytes.data, bytes.size);
    draft->size = draft->bytes.size;
    return 0;
}

int draft_add(struct draft *draft, struct text bytes)
{
    return draft_write(draft, bytes, draft->size);
}

int draft_resize(struct draft *draft, uint64_t size)
{
    int err = prepare_change(draft, smaller(size, draft->size), size);

    if (!err && draft->fd >= 0)
        err = disk_resize(draft->fd, size);
    if (!err)
        draft->size = size;
    return err;
}

int draft_read(const struct draft *draft, void *into, size_t size, uint64_t offset)
{
    if (draft->fd >= 0)
        return disk_read(draft->fd, into, size, offset);
    if (size)
        memcpy(into, draft->bytes.data + offset, size);
    return 0;
}

static int sync_spool(struct draft *draft)
{
    if (draft->fd < 0 || draft->is_synced)
        return 0;
    if (draft->sync_error)
        return error_prefix(error_plain(draft->sync_error), "cannot sync the store: ");

    int err = flusher_end(&draft->flusher);
    if (!err)
        err = disk_sync(draft->fd);
    draft->sync_error = err;
    if (!err && !draft->is_name_synced)
        err = disk_sync(draft->depot->directory);
    draft->is_synced = draft->is_name_synced = !err;
    return err;
}

struct keeping {
    const struct draft *draft;
    const struct draft_label *label;
    const char *path;
};

static int put_record(void *context)
{
    const struct keeping *keeping = context;
    const struct draft *draft = keeping->draft;
    struct buffer value = {0};
    struct address address;

    pack_numbers(&value, keeping->label, sizeof *keeping->label);
    pack_text(&value, text_of(keeping->path));
    pack_number(&value, draft->fd >= 0);
    pack_text(&value, buffer_text(&draft->bytes));
    return db_put_packed(draft->depot->db, address_of(&address, SPACE_DRAFT, draft->id), &value);
}

int draft_keep(struct draft *draft, const struct draft_label *label, const char *path)
{
    struct keeping keeping = {draft, label, path};
    bool is_kept =
        draft->has_record && (draft->fd >= 0 ? draft->record_has_spool : draft->is_synced);
    int err = sync_spool(draft);

    if (err || is_kept)
        return err;
    err = db_write(draft->depot->db, put_record, &keeping);
    if (err)
        return err;
    draft->has_record = draft->is_synced = true;
    draft->record_has_spool = draft->fd >= 0;
    return 0;
}

int draft_seal(struct draft *draft)
{
    int err = 0;

    while (!err && draft->fd >= 0 && draft->checksums.count * SPOOL_FRAME < draft->size)
        err = add_checksum(draft, (struct text){0}, 0);
    return err ? err : sync_spool(draft);
}

int draft_start_sealing(struct draft *draft)
{
    if (!draft->flusher)
        return draft_seal(draft);
    flusher_wake(&draft->flusher, draft->fd);
    return 0;
}

int draft_forget(struct draft *draft)
{
    struct address address;

    return draft && draft->has_record
               ? db_delete(draft->depot->db, address_of(&address, SPACE_DRAFT, draft->id))
               : 0;
}

static int forget(void *draft)
{
    return draft_forget(draft);
}

void draft_discard(struct draft *draft)
{
    if (draft && draft->has_record && db_write_urgently(draft->depot->db, forget, draft) == 0)
        draft->has_record = false;
    draft_destroy(draft);
}

static int recover_bytes(struct draft *draft, struct text bytes)
{
    struct stat status;

    if (!draft->record_has_spool) {
        /* It may have outgrown memory after it was last kept. */
        spool_unlink(draft->depot, draft->id);
        return draft_add(draft, bytes);
    }

    /* A backup lacks the spool of a draft that was thrown away meanwhile: that is an empty file. */
    int err = spool_open(draft->depot, draft->id, O_RDWR | O_CREAT, &draft->fd);
    if (err)
        return err;
    if (fstat(draft->fd, &status))
        return error_system("cannot read an unfinished file");
    draft->size = (uint64_t)status.st_size;
    return 0;
}

int draft_recover(struct depot *depot, uint64_t id, struct draft **draft, struct draft_label *label,
                  struct buffer *path)
{
    struct buffer value = {0};
    struct address address;

    *draft = NULL;
    int err = db_need(depot->db, address_of(&address, SPACE_DRAFT, id), &value);
    if (!err)
        err = draft_make(depot, id, draft);
    if (!err) {
        struct unpack in = unpack_of(buffer_text(&value));

        unpack_numbers(&in, label, sizeof *label);
        buffer_set(path, unpack_text(&in));
        (*draft)->has_record = true;
        (*draft)->record_has_spool = unpack_number(&in);
        err = recover_bytes(*draft, unpack_text(&in));
    }
    buffer_release(&value);
    return err ? err : buffer_status(path);
}
