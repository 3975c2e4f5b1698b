/* What a job can do to records. */
#include <errno.h>

#include "base/error.h"
#include "storage/kv/env.h"

enum {
    DELETES_IN_A_JOB = 4096
};

int db_put(struct db *db, const struct address *address, struct text value)
{
    MDB_val key = env_value(address_text(address));
    MDB_val room = {value.size + CHECKSUM_SIZE, NULL};
    uint64_t checksum = env_checksum(address_text(address), value);

    assert(db_is_in_job());
    int result = mdb_put(env_job_transaction(), db->dbi, &key, &room, MDB_RESERVE);
    if (result)
        return env_error(db, result);
    if (value.size)
        memcpy(room.mv_data, value.data, value.size);
    memcpy((char *)room.mv_data + value.size, &checksum, sizeof checksum);
    return 0;
}

int db_put_packed(struct db *db, const struct address *address, struct buffer *value)
{
    int err = buffer_status(value);

    if (!err)
        err = db_put(db, address, buffer_text(value));
    buffer_release(value);
    return err;
}

int db_put_numbers(struct db *db, const struct address *address, const void *numbers, size_t size)
{
    struct buffer value = {0};

    pack_numbers(&value, numbers, size);
    return db_put_packed(db, address, &value);
}

int db_delete(struct db *db, const struct address *address)
{
    MDB_val key = env_value(address_text(address));

    assert(db_is_in_job());
    int result = mdb_del(env_job_transaction(), db->dbi, &key, NULL);
    return result == MDB_NOTFOUND ? 0 : env_error(db, result);
}

struct deletion {
    struct db *db;
    const struct address *start;
    size_t prefix;
    bool has_more;
};

/* Whether a record is left to delete. Checksums do not matter here. */
static int find_doomed(struct deletion *deletion, MDB_cursor *cursor)
{
    MDB_val key = env_value(address_text(deletion->start));
    MDB_val value;
    int result = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);

    deletion->has_more = !result && env_has_prefix(key, deletion->start, deletion->prefix);
    /* Deleting a large value reads its first page. */
    if (deletion->has_more)
        env_note_read(deletion->db, value);
    return result == MDB_NOTFOUND ? 0 : result;
}

static int delete_some(void *context)
{
    struct deletion *deletion = context;
    MDB_cursor *cursor;
    int result = mdb_cursor_open(env_job_transaction(), deletion->db->dbi, &cursor);

    if (result)
        return env_error(deletion->db, result);
    result = find_doomed(deletion, cursor);
    for (size_t i = 0; !result && deletion->has_more && i < DELETES_IN_A_JOB; i++) {
        result = mdb_cursor_del(cursor, 0);
        if (!result)
            result = find_doomed(deletion, cursor);
    }
    mdb_cursor_close(cursor);
    return env_error(deletion->db, result);
}

int db_delete_from(struct db *db, const struct address *start, size_t prefix)
{
    struct deletion deletion = {db, start, prefix, true};
    int err = 0;

    while (!err && deletion.has_more)
        err = db_write_urgently(db, delete_some, &deletion);
    return err;
}

int db_delete_all(struct db *db, const struct address *prefix)
{
    return db_delete_from(db, prefix, prefix->size);
}

void db_parcel_add(struct buffer *parcel, const struct address *address, const struct text *parts,
                   size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    pack_text(parcel, address_text(address));
    pack_number(parcel, size + CHECKSUM_SIZE);
    for (size_t i = 0; i < count; i++)
        buffer_add_text(parcel, parts[i]);
    if (parcel->failed)
        return;

    struct text record = {parcel->data + parcel->size - size, size};
    uint64_t checksum = env_checksum(address_text(address), record);
    buffer_add(parcel, &checksum, sizeof checksum);
}

struct sending {
    struct db *db;
    struct text parcel;
};

static int put_parcel(void *context)
{
    const struct sending *sending = context;
    struct unpack in = unpack_of(sending->parcel);
    int result = 0;

    while (!result && unpack_has_more(&in)) {
        MDB_val key = env_value(unpack_text(&in));
        MDB_val value = env_value(unpack_text(&in));

        result = mdb_put(env_job_transaction(), sending->db->dbi, &key, &value, 0);
    }
    return env_error(sending->db, result);
}

int db_parcel_send(struct db *db, struct buffer *parcel)
{
    struct sending sending = {db, buffer_text(parcel)};
    int err = buffer_status(parcel);

    if (!err && parcel->size)
        err = db_write(db, put_parcel, &sending);
    parcel->size = 0;
    return err;
}
