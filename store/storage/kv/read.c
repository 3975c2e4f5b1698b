/* Reading records, each checked against its checksum. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"
#include "storage/kv/env.h"

enum {
    READERS_POLL_MICROSECONDS = 200
};

/* For error messages: what each keyspace's records, and the first two numbers of its keys, are. */
static const struct keyspace_words {
    enum keyspace space;
    const char *record;
    const char *numbers[2];
} keyspace_words[] = {
    {KEYSPACE_ROOT, "the root record", {NULL, NULL}},
    {KEYSPACE_TABLE, "the catalog record", {"table", NULL}},
    {KEYSPACE_BATCH, "the batch record", {"table", "batch"}},
    {KEYSPACE_META_BLOB, "a definition, header or column list", {"table", "metadata blob"}},
    {KEYSPACE_GARBAGE, "the list of replaced blocks", {"table", "batch"}},
    {KEYSPACE_MANIFEST, "the index entry", {"table", "block"}},
    {KEYSPACE_BLOCK, "a block of rows", {"table", "block"}},
    {KEYSPACE_NAME, "a file's name", {"table", "directory"}},
    {KEYSPACE_INODE, "a file's record", {"table", "file"}},
    {KEYSPACE_UNAPPLIED, "a waiting file's mark", {"table", "file"}},
    {KEYSPACE_CHECKPOINT, "an applied path's record", {"table", NULL}},
    {KEYSPACE_PLAN, "a part of a plan", {"table", "batch"}},
    {KEYSPACE_REJECTS, "a part of the rejects", {"table", "batch"}},
    {KEYSPACE_KEY_LIST, "a key list's record", {"table", "batch"}},
    {KEYSPACE_KEY_LIST_CHUNK, "a part of a key list", {"table", "batch"}},
    {KEYSPACE_ERASED, "an erased key's hash", {"table", NULL}},
    {KEYSPACE_SEGMENT, "a segment's record", {"segment", NULL}},
    {KEYSPACE_WRITE_BUFFER, "an unfinished file's record", {"write buffer", NULL}},
    {KEYSPACE_EXTENT, "a part of a delivered file", {"source", "up to byte"}},
    {KEYSPACE_BLOB_FILE, "a blob file's record", {"blob file", NULL}},
    {KEYSPACE_SOURCE, "a delivered file's record", {"source", NULL}},
    {KEYSPACE_UNUSED, "an unused source's mark", {"source", NULL}},
};

static int damaged_in(const char *file, struct slice kv_key, const char *is)
{
    const struct keyspace_words *words = NULL;
    char place[96] = "";

    for (size_t i = 0; kv_key.size && i < COUNT_OF(keyspace_words); i++)
        if (kv_key.data[0] == (char)keyspace_words[i].space)
            words = &keyspace_words[i];
    if (!words)
        return error_set(EUCLEAN, "the store is damaged: a record of no known kind %s", is);

    struct slice rest = slice_after(kv_key, 1);
    for (size_t i = 0; i < COUNT_OF(words->numbers) && words->numbers[i]; i++)
        snprintf(place + strlen(place), sizeof place - strlen(place), ", %s %" PRIu64,
                 words->numbers[i], kv_key_take(&rest));
    return error_set(EUCLEAN, "the store is damaged: %s (%s%s) %s", words->record, file, place, is);
}

int kv_damaged(struct slice kv_key, const char *is)
{
    return damaged_in(KV_FILE, kv_key, is);
}

unsigned env_start_reading(struct kv_env *env)
{
    const unsigned epoch = env->epoch;

    env->reads[epoch % 2]++;
    return epoch;
}

void env_stop_reading(struct kv_env *env, unsigned epoch)
{
    env->reads[epoch % 2]--;
}

/* It ends two epochs, since a read may have looked at the epoch long before it was counted. */
void env_wait_for_readers(struct kv_env *env)
{
    pthread_mutex_lock(&env->epoch_lock);
    for (size_t i = 0; i < COUNT_OF(env->reads); i++)
        for (const unsigned ended = env->epoch++; env->reads[ended % 2];)
            usleep(READERS_POLL_MICROSECONDS);
    pthread_mutex_unlock(&env->epoch_lock);
}

struct read_txn {
    MDB_txn *txn;
    MDB_cursor *cursor;
    struct kv_env *env; /* set if it owns the transaction */
    unsigned epoch;
    struct buffer from_segment;
};

static int open_record(struct kv *kv, struct read_txn *read_txn, MDB_val key, MDB_val value,
                       struct slice *record)
{
    struct pointer pointer = {0};
    uint64_t stored;

