#include "storage/table/meta_blob.h"

#include <errno.h>

#include "base/hash.h"

int document_put(struct db *db, uint64_t table, struct text bytes, uint64_t *id)
{
    struct buffer stored = {0};
    struct address address;
    int err;

    for (*id = hash_text(bytes, 0) / 2 + 1;; ++*id) {
        err = db_get(db, address_in(&address, SPACE_DOCUMENT, table, *id), &stored);
        if (err || text_equal(buffer_text(&stored), bytes))
            break;
    }
    buffer_release(&stored);
    return err == ENOENT ? db_put(db, &address, bytes) : err;
}

int document_get(struct db *db, uint64_t table, uint64_t id, struct buffer *bytes)
{
    struct address address;

    bytes->size = 0;
    return id ? db_need(db, address_in(&address, SPACE_DOCUMENT, table, id), bytes) : 0;
}

struct copying {
    struct db *db;
    uint64_t table;
    struct buffer bytes;
    uint64_t *id;
};

static int put_copy(void *context)
{
    struct copying *copying = context;

    return document_put(copying->db, copying->table, buffer_text(&copying->bytes), copying->id);
}

int document_copy(struct db *db, uint64_t from, uint64_t to, uint64_t *id)
{
    struct copying copying = {.db = db, .table = to, .id = id};
    int err = document_get(db, from, *id, &copying.bytes);

    if (!err && *id)
        err = db_write(db, put_copy, &copying);
    buffer_release(&copying.bytes);
    return err;
}

int document_put_dialect(struct db *db, uint64_t table, const struct csv_dialect *dialect,
                         uint64_t *id)
{
    struct buffer bytes = {0};

    csv_dialect_pack(dialect, &bytes);
    int err = buffer_status(&bytes);
    if (!err)
        err = document_put(db, table, buffer_text(&bytes), id);
    buffer_release(&bytes);
    return err;
}

int document_get_dialect(struct db *db, uint64_t table, uint64_t id, struct csv_dialect *dialect)
{
    struct buffer bytes = {0};
    int err = document_get(db, table, id, &bytes);

    if (!err && id)
        err = csv_dialect_unpack(dialect, buffer_text(&bytes));
    buffer_release(&bytes);
    return err;
}
