/*
 * The directory sources/, which holds delivered data that is too large for LMDB. Each file there, a
 * blob file, is named by its id. Once a source uses it, it never changes and has a record, a
 * struct blob_file. A file with neither that record nor a write buffer's is left over
 * from a crash.
 */
#ifndef STORAGE_BLOB_BLOB_FILE_H
#define STORAGE_BLOB_BLOB_FILE_H

#include <pthread.h>
#include <stdatomic.h>

#include "storage/kv/kv.h"

#define BLOB_FILE_DIRECTORY "sources"

enum {
    BLOB_FILE_FRAME = 1 << 20 /* the bytes that one checksum, or one zstd frame, covers */
};

/* These numbers are stored. */
enum blob_file_state {
    BLOB_FILE_RAW = 0,        /* as delivered */
    BLOB_FILE_COMPRESSED = 1, /* zstd frames, or not worth compressing */
    BLOB_FILE_DEAD = 2,       /* only the file is left to remove */
};

struct blob_file {
    uint64_t state;
    uint64_t source;
    uint64_t start; /* where in the source its bytes begin */
    uint64_t size;  /* before compression */
};

/* The state shared by a store's blob files, write buffers and sources. */
struct blob_store {
    struct kv *db;
    int directory;
    _Atomic uint64_t next_id; /* one sequence of ids for all three */

    pthread_mutex_t lock;
    struct number_list pinned; /* sources that open files are reading */
};

void blob_store_init(struct blob_store *blobs);
int blob_store_open(struct blob_store *blobs, struct kv *kv, int store_directory);
void blob_store_release(struct blob_store *blobs);

/* Removes the files that crashes left. Call it only while no write buffer is being written. */
int blob_store_sweep(struct blob_store *blobs);

struct blob_file_name {
    char string[24];
};
struct blob_file_name blob_file_name(uint64_t id);

int blob_file_open(struct blob_store *blobs, uint64_t id, int flags, int *fd);

/* Does nothing after a commit in doubt, which may refer to the file. The next sweep decides. */
void blob_file_unlink(struct blob_store *blobs, uint64_t id);

int blob_file_get(struct kv *kv, uint64_t id, struct blob_file *blob_file);
int blob_file_list(struct blob_store *blobs, enum blob_file_state state, struct number_list *ids);

/* Call these inside an update. */
int blob_file_put(struct kv *kv, uint64_t id, const struct blob_file *blob_file);
int blob_file_mark_dead(struct kv *kv, uint64_t id);

extern const struct serial_type blob_file_type;

#endif
