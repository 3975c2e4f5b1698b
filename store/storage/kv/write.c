/* Putting and deleting records, and write batches. */
#include <errno.h>

#include "base/error.h"
#include "storage/kv/env.h"

enum {
    DELETES_IN_AN_UPDATE = 4096
};

int kv_put(struct kv *kv, const struct kv_key *kv_key, struct slice value)
{
    MDB_val key = env_value(kv_key_slice(kv_key));
    MDB_val room = {value.size + CHECKSUM_SIZE, NULL};
    uint64_t checksum = checksum_of(kv_key_slice(kv_key), value);

    assert(kv_is_update(kv));
    int result = mdb_put(kv->txn, kv->env->dbi, &key, &room, MDB_RESERVE);
    if (result)
        return env_error(kv->env, result);
    if (value.size)
        memcpy(room.mv_data, value.data, value.size);
    memcpy((char *)room.mv_data + value.size, &checksum, sizeof checksum);
    return 0;
}

int kv_put_packed(struct kv *kv, const struct kv_key *kv_key, struct buffer *value)
{
    int err = buffer_status(value);

    if (!err)
        err = kv_put(kv, kv_key, buffer_slice(value));
    buffer_release(value);
    return err;
}

int kv_put_struct(struct kv *kv, const struct kv_key *kv_key, const struct serial_type *type,
                  const void *object)
{
    struct buffer value = {0};

    serial_pack(&value, kv_encoding(kv), type, object);
    return kv_put_packed(kv, kv_key, &value);
}

int kv_delete(struct kv *kv, const struct kv_key *kv_key)
{
    MDB_val key = env_value(kv_key_slice(kv_key));

    assert(kv_is_update(kv));
    int result = mdb_del(kv->txn, kv->env->dbi, &key, NULL);
    return result == MDB_NOTFOUND ? 0 : env_error(kv->env, result);
}

struct deletion {
    const struct kv_key *start;
    size_t prefix;
    bool has_more;
};

/* Moves to the next record to delete, and sets `has_more`. Checksums are not verified. */
static int seek_next_to_delete(struct kv *kv, struct deletion *deletion, MDB_cursor *cursor)
{
    MDB_val key = env_value(kv_key_slice(deletion->start));
    MDB_val value;
    int result = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);

    deletion->has_more = !result && env_has_prefix(key, deletion->start, deletion->prefix);
    /* Deleting a large value reads its first page. */
    if (deletion->has_more)
        env_note_read(kv->env, value);
    return result == MDB_NOTFOUND ? 0 : result;
}

static int delete_some(struct kv *kv, void *context)
{
    struct deletion *deletion = context;
    MDB_cursor *cursor;
    int result = mdb_cursor_open(kv->txn, kv->env->dbi, &cursor);

    if (result)
        return env_error(kv->env, result);
    result = seek_next_to_delete(kv, deletion, cursor);
    for (size_t i = 0; !result && deletion->has_more && i < DELETES_IN_AN_UPDATE; i++) {
        result = mdb_cursor_del(cursor, 0);
        if (!result)
            result = seek_next_to_delete(kv, deletion, cursor);
    }
    mdb_cursor_close(cursor);
    return env_error(kv->env, result);
}

int kv_delete_from(struct kv *kv, const struct kv_key *start, size_t prefix)
{
    struct deletion deletion = {start, prefix, true};
    int err = 0;

    while (!err && deletion.has_more)
        err = kv_update_with_reserve(kv, delete_some, &deletion);
    return err;
}

int kv_delete_all(struct kv *kv, const struct kv_key *prefix)
{
    return kv_delete_from(kv, prefix, prefix->size);
}

void write_batch_add(struct buffer *write_batch, const struct kv_key *kv_key,
                     const struct slice *parts, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    pack_slice(write_batch, kv_key_slice(kv_key));
    pack_number(write_batch, size + CHECKSUM_SIZE);
    for (size_t i = 0; i < count; i++)
        buffer_add_slice(write_batch, parts[i]);
    if (write_batch->failed)
        return;

    struct slice record = {write_batch->data + write_batch->size - size, size};
    uint64_t checksum = checksum_of(kv_key_slice(kv_key), record);
    buffer_add(write_batch, &checksum, sizeof checksum);
}

static int put_write_batch(struct kv *kv, void *write_batch)
{
    struct unpack in = unpack_of(buffer_slice(write_batch));
    int result = 0;

    while (!result && unpack_has_more(&in)) {
        MDB_val key = env_value(unpack_slice(&in));
        MDB_val value = env_value(unpack_slice(&in));

        result = mdb_put(kv->txn, kv->env->dbi, &key, &value, 0);
    }
    return env_error(kv->env, result);
}

int write_batch_commit(struct kv *kv, struct buffer *write_batch)
{
    int err = buffer_status(write_batch);

    if (!err && write_batch->size)
        err = kv_update(kv, put_write_batch, write_batch);
    write_batch->size = 0;
    return err;
}
