/*
 * LMDB, with what it lacks: a checksum on every value, group commit, and ways to give space back.
 *
 * A stored value is the record, then 8 bytes of XXH3 over it, seeded with the XXH3 of its KV key.
 * The low 16 bits come from the seed alone, to detect a damaged KV key that would hide the record.
 *
 *  1. No transaction outlives a call, so no reader keeps LMDB from reusing pages.
 *  2. Every change is made by an update: a function that kv_update runs in a write transaction.
 *     Updates run one at a time, and each takes effect whole or not at all.
 */
#ifndef STORAGE_KV_KV_H
#define STORAGE_KV_KV_H

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/serial.h"
#include "storage/kv/kv_key.h"

#define KV_FILE "data.mdb"
#define KV_FILE_NEW KV_FILE ".new" /* which is to replace it */
#define KV_READERS_FILE "lock.mdb" /* in a store only if an earlier release has opened it */

enum {
    KV_PAGE = 4096, /* on most machines; only sizes are tuned to it */
    KV_RECORD_OVERHEAD =
        16 + 8, /* LMDB's header and the checksum; a large record takes whole pages */
};

/*
 * A handle: either the database, which kv_open gives, or the transaction of one update. Each read
 * through the database sees what is durable at that moment. Reads through a transaction also see
 * its own changes, and those of the earlier updates in its group. Only a transaction can write.
 * Long-lived structs call the database `db`; a `kv` that is passed down may be either.
 */
struct kv;

/* How a store's records are encoded, as its file "format" says. Only an upgrade changes it. */
struct kv_format {
    unsigned version;
    unsigned incompatible; /* features that a release must know if it is to open the store */
    unsigned compatible;   /* features that a release may ignore; none is defined yet */
};

enum {
    KV_VERSION_HEADS = 2,  /* from here on, blocks have heads: see storage/block/block.h */
    KV_VERSION_TAGGED = 3, /* and from here on, records can gain fields */
    KV_VERSION_LATEST = 3,

    /* It was made in format 1: see definition_key_suffix_size. */
    KV_FEATURE_TERMINATED_KEYS = 1,
    KV_FEATURES_KNOWN = KV_FEATURE_TERMINATED_KEYS,
};

#define KV_FORMAT_LATEST ((struct kv_format){KV_VERSION_LATEST})

enum kv_mode {
    KV_CREATE,
    KV_CREATE_NEW, /* the same, in data.mdb.new */
    KV_WRITE,
    KV_REWRITE,  /* as KV_WRITE, with the kernel's read-ahead, because it will all be read */
    KV_READ,     /* no other process may write meanwhile */
    KV_SNAPSHOT, /* another process may write; reads see one snapshot, one thread at a time */
};

/*
 * `directory` is a descriptor of `path`, and must stay open. For KV_CREATE it must have an empty
 * data.mdb. EBUSY if another process has the database in a mode that excludes this one.
 */
int kv_open(struct kv **opened, const char *path, int directory, enum kv_mode mode,
            struct kv_format format);
void kv_close(struct kv *kv);
struct kv_format kv_format(const struct kv *kv);

/* Call it only while no other thread uses the database. */
void kv_set_format(struct kv *kv, struct kv_format format);

static inline enum serial_encoding kv_encoding(const struct kv *kv)
{
    return kv_format(kv).version >= KV_VERSION_TAGGED ? SERIAL_TAGGED : SERIAL_POSITIONAL;
}

/* Verifies LMDB's own pages, including those of large values, which kv_open leaves unread. */
int kv_check_pages(struct kv *kv);

/* Gives free pages back to the filesystem, if there are many. One thread at a time. */
int kv_trim(struct kv *db);

/* Renames data.mdb.new, which must be closed, to data.mdb. The caller syncs the directory. */
int kv_replace(int directory);
uint64_t kv_count_records(struct kv *db);

/* ---- Reading ---- */

/* Replaces `value` with the record. If there is none, kv_get gives ENOENT and kv_need EUCLEAN. */
int kv_get(struct kv *kv, const struct kv_key *kv_key, struct buffer *value);
int kv_need(struct kv *kv, const struct kv_key *kv_key, struct buffer *value);

/* Gives 0 or ENOENT, without reading the record. */
int kv_find(struct kv *kv, const struct kv_key *kv_key);
/* As kv_need, but lends the record to a function, which must not write. */
int kv_peek(struct kv *kv, const struct kv_key *kv_key,
            int (*take)(void *context, struct slice record), void *context);

