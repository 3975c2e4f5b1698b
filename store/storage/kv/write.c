/* Putting and deleting records, and write batches. */
#include <errno.h>

#include "base/error.h"
#include "storage/kv/env.h"
#include "storage/kv/mirror.h"

enum {
    DELETES_IN_AN_UPDATE = 4096
};

int env_put_segment(struct kv *kv, uint64_t id, const struct segment_record *record)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_SEGMENT, id), &segment_record_type,
                         record);
}

static int drop_pointer(struct kv *kv, struct pointer pointer)
{
    struct segment_record record;
    struct kv_key kv_key;
    const int err = kv_get_struct(kv, kv_key_of(&kv_key, KEYSPACE_SEGMENT, pointer.segment),
                                  &segment_record_type, &record);

    if (err == ENOENT || (!err && record.live < pointer.size))
        return kv_damaged(kv_key_slice(&kv_key), "has fewer bytes than are in use");
    if (err)
        return err;
    record.live -= pointer.size;
    return env_put_segment(kv, pointer.segment, &record);
}

/* Call it before a key's value is deleted or replaced. */
static int drop_any_pointer(struct kv *kv, struct slice kv_key)
{
    struct pointer pointer = {0};

    assert(kv_is_update(kv));
    const int err = pointer_is_allowed(kv_key) ? env_find_pointer(kv, kv_key, &pointer) : 0;
    return err || !pointer.segment ? err : drop_pointer(kv, pointer);
}

int env_put(struct kv *kv, struct slice kv_key, struct slice value)
{
    MDB_val key = env_value(kv_key);
    MDB_val bytes = env_value(value);
    const size_t record_size = value.size - CHECKSUM_SIZE;

    int err = drop_any_pointer(kv, kv_key);
    if (!err)
        err = mirror_put(kv, kv_key, (struct slice){value.data, record_size},
                         slice_after(value, record_size));
    return err ? err : env_error(kv->env, mdb_put(kv->txn, kv->env->dbi, &key, &bytes, 0));
}

int kv_put(struct kv *kv, const struct kv_key *kv_key, struct slice value)
{
    MDB_val key = env_value(kv_key_slice(kv_key));
    MDB_val room = {value.size + CHECKSUM_SIZE, NULL};
    uint64_t checksum = checksum_of(kv_key_slice(kv_key), value);

    int err = drop_any_pointer(kv, kv_key_slice(kv_key));
    if (!err)
        err = mirror_put(kv, kv_key_slice(kv_key), value,
                         (struct slice){(const char *)&checksum, sizeof checksum});
    if (err)
        return err;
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

    int err = drop_any_pointer(kv, kv_key_slice(kv_key));
    if (!err)
        err = mirror_delete(kv, kv_key_slice(kv_key));
    if (err)
        return err;
    int result = mdb_del(kv->txn, kv->env->dbi, &key, NULL);
    return result == MDB_NOTFOUND ? 0 : env_error(kv->env, result);
}

struct deletion {
    const struct kv_key *start;
    size_t prefix;
    bool has_more;
    struct kv_key next_key;
    struct pointer next; /* what the next record to delete is; segment 0 if it is no pointer */
};

/* Moves to the next record to delete, and sets `has_more`. Checksums are not verified. */
static int seek_next_to_delete(struct kv *kv, struct deletion *deletion, MDB_cursor *cursor)
{
    MDB_val key = env_value(kv_key_slice(deletion->start));
    MDB_val value;
    int result = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);

    deletion->has_more = !result && env_has_prefix(key, deletion->start, deletion->prefix);
    /* Deleting a large value reads its first page. */
    if (deletion->has_more) {
        env_note_read(kv->env, value);
        deletion->next_key.size = 0;
        kv_key_add_bytes(&deletion->next_key, env_slice(key));
    }
    if (!deletion->has_more || !pointer_unpack(env_slice(key), env_slice(value), &deletion->next))
        deletion->next.segment = 0;
    return result == MDB_NOTFOUND ? 0 : result;
}

static int delete_some(struct kv *kv, void *context)
{
    struct deletion *deletion = context;
    MDB_cursor *cursor;

    int err = env_error(kv->env, mdb_cursor_open(kv->txn, kv->env->dbi, &cursor));
    if (err)
        return err;
    err = env_error(kv->env, seek_next_to_delete(kv, deletion, cursor));
    for (size_t i = 0; !err && deletion->has_more && i < DELETES_IN_AN_UPDATE; i++) {
        err = env_error(kv->env, mdb_cursor_del(cursor, 0));
        if (!err)
            err = mirror_delete(kv, kv_key_slice(&deletion->next_key));
        if (!err && deletion->next.segment)
            err = drop_pointer(kv, deletion->next);
        if (!err)
            err = env_error(kv->env, seek_next_to_delete(kv, deletion, cursor));
    }
    mdb_cursor_close(cursor);
    return err;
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
    int err = 0;

    while (!err && unpack_has_more(&in)) {
        const struct slice key = unpack_slice(&in);

        err = env_put(kv, key, unpack_slice(&in));
    }
    return err;
}

int write_batch_commit(struct kv *kv, struct buffer *write_batch)
{
    int err = buffer_status(write_batch);

    if (!err && write_batch->size)
        err = kv_update(kv, put_write_batch, write_batch);
    write_batch->size = 0;
    return err;
}
