/*
 * A key list has the keys of one batch's plan, each with its line. The plans of later batches with
 * much the same keys refer to it, instead of repeating them: see plan_delta.h. It is named after
 * that first batch, holds no other values, and stays until the last plan that uses it has expired.
 *
 * It is stored in chunks, each keyed by its last key. A chunk is three lists as byte planes, and a
 * zstd frame:
 *
 *   how many bytes each key shares with the one before it in the chunk
 *   how many more it has
 *   the zigzag step to its line from the line before, or from 0
 *   the keys' other bytes, end to end
 */
#ifndef STORAGE_TABLE_KEY_LIST_H
#define STORAGE_TABLE_KEY_LIST_H

#include "storage/kv/kv.h"
#include "storage/table/prefixed_key.h"

enum {
    KEY_LIST_USERS_MAX = 16 /* how many plans may depend on one, and so be damaged with it */
};

struct key_list_record {
    uint64_t count; /* 0 until all of its chunks are stored */
    uint64_t users;
    uint64_t last_user;
};

int key_list_get(struct kv *kv, uint64_t table, uint64_t id, struct key_list_record *record);
int key_list_put(struct kv *kv, uint64_t table, uint64_t id, const struct key_list_record *record);

/* Adds the ids of a table's key lists. */
int key_list_find_all(struct kv *kv, uint64_t table, struct number_list *ids);

/* Deletes the key lists whose users all come before batch `end`. Call it outside an update. */
int key_list_reclaim(struct kv *db, uint64_t table, uint64_t end);

struct key_list_chunk {
    struct number_list shared;
    struct number_list sizes;
    struct number_list lines;
    struct buffer bytes;
};

/* Set the first three members, and zero the rest. */
struct key_list_writer {
    uint64_t table;
    uint64_t id;
    struct buffer *write_batch;

    struct key_list_chunk chunk;
    struct prefixed_key key;
    uint64_t line;
};

/* Add the keys in order, and then flush. */
int key_list_writer_add(struct key_list_writer *writer, struct slice key, uint64_t line);
int key_list_writer_flush(struct key_list_writer *writer);
void key_list_writer_release(struct key_list_writer *writer);

/* Set the first three members, and zero the rest. It only moves forward. */
struct key_list_reader {
    struct kv *kv;
    uint64_t table;
    uint64_t id;

    struct prefixed_key key; /* empty before the first seek, and at the end */
    uint64_t line;
    uint64_t steps; /* how often it has moved on by one key */

    struct key_list_chunk chunk;
    size_t next;
    struct unpack bytes;
    bool has_ended;
};

/* Moves to the first key that is not before `key`. Only its first call skips whole chunks. */
int key_list_reader_seek(struct key_list_reader *reader, struct slice key);
int key_list_reader_next(struct key_list_reader *reader);
void key_list_reader_release(struct key_list_reader *reader);

#endif