    *record = env_slice(value);
    env_note_read(kv->env, value);
    if (pointer_unpack(env_slice(key), *record, &pointer)) {
        const int err = segment_files_read(&kv->env->segments, pointer, &read_txn->from_segment);

        if (err)
            return err;
        *record = buffer_slice(&read_txn->from_segment);
    }
    if (record->size < CHECKSUM_SIZE)
        return kv_damaged(env_slice(key), "has no checksum");
    record->size -= CHECKSUM_SIZE;
    memcpy(&stored, record->data + record->size, sizeof stored);
    if (stored == checksum_of(env_slice(key), *record))
        return 0;
    return damaged_in(pointer.segment ? segment_name(pointer.segment).string : KV_FILE,
                      env_slice(key), "fails its checksum");
}

static int read_txn_begin(struct kv *kv, struct read_txn *read_txn, bool with_cursor)
{
    int result = 0;

    *read_txn = (struct read_txn){.txn = kv->txn};
    if (!read_txn->txn) {
        /* A snapshot would miss what the update, and those before it in its group, have written. */
        assert(!lock_is_held(kv->env) && "an update must read through its own handle");
        read_txn->env = kv->env;
        read_txn->epoch = env_start_reading(kv->env);
        result = mdb_txn_begin(kv->env->mdb, NULL, MDB_RDONLY, &read_txn->txn);
    }
    if (!result && with_cursor)
        result = mdb_cursor_open(read_txn->txn, kv->env->dbi, &read_txn->cursor);
    return result;
}

static void read_txn_end(struct read_txn *read_txn)
{
    if (read_txn->cursor)
        mdb_cursor_close(read_txn->cursor);
    if (read_txn->env && read_txn->txn)
        mdb_txn_abort(read_txn->txn);
    if (read_txn->env)
        env_stop_reading(read_txn->env, read_txn->epoch);
    buffer_release(&read_txn->from_segment);
}

static int find_record(struct kv *kv, const struct kv_key *kv_key,
                       int (*take)(void *context, struct slice record), void *context)
{
    struct read_txn read_txn;
    struct slice record = {0};
    MDB_val key = env_value(kv_key_slice(kv_key));
    MDB_val found = {0};

    int result = read_txn_begin(kv, &read_txn, false);
    if (!result)
        result = mdb_get(read_txn.txn, kv->env->dbi, &key, &found);

    int err = result == MDB_NOTFOUND ? error_plain(ENOENT) : env_error(kv->env, result);
    if (!err)
        err = open_record(kv, &read_txn, key, found, &record);
    if (!err)
        err = take(context, record);
    read_txn_end(&read_txn);
    return err;
}

static int copy_record(void *value, struct slice record)
{
    buffer_set(value, record);
    return buffer_status(value);
}

int kv_find(struct kv *kv, const struct kv_key *kv_key)
{
    struct read_txn read_txn;
    MDB_val key = env_value(kv_key_slice(kv_key));
    MDB_val found;

    int result = read_txn_begin(kv, &read_txn, false);
    if (!result)
        result = mdb_get(read_txn.txn, kv->env->dbi, &key, &found);
    read_txn_end(&read_txn);
    return result == MDB_NOTFOUND ? error_plain(ENOENT) : env_error(kv->env, result);
}

int kv_get(struct kv *kv, const struct kv_key *kv_key, struct buffer *value)
{
    return find_record(kv, kv_key, copy_record, value);
}

int kv_peek(struct kv *kv, const struct kv_key *kv_key,
            int (*take)(void *context, struct slice record), void *context)
{
    int err = find_record(kv, kv_key, take, context);

    return err == ENOENT ? kv_damaged(kv_key_slice(kv_key), "is missing") : err;
}

int kv_need(struct kv *kv, const struct kv_key *kv_key, struct buffer *value)
{
    return kv_peek(kv, kv_key, copy_record, value);
}

void kv_prefetch(struct kv *kv, const struct kv_key *kv_key)
{
    struct read_txn read_txn;
    struct pointer pointer;
    MDB_val key = env_value(kv_key_slice(kv_key));
    MDB_val found;

    if (!read_txn_begin(kv, &read_txn, false) &&
        !mdb_get(read_txn.txn, kv->env->dbi, &key, &found)) {
        /* A small record is stored in the leaf page, which the lookup has just read. */
        if (found.mv_size > KV_PAGE / 4)
            prefetch_fetch(env_slice(found));
        else if (pointer_unpack(env_slice(key), env_slice(found), &pointer))
            segment_files_prefetch(&kv->env->segments, pointer);
    }
    read_txn_end(&read_txn);
}

int env_find_pointer(struct kv *kv, struct slice kv_key, struct pointer *pointer)
{
    struct read_txn read_txn;
    MDB_val key = env_value(kv_key);
    MDB_val found;

    int result = read_txn_begin(kv, &read_txn, false);
    if (!result)
        result = mdb_get(read_txn.txn, kv->env->dbi, &key, &found);
    if (result || !pointer_unpack(kv_key, env_slice(found), pointer))
        *pointer = (struct pointer){0};
    read_txn_end(&read_txn);
    return result == MDB_NOTFOUND ? 0 : env_error(kv->env, result);
}

