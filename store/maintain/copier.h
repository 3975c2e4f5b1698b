/*
 * Writes a new database, record by record, so that no page of it has ever held anything else. The
 * values of blocks and plans go to new segments. Blob files are the caller's business.
 *
 * A copy either becomes a new store, or replaces a store's data.mdb by one rename. Each of the two
 * databases names only its own files, so whichever is there after a crash is whole, and the next
 * start removes the files of the other.
 */
#ifndef MAINTAIN_COPIER_H
#define MAINTAIN_COPIER_H

#include "maintain/job.h"
#include "storage/kv/bulk_writer.h"
#include "storage/table/table.h"

/* Start one as {0}. */
struct copier {
    struct kv *db;
    int directory;
    struct progress *progress;
    struct buffer small_records; /* write batches, as is the next */
    struct buffer record;
    /* Blocks and plans have separate segments, since they are deleted at different times. */
    struct bulk_writer blocks;
    struct bulk_writer plans;
};

/* For a directory that store_dir_make has made. Finish it even if this fails; likewise the next. */
int copier_start_store(struct copier *copier, const char *path, int directory,
                       struct kv_format format, struct progress *progress);
int copier_start_replacement(struct copier *copier, const char *path, struct store *store,
                             struct kv_format format, struct progress *progress);

/* A kv_visit_fn for whole keys. A record can be read only after copier_flush. */
int copier_put(void *context, struct slice kv_key, struct slice record);

/* The same for the records of a write batch, all blocks or all plans, which it empties. */
int copier_send(struct copier *copier, struct buffer *write_batch);
int copier_flush(struct copier *copier);

/* Copies each record for which `is_wanted`, if it is not NULL, holds. */
int copier_copy(struct copier *copier, struct kv *from,
                bool (*is_wanted)(void *context, struct slice kv_key, struct slice record),
                void *context);

/* Closes the copy, flushing it first if `outcome` is 0. Returns that, or its own error. */
int copier_finish(struct copier *copier, int outcome);

/*
 * Opens a store for `rewrite`, which ends by calling kv_replace, and afterwards removes the files
 * that are no longer in use. It first frees all that has expired.
 */
int copier_rewrite_store(const char *path, const struct job *job,
                         int (*rewrite)(struct store *store, const char *path, void *context),
                         void *context);

#endif
