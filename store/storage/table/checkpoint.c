#include "storage/table/checkpoint.h"

#include "base/hash.h"

static const struct serial_field checkpoint_record_fields[] = {
    {MEMBER(checkpoint_record, source)},
    {MEMBER(checkpoint_record, position), SERIAL_STRUCT, &read_position_type},
};
const struct serial_type checkpoint_record_type = {
    FIELDS(checkpoint_record, checkpoint_record_fields)};

/* Starts a KV key that lacks only its batch. */
static size_t start_kv_key(struct kv_key *kv_key, uint64_t table, uint64_t first, uint64_t second)
{
    kv_key_add(kv_key_in(kv_key, KEYSPACE_CHECKPOINT, table, first), second);
    return kv_key->size;
}

struct lookup {
    enum serial_encoding encoding;
    struct checkpoint_record *applied;
};

static int take_record(void *context, struct slice rest, struct slice value)
{
    const struct lookup *lookup = context;

    (void)rest;
    return serial_unpack(value, lookup->encoding, &checkpoint_record_type, lookup->applied);
}

static int get_as_of(struct kv *kv, uint64_t table, const uint64_t hashes[static 2], uint64_t batch,
                     struct checkpoint_record *applied)
{
    struct kv_key limit;
    size_t prefix = start_kv_key(&limit, table, hashes[0], hashes[1]);

    *applied = (struct checkpoint_record){0};
    kv_key_add(&limit, batch);
    return kv_visit_last(kv, &limit, prefix, take_record,
                         &(struct lookup){kv_encoding(kv), applied});
}

static int put_as_of(struct kv *kv, uint64_t table, const uint64_t hashes[static 2], uint64_t batch,
                     const struct checkpoint_record *applied)
{
    struct kv_key kv_key;

    start_kv_key(&kv_key, table, hashes[0], hashes[1]);
    kv_key_add(&kv_key, batch);
    return kv_put_struct(kv, &kv_key, &checkpoint_record_type, applied);
}

int checkpoint_get_as_of(struct kv *kv, uint64_t table, struct slice path, uint64_t batch,
                         struct checkpoint_record *applied)
{
    uint64_t hashes[] = {hash_slice(path, 0), hash_slice(path, 1)};

    return get_as_of(kv, table, hashes, batch, applied);
}

int checkpoint_get(struct kv *kv, uint64_t table, struct slice path,
                   struct checkpoint_record *applied)
{
    return checkpoint_get_as_of(kv, table, path, UINT64_MAX, applied);
}

int checkpoint_put(struct kv *kv, uint64_t table, struct slice path, uint64_t batch,
                   const struct checkpoint_record *applied)
{
    uint64_t hashes[] = {hash_slice(path, 0), hash_slice(path, 1)};

    return put_as_of(kv, table, hashes, batch, applied);
}

struct changed_paths {
    uint64_t changed_in;
    struct number_list hashes; /* two for each path */
};

static int note_if_changed(void *context, struct slice rest, struct slice value)
{
    struct changed_paths *changed = context;
    struct number_list *list = &changed->hashes;
    uint64_t first = kv_key_take(&rest);
    uint64_t second = kv_key_take(&rest);

    (void)value;
    if (kv_key_take(&rest) <= changed->changed_in)
        return 0;
    if (list->count && list->items[list->count - 2] == first &&
        list->items[list->count - 1] == second)
        return 0;
    int err = number_list_add(list, first);
    return err ? err : number_list_add(list, second);
}

int checkpoint_restore_all(struct kv *kv, uint64_t table, uint64_t target, uint64_t batch)
{
    struct changed_paths changed = {.changed_in = target};
    struct kv_key prefix;

    int err =
        kv_scan_all(kv, kv_key_of(&prefix, KEYSPACE_CHECKPOINT, table), note_if_changed, &changed);
    for (size_t i = 0; i < changed.hashes.count && !err; i += 2) {
        struct checkpoint_record applied;

        err = get_as_of(kv, table, &changed.hashes.items[i], target, &applied);
        if (!err)
            err = put_as_of(kv, table, &changed.hashes.items[i], batch, &applied);
    }
    number_list_release(&changed.hashes);
    return err;
}