/* Starts reading a record from disk in the background, so that several reads can overlap. */
void kv_prefetch(struct kv *kv, const struct kv_key *kv_key);

/* Gives EUCLEAN, with a message that names the record and ends with `is`, such as "is missing". */
int kv_damaged(struct slice kv_key, const char *is);

/* As serial_unpack, in the store's encoding. An error names the record that `kv_key` starts. */
int kv_unpack(const struct kv *kv, const struct kv_key *kv_key, struct slice record,
              const struct serial_type *type, void *object);

/* The same as kv_get, for a record whose type has no slices, strings or lists. */
int kv_get_struct(struct kv *kv, const struct kv_key *kv_key, const struct serial_type *type,
                  void *object);

enum {
    KV_STOP = -1 /* from a visitor: ends the scan without an error */
};

/* `rest` is the KV key after the prefix. Both slices last for the call, which must not write. */
typedef int kv_visit_fn(void *context, struct slice rest, struct slice value);

/* Visits in order, from `start`, the records whose keys share its first `prefix` bytes. */
int kv_scan(struct kv *kv, const struct kv_key *start, size_t prefix, kv_visit_fn *visit,
            void *context);

/* Visits all records whose keys start with `prefix`. */
int kv_scan_all(struct kv *kv, const struct kv_key *prefix, kv_visit_fn *visit, void *context);

/* Visits only the last record that has the prefix and is not past `limit`, if there is one. */
int kv_visit_last(struct kv *kv, const struct kv_key *limit, size_t prefix, kv_visit_fn *visit,
                  void *context);

/* The highest number that follows `prefix` in any KV key, or 0. */
int kv_last_number(struct kv *kv, const struct kv_key *prefix, uint64_t *number);

/* Adds the number that follows `prefix` in each KV key that has it. */
int kv_list_numbers(struct kv *kv, const struct kv_key *prefix, struct number_list *list);

/* ---- Writing ---- */

/* `kv` is the transaction. It is valid for this call only, and on this thread only. */
typedef int kv_update_fn(struct kv *kv, void *context);

/*
 * Runs an update, perhaps on another thread and in one commit with others, and returns when it is
 * durable. Given a transaction, it only runs the function, as part of that one.
 */
int kv_update(struct kv *kv, kv_update_fn *run, void *context);

/* The same for an update that frees space. On a full disk it frees the reserve and runs again. */
int kv_update_with_reserve(struct kv *kv, kv_update_fn *update, void *context);

/* Sets the reserve aside again if it was used and the disk has room. */
void kv_refill_reserve(struct kv *kv);

bool kv_is_update(const struct kv *kv);

/* Whether a commit failed so late that it may be on disk. Reads and updates then give EIO. */
bool kv_is_in_doubt(struct kv *kv);

/*
 * A callback that learns whether the update that added it became durable. Hooks are called before
 * the next group commit starts, in the order they were added.
 */
struct kv_hook {
    void (*on_finish)(struct kv_hook *hook, bool is_durable);
    struct kv_hook *next;
};

/* Call these inside an update. Deleting a record that does not exist succeeds. */
void kv_add_hook(struct kv *kv, struct kv_hook *hook);
int kv_put(struct kv *kv, const struct kv_key *kv_key, struct slice value);
int kv_put_struct(struct kv *kv, const struct kv_key *kv_key, const struct serial_type *type,
                  const void *object);
int kv_delete(struct kv *kv, const struct kv_key *kv_key);

/* Puts a packed record, unless packing it ran out of memory, and releases it. */
int kv_put_packed(struct kv *kv, const struct kv_key *kv_key, struct buffer *value);

/* Deletes what kv_scan would visit. Outside an update, it uses many small updates. */
int kv_delete_from(struct kv *kv, const struct kv_key *start, size_t prefix);
int kv_delete_all(struct kv *kv, const struct kv_key *prefix);

/* A write batch is a buffer of records that are encoded and checksummed outside any update. */
void write_batch_add(struct buffer *write_batch, const struct kv_key *kv_key,
                     const struct slice *parts, size_t count);

/* Writes the write batch's records in one update, and empties it. */
int write_batch_commit(struct kv *kv, struct buffer *write_batch);

#endif
