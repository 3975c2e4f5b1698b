#include "storage/table/erased_keys.h"

#include <nettle/sha2.h>
#include <sys/random.h>

#include "base/error.h"

static uint64_t hash_key(const unsigned char salt[static ERASED_SALT_SIZE], struct slice key)
{
    struct sha256_ctx context;
    uint8_t digest[SHA256_DIGEST_SIZE];

    sha256_init(&context);
    sha256_update(&context, ERASED_SALT_SIZE, salt);
    sha256_update(&context, key.size, (const uint8_t *)key.data);
    sha256_digest(&context, sizeof digest, digest);
    return slice_word((const char *)digest) / 2 + 1;
}

static int take_record(void *context, struct slice rest, struct slice value)
{
    struct erased_keys *keys = context;
    const uint64_t hash = kv_key_take(&rest);

    if (!hash && value.size == sizeof keys->salt)
        memcpy(keys->salt, value.data, value.size);
    return hash ? number_list_add(&keys->hashes, hash) : 0;
}

int erased_keys_load(struct erased_keys *keys, struct kv *kv, uint64_t table)
{
    struct kv_key prefix;

    return kv_scan_all(kv, kv_key_of(&prefix, KEYSPACE_ERASED, table), take_record, keys);
}

void erased_keys_release(struct erased_keys *keys)
{
    number_list_release(&keys->hashes);
}

int erased_keys_find(const struct erased_keys *keys, struct kv *kv, uint64_t table,
                     struct slice key, struct buffer *sequence)
{
    const uint64_t hash = hash_key(keys->salt, key);
    struct kv_key kv_key;

    if (!number_list_has(&keys->hashes, hash))
        return ENOENT;
    return kv_need(kv, kv_key_in(&kv_key, KEYSPACE_ERASED, table, hash), sequence);
}

static int find_or_make_salt(struct kv *kv, uint64_t table,
                             unsigned char salt[static ERASED_SALT_SIZE])
{
    struct buffer stored = {0};
    struct kv_key kv_key;

    int err = kv_get(kv, kv_key_in(&kv_key, KEYSPACE_ERASED, table, 0), &stored);
    if (!err && stored.size == ERASED_SALT_SIZE)
        memcpy(salt, stored.data, stored.size);
    else if (!err)
        err = kv_damaged(kv_key_slice(&kv_key), "is malformed");
    buffer_release(&stored);
    if (err != ENOENT)
        return err;
    if (getentropy(salt, ERASED_SALT_SIZE))
        return error_system("cannot get random bytes");
    return kv_put(kv, &kv_key, (struct slice){(const char *)salt, ERASED_SALT_SIZE});
}

int erased_keys_put(struct kv *kv, uint64_t table, struct slice key, struct slice sequence)
{
    unsigned char salt[ERASED_SALT_SIZE] = {0};
    struct buffer before = {0};
    struct kv_key kv_key;

    int err = find_or_make_salt(kv, table, salt);
    if (!err)
        err = kv_get(kv, kv_key_in(&kv_key, KEYSPACE_ERASED, table, hash_key(salt, key)), &before);
    if (err == ENOENT || (!err && slice_compare(sequence, buffer_slice(&before)) > 0))
        err = kv_put(kv, &kv_key, sequence);
    buffer_release(&before);
    return err;
}
