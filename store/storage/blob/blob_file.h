/*
 * The directory sources/, which holds delivered bytes that are too many for LMDB. Each file there,
 * a spool, is named by its number. Once a source uses it, it never changes, and has a record: the
 * numbers of a struct spool. A file with neither that nor a draft's record is left over from a
 * crash.
 */
#ifndef STORAGE_BLOB_BLOB_FILE_H
#define STORAGE_BLOB_BLOB_FILE_H

#include <pthread.h>
#include <stdatomic.h>

#include "storage/kv/kv.h"

#define SPOOL_DIRECTORY "sources"

enum {
    SPOOL_FRAME = 1 << 20 /* the bytes that one checksum, or one zstd frame, covers */
};

/* These numbers are stored. */
enum spool_state {
    SPOOL_RAW = 0,    /* as delivered */
    SPOOL_PACKED = 1, /* zstd frames, or not worth compressing */
    SPOOL_DEAD = 2,   /* only the file is left to remove */
};

struct spool {
    uint64_t state;
    uint64_t source;
    uint64_t start; /* where in the source its bytes begin */
    uint64_t size;  /* before compression */
};

/* What spools, drafts and sources have in common; there is one to a store. */
struct depot {
    struct db *db;
    int directory;
    _Atomic uint64_t next_id; /* numbers all three */
    atomic_bool has_raw;      /* a raw spool may have come since this was cleared */

    pthread_mutex_t lock;
    struct number_list pinned; /* sources that open files are reading */
};

void depot_init(struct depot *depot);
int depot_open(struct depot *depot, struct db *db, int store_directory);
void depot_release(struct depot *depot);

/* Removes the files that crashes left. Only while no draft is being written. */
int depot_sweep(struct depot *depot);

struct spool_name {
    char string[24];
};
struct spool_name spool_name(uint64_t id);

int spool_open(struct depot *depot, uint64_t id, int flags, int *fd);

/* Leaves the file for the next sweep if a commit that seemed to fail may yet have named it. */
void spool_unlink(struct depot *depot, uint64_t id);

int spool_get(struct depot *depot, uint64_t id, struct spool *spool);
int spool_list(struct depot *depot, enum spool_state state, struct number_list *ids);

/* These are for a job. */
int spool_put(struct depot *depot, uint64_t id, const struct spool *spool);
int spool_mark_dead(struct depot *depot, uint64_t id);

#endif
