#include "storage/table/meta_blob.h"

#include <errno.h>

#include "base/compress.h"
#include "base/hash.h"

int meta_blob_put(struct kv *kv, uint64_t table, struct slice bytes, uint64_t *id)
{
    struct buffer stored = {0};
    struct kv_key kv_key;
    int err;

    for (*id = hash_slice(bytes, 0) / 2 + 1;; ++*id) {
        err = kv_get(kv, kv_key_in(&kv_key, KEYSPACE_META_BLOB, table, *id), &stored);
        if (err || slice_equal(buffer_slice(&stored), bytes))
            break;
    }
    buffer_release(&stored);
    return err == ENOENT ? kv_put(kv, &kv_key, bytes) : err;
}

int meta_blob_get(struct kv *kv, uint64_t table, uint64_t id, struct buffer *bytes)
{
    struct kv_key kv_key;

    bytes->size = 0;
    return id ? kv_need(kv, kv_key_in(&kv_key, KEYSPACE_META_BLOB, table, id), bytes) : 0;
}

struct copy_args {
    uint64_t table;
    struct buffer bytes;
    uint64_t *id;
};

static int put_copy(struct kv *kv, void *context)
{
    struct copy_args *copy_args = context;

    return meta_blob_put(kv, copy_args->table, buffer_slice(&copy_args->bytes), copy_args->id);
}

int meta_blob_copy(struct kv *kv, uint64_t from, uint64_t to, uint64_t *id)
{
    struct copy_args copy_args = {.table = to, .id = id};
    int err = meta_blob_get(kv, from, *id, &copy_args.bytes);

    if (!err && *id)
        err = kv_update(kv, put_copy, &copy_args);
    buffer_release(&copy_args.bytes);
    return err;
}

int meta_blob_put_struct(struct kv *kv, uint64_t table, const struct serial_type *type,
                         const void *object, uint64_t *id)
{
    struct buffer bytes = {0};

    serial_pack(&bytes, kv_encoding(kv), type, object);
    int err = buffer_status(&bytes);
    if (!err)
        err = meta_blob_put(kv, table, buffer_slice(&bytes), id);
    buffer_release(&bytes);
    return err;
}

int meta_blob_put_compressed(struct kv *kv, uint64_t table, struct slice bytes, uint64_t *id)
{
    struct buffer frame = {0};
    int err = bytes.size ? compress_zstd(bytes, COMPRESS_QUICK, &frame) : 0;

    *id = 0;
    if (!err && bytes.size)
        err = meta_blob_put(kv, table, buffer_slice(&frame), id);
    buffer_release(&frame);
    return err;
}

int meta_blob_get_compressed(struct kv *kv, uint64_t table, uint64_t id, struct buffer *bytes)
{
    struct buffer frame = {0};
    int err = meta_blob_get(kv, table, id, &frame);

    bytes->size = 0;
    if (!err && id)
        err = decompress_zstd(buffer_slice(&frame), bytes);
    buffer_release(&frame);
    return err;
}

int meta_blob_get_dialect(struct kv *kv, uint64_t table, uint64_t id, struct dialect *dialect)
{
    struct buffer bytes = {0};
    int err = meta_blob_get(kv, table, id, &bytes);

    if (!err && id)
        err = dialect_unpack(dialect, kv_encoding(kv), buffer_slice(&bytes));
    buffer_release(&bytes);
    return err;
}