int env_visit_pointers(struct kv *kv, int (*visit)(void *context, struct pointer pointer),
                       void *context)
{
    struct read_txn read_txn;
    struct pointer pointer;
    MDB_val key;
    MDB_val value;
    int err = 0;

    int result = read_txn_begin(kv, &read_txn, true);
    while (!result && !err && !(result = mdb_cursor_get(read_txn.cursor, &key, &value, MDB_NEXT)))
        if (pointer_unpack(env_slice(key), env_slice(value), &pointer))
            err = visit(context, pointer);
    read_txn_end(&read_txn);
    return err || result == MDB_NOTFOUND ? err : env_error(kv->env, result);
}

int kv_unpack(const struct kv *kv, const struct kv_key *kv_key, struct slice record,
              const struct serial_type *type, void *object)
{
    int err = serial_unpack(record, kv_encoding(kv), type, object);

    return err == EUCLEAN ? kv_damaged(kv_key_slice(kv_key), "is malformed") : err;
}

int kv_get_struct(struct kv *kv, const struct kv_key *kv_key, const struct serial_type *type,
                  void *object)
{
    struct buffer value = {0};
    int err = kv_get(kv, kv_key, &value);

    if (!err)
        err = kv_unpack(kv, kv_key, buffer_slice(&value), type, object);
    buffer_release(&value);
    return err;
}

static int visit_record(struct kv *kv, struct read_txn *read_txn, MDB_val key, MDB_val value,
                        size_t prefix, kv_visit_fn *visit, void *context)
{
    struct slice record = {0};
    int err = open_record(kv, read_txn, key, value, &record);

    return err ? err : visit(context, slice_after(env_slice(key), prefix), record);
}

int kv_scan(struct kv *kv, const struct kv_key *start, size_t prefix, kv_visit_fn *visit,
            void *context)
{
    struct read_txn read_txn;
    MDB_val key = env_value(kv_key_slice(start));
    MDB_val value;
    int err = 0;

    int result = read_txn_begin(kv, &read_txn, true);
    if (!result)
        result =
            mdb_cursor_get(read_txn.cursor, &key, &value, key.mv_size ? MDB_SET_RANGE : MDB_FIRST);
    while (!result && env_has_prefix(key, start, prefix) && !kv_key_is_mirror(env_slice(key))) {
        err = visit_record(kv, &read_txn, key, value, prefix, visit, context);
        if (err)
            break;
        result = mdb_cursor_get(read_txn.cursor, &key, &value, MDB_NEXT);
    }
    read_txn_end(&read_txn);
    if (err)
        return err == KV_STOP ? 0 : err;
    return result == MDB_NOTFOUND ? 0 : env_error(kv->env, result);
}

int kv_scan_all(struct kv *kv, const struct kv_key *prefix, kv_visit_fn *visit, void *context)
{
    return kv_scan(kv, prefix, prefix->size, visit, context);
}

int kv_visit_last(struct kv *kv, const struct kv_key *limit, size_t prefix, kv_visit_fn *visit,
                  void *context)
{
    struct read_txn read_txn;
    MDB_val key = env_value(kv_key_slice(limit));
    MDB_val value = {0};

    int result = read_txn_begin(kv, &read_txn, true);
    if (!result)
        result = mdb_cursor_get(read_txn.cursor, &key, &value, MDB_SET_RANGE);
    if (result == MDB_NOTFOUND)
        result = mdb_cursor_get(read_txn.cursor, &key, &value, MDB_LAST);
    else if (!result && !slice_equal(env_slice(key), kv_key_slice(limit)))
        result = mdb_cursor_get(read_txn.cursor, &key, &value, MDB_PREV);

    int err = result == MDB_NOTFOUND ? 0 : env_error(kv->env, result);
    if (!result && env_has_prefix(key, limit, prefix))
        err = visit_record(kv, &read_txn, key, value, prefix, visit, context);
    read_txn_end(&read_txn);
    return err;
}

static int take_number(void *number, struct slice rest, struct slice value)
{
    (void)value;
    *(uint64_t *)number = kv_key_take(&rest);
    return 0;
}

int kv_last_number(struct kv *kv, const struct kv_key *prefix, uint64_t *number)
{
    struct kv_key limit = *prefix;

    kv_key_add(&limit, UINT64_MAX);
    *number = 0;
    return kv_visit_last(kv, &limit, prefix->size, take_number, number);
}

static int list_number(void *list, struct slice rest, struct slice value)
{
    (void)value;
    return number_list_add(list, kv_key_take(&rest));
}

int kv_list_numbers(struct kv *kv, const struct kv_key *prefix, struct number_list *list)
{
    return kv_scan_all(kv, prefix, list_number, list);
}
