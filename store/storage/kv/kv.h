/*
 * LMDB, with what it lacks: a checksum on every value, and group commit.
 *
 * A stored value is the record, then 8 bytes of XXH3 over it, seeded with the XXH3 of its address.
 * Their low 16 bits are the seed's own, to tell a damaged address, which would hide the record.
 *
 *  1. No transaction outlives a call, so no reader keeps LMDB from reusing pages.
 *  2. All changes are made by jobs, one at a time. A job takes effect whole or not at all.
 *  3. A job's thread sees its changes, and those of the jobs before it. Other threads see only what
 *     is durable.
 */
#ifndef STORAGE_KV_KV_H
#define STORAGE_KV_KV_H

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/varint.h"
#include "storage/kv/kv_key.h"

#define DB_FILE "data.mdb"
#define DB_READERS_FILE "lock.mdb" /* in a store only if an earlier release has opened it */

enum {
    DB_PAGE = 4096,              /* on most machines; only sizes are tuned to it */
    DB_RECORD_OVERHEAD = 16 + 8, /* LMDB's header, and the checksum */
};

/* A large record takes whole pages. */
static inline size_t db_count_pages(size_t record_size)
{
    return (record_size + DB_RECORD_OVERHEAD + DB_PAGE - 1) / DB_PAGE;
}

struct db;

/* A store keeps the format that it was made in. */
enum db_format {
    DB_FORMAT_FIRST = 1,
    DB_FORMAT_LEAN = 2, /* see storage/block/block.h, and definition_key_excess */
    DB_FORMAT_LATEST = DB_FORMAT_LEAN,
};

enum db_mode {
    DB_CREATE,
    DB_WRITE,
    DB_REWRITE, /* as DB_WRITE, where db_copy is to read it all */
    DB_READ,    /* no other process may write meanwhile */
    DB_FROZEN,  /* another may; reads, from one thread at a time, see the moment of opening */
};

/*
 * `directory` is a descriptor of `path`, and must stay open. For DB_CREATE it must have an empty
 * data.mdb. EBUSY if another process has the database in a mode that excludes this one.
 */
int db_open(struct db **opened, const char *path, int directory, enum db_mode mode,
            enum db_format format);
void db_close(struct db *db);
enum db_format db_format(const struct db *db);

/* Verifies LMDB's own pages, including those of large values, which db_open leaves unread. */
int db_check_pages(struct db *db);

/* Writes a consistent copy, without free pages. It is for the caller to sync. */
int db_copy(struct db *db, int fd);

/* ---- Reading ---- */

/* Replaces `value` with the record. If there is none, db_get gives ENOENT and db_need EUCLEAN. */
int db_get(struct db *db, const struct address *address, struct buffer *value);
int db_need(struct db *db, const struct address *address, struct buffer *value);

/* As db_need, but lends the record to a function, which must not write. */
int db_peek(struct db *db, const struct address *address,
            int (*take)(void *context, struct text record), void *context);

/* Starts reading a record from the disk, so that it need not be waited for alone. */
void db_prefetch(struct db *db, const struct address *address);

/* Gives EUCLEAN, with a message that names the record and says that it `is` so. */
int db_damaged(struct text address, const char *is);

/* 0 if all of a record was unpacked, and no more. */
int db_check_unpacked(const struct address *address, const struct unpack *in);

/* The same as db_get, for a record that is a struct of uint64_t. */
int db_get_numbers(struct db *db, const struct address *address, void *numbers, size_t size);

enum {
    DB_STOP = -1 /* from a visitor: ends the scan without an error */
};

/* `rest` is the address after the prefix. Both texts last for the call, which must not write. */
typedef int db_visit_fn(void *context, struct text rest, struct text value);

/* Visits in order, from `start`, the records whose addresses share its first `prefix` bytes. */
int db_scan(struct db *db, const struct address *start, size_t prefix, db_visit_fn *visit,
            void *context);

/* Visits all records whose addresses start with `prefix`. */
int db_scan_all(struct db *db, const struct address *prefix, db_visit_fn *visit, void *context);

/* Visits only the last record that has the prefix and is not past `limit`, if there is one. */
int db_visit_last(struct db *db, const struct address *limit, size_t prefix, db_visit_fn *visit,
                  void *context);

/* The highest number that follows `prefix` in any address, or 0. */
int db_last_number(struct db *db, const struct address *prefix, uint64_t *number);

/* Adds the number that follows `prefix` in each address that has it. */
int db_list_numbers(struct db *db, const struct address *prefix, struct number_list *list);

/* ---- Writing ---- */

typedef int db_job_fn(void *context);

/*
 * Runs a job, perhaps on another thread and in one commit with others, and returns when it is
 * durable. Called from within a job, it only runs the function, as part of that job.
 */
int db_write(struct db *db, db_job_fn *run, void *context);

/* The same for a job that makes room. On a full disk it may use the reserve, and run twice. */
int db_write_urgently(struct db *db, db_job_fn *job, void *context);

/* Sets the reserve aside again if it was used and the disk has room. */
void db_refill_reserve(struct db *db);

bool db_is_in_job(void);

/* Whether a commit has failed so late that it may be on the disk. All else then gives EIO. */
bool db_is_in_doubt(struct db *db);

/* Told, in the order of asking and before the next group starts, whether a job became durable. */
struct db_hook {
    void (*settle)(struct db_hook *hook, bool is_durable);
    struct db_hook *next;
};

/* These are for jobs only. Deleting what is not there succeeds. */
void db_add_hook(struct db *db, struct db_hook *hook);
int db_put(struct db *db, const struct address *address, struct text value);
int db_put_numbers(struct db *db, const struct address *address, const void *numbers, size_t size);
int db_delete(struct db *db, const struct address *address);

/* Puts a packed record, unless packing it ran out of memory, and releases it. */
int db_put_packed(struct db *db, const struct address *address, struct buffer *value);

/* Deletes what db_scan would visit. Outside a job, it does so in many small ones. */
int db_delete_from(struct db *db, const struct address *start, size_t prefix);
int db_delete_all(struct db *db, const struct address *prefix);

/* A parcel is a buffer of records that were made ready, checksums and all, outside any job. */
void db_parcel_add(struct buffer *parcel, const struct address *address, const struct text *parts,
                   size_t count);

/* Writes the parcel's records, as a job, and empties it. */
int db_parcel_send(struct db *db, struct buffer *parcel);

#endif
