#include "storage/kv/segment.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/kv/env.h"

enum {
    RECORD_HEAD_MAX = 2 * PACK_NUMBER_MAX + KV_KEY_MAX /* a key, and the size of its value */
};

int segment_get(struct kv *kv, uint64_t id, struct segment_record *record)
{
    struct kv_key kv_key;

    return kv_get_struct(kv, kv_key_of(&kv_key, KEYSPACE_SEGMENT, id), &segment_record_type,
                         record);
}

static int refuse_count(uint64_t id)
{
    struct kv_key kv_key;

    return kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SEGMENT, id)),
                      "miscounts the bytes that are in use");
}

struct listing {
    bool are_live;
    struct number_list *ids;
};

static int list_segment(void *context, struct slice rest, struct slice value)
{
    const struct listing *listing = context;
    struct segment_record record;
    int err = serial_unpack(value, SERIAL_TAGGED, &segment_record_type, &record);

    return err || (record.live != 0) != listing->are_live
               ? err
               : number_list_add(listing->ids, kv_key_take(&rest));
}

int segment_list(struct kv *kv, bool are_live, struct number_list *ids)
{
    struct kv_key prefix;

    return kv_scan_all(kv, kv_key_of_keyspace(&prefix, KEYSPACE_SEGMENT), list_segment,
                       &(struct listing){are_live, ids});
}

/* Reads the key of the record at `*offset`, and moves on to the next record. */
static int take_key(struct kv *db, uint64_t id, uint64_t size, uint64_t *offset,
                    struct kv_key *kv_key, uint64_t *value_offset)
{
    struct buffer head = {0};
    int err = segment_files_read(
        &db->env->segments, (struct pointer){id, *offset, min(RECORD_HEAD_MAX, size - *offset)},
        &head);
    struct unpack in = unpack_of(buffer_slice(&head));
    const struct slice key = unpack_slice(&in);
    const uint64_t value_size = unpack_number(&in);

    *value_offset = *offset + (uint64_t)(in.at - head.data);
    if (!err && (in.failed || !key.size || key.size > KV_KEY_MAX || value_size > size))
        err = error_set(EUCLEAN, "the store is damaged: %s is malformed at byte %" PRIu64,
                        segment_name(id).string, *offset);
    kv_key->size = 0;
    if (!err)
        kv_key_add_bytes(kv_key, key);
    *offset = *value_offset + value_size;
    buffer_release(&head);
    return err;
}

/* The segment may die meanwhile, so each step counts as a read and looks at the record again. */
static int next_live(struct kv *db, uint64_t id, uint64_t *offset, struct kv_key *kv_key,
                     struct buffer *record)
{
    const unsigned epoch = env_start_reading(db->env);
    struct segment_record segment;
    struct pointer pointer = {0};
    uint64_t value_offset = 0;

    int err = segment_get(db, id, &segment);
    if (err == ENOENT || (!err && (!segment.live || *offset >= segment.size)))
        err = KV_STOP;
    if (!err)
        err = take_key(db, id, segment.size, offset, kv_key, &value_offset);
    if (!err)
        err = env_find_pointer(db, kv_key_slice(kv_key), &pointer);
    if (!err)
        err = pointer.segment == id && pointer.offset == value_offset ? kv_get(db, kv_key, record)
                                                                      : ENOENT;
    env_stop_reading(db->env, epoch);
    return err;
}

int segment_visit_live(struct kv *db, uint64_t id, kv_visit_fn *visit, void *context)
{
    struct buffer record = {0};
    struct kv_key kv_key;
    uint64_t offset = 0;
    int err = 0;

    while (!err) {
        err = next_live(db, id, &offset, &kv_key, &record);
        if (!err)
            err = visit(context, kv_key_slice(&kv_key), buffer_slice(&record));
        else if (err == ENOENT)
            err = 0;
    }
    buffer_release(&record);
    return err == KV_STOP ? 0 : err;
}

static int delete_records(struct kv *kv, void *context)
{
    const struct number_list *ids = context;
    struct kv_key kv_key;
    int err = 0;

    for (size_t i = 0; i < ids->count && !err; i++)
        err = kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_SEGMENT, ids->items[i]));
    return err;
}

int segment_remove(struct kv *db, const struct number_list *ids)
{
    struct kv_env *env = db->env;

    if (!ids->count)
        return 0;
    env_wait_for_readers(env);
    for (size_t i = 0; i < ids->count; i++)
        segment_files_unlink(&env->segments, ids->items[i]);

    const int err = disk_sync(env->directory);
    return err ? err : kv_update_with_reserve(db, delete_records, (void *)ids);
}

static int sweep_file(struct kv *db, const char *name)
{
    struct segment_record record;
    uint64_t id;

    if (!slice_starts_with(slice_of(name), SEGMENT_NAME_PREFIX) ||
        !slice_to_number(slice_of(name + strlen(SEGMENT_NAME_PREFIX)), &id))
        return 0;

    const int err = segment_get(db, id, &record);
    if (err == ENOENT)
        unlinkat(db->env->directory, name, 0);
    return err == ENOENT || err == EUCLEAN ? 0 : err;
}

int segment_recover(struct kv *db)
{
    struct dirent **entries;
    struct kv_key prefix;
    uint64_t last;

    int err = kv_last_number(db, kv_key_of_keyspace(&prefix, KEYSPACE_SEGMENT), &last);
    if (err)
        return err;
    db->env->next_segment = last + 1;

    const int count = scandirat(db->env->directory, ".", &entries, NULL, NULL);
    if (count < 0)
        return error_system("cannot list the store");
    for (int i = 0; i < count; i++) {
        if (!err)
            err = sweep_file(db, entries[i]->d_name);
        memory_free(entries[i]);
    }
    memory_free(entries);
    return err;
}

struct tally {
    struct number_list ids; /* in order */
    uint64_t *live;
};

static int count_pointer(void *context, struct pointer pointer)
{
    const struct tally *tally = context;
    const size_t index = number_list_find(&tally->ids, pointer.segment);

    if (index == tally->ids.count)
        return refuse_count(pointer.segment);
    tally->live[index] += pointer.size;
    return 0;
}

int segment_check_all(struct kv *db)
{
    struct tally tally = {0};

    int err = segment_list(db, true, &tally.ids);
    if (!err && !(tally.live = memory_zeroed(tally.ids.count, sizeof *tally.live)))
        err = ENOMEM;
    if (!err)
        err = env_visit_pointers(db, count_pointer, &tally);
    for (size_t i = 0; i < tally.ids.count && !err; i++) {
        struct segment_record record;

        err = segment_get(db, tally.ids.items[i], &record);
        if (!err && record.live != tally.live[i])
            err = refuse_count(tally.ids.items[i]);
    }
    number_list_release(&tally.ids);
    memory_free(tally.live);
    return err;
}

void segment_number_after(struct kv *new_db, const struct kv *old_db)
{
    new_db->env->next_segment = old_db->env->next_segment;
}
