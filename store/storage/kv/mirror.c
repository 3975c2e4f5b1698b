#include "storage/kv/mirror.h"

#include "base/varint.h"
#include "storage/kv/env.h"
#include "storage/kv/pointer.h"

enum {
    MIRROR_WHOLE,
    MIRROR_OF_LARGE
};

/* Rows and files are too much to store twice. A table cannot do without any of the rest. */
static bool is_bulk(struct slice kv_key)
{
    return pointer_is_allowed(kv_key) || kv_key.data[0] == KEYSPACE_REJECTS ||
           kv_key.data[0] == KEYSPACE_EXTENT || kv_key.data[0] == KEYSPACE_WRITE_BUFFER;
}

int mirror_put(struct kv *kv, struct slice kv_key, struct slice record, struct slice checksum)
{
    /* LMDB keeps at least two records in a page. */
    const bool is_large = record.size + checksum.size > kv->env->page_size / 2 && is_bulk(kv_key);
    char size[PACK_NUMBER_MAX];
    struct kv_key room;

    if (kv_encoding(kv) != SERIAL_TAGGED)
        return 0;
    if (is_large)
        record = (struct slice){size,
                                (size_t)(pack_number_at(size, record.size + checksum.size) - size)};

    MDB_val key = env_value(kv_key_flip_mirror(kv_key, &room));
    MDB_val value = {1 + record.size + checksum.size, NULL};
    const int result = mdb_put(kv->txn, kv->env->dbi, &key, &value, MDB_RESERVE);
    if (result)
        return env_error(kv->env, result);

    char *at = value.mv_data;
    *at = is_large ? MIRROR_OF_LARGE : MIRROR_WHOLE;
    slice_put(slice_put(at + 1, record), checksum);
    return 0;
}

int mirror_delete(struct kv *kv, struct slice kv_key)
{
    struct kv_key room;
    MDB_val key = env_value(kv_key_flip_mirror(kv_key, &room));
    const int result = mdb_del(kv->txn, kv->env->dbi, &key, NULL);

    return result == MDB_NOTFOUND ? 0 : env_error(kv->env, result);
}

bool mirror_unpack(struct slice mirror, struct slice *bytes, uint64_t *size)
{
    struct unpack in = unpack_of(mirror);
    const uint64_t kind = unpack_number(&in);

    *size = kind == MIRROR_OF_LARGE ? unpack_number(&in) : (uint64_t)(in.end - in.at);
    *bytes = unpack_rest(&in);
    return !in.failed && kind <= MIRROR_OF_LARGE;
}
