/*
 * A batch's rejected rows, in chunks numbered from 0. A chunk is a zstd frame of texts, each a line
 * of rejects.csv without its `batch,file,`; or in a batch of parts, without its `batch,`. They wait
 * in scratch until the batch has its number.
 */
#ifndef STORAGE_TABLE_REJECTS_H
#define STORAGE_TABLE_REJECTS_H

#include "base/scratch.h"
#include "storage/kv/kv.h"

struct reject {
    uint64_t line;
    struct slice column;
    const char *error;
    struct slice message;
    struct slice record;
};

struct rejects {
    uint64_t count;
    uint64_t bytes;
    struct scratch frames; /* compressed chunks, each preceded by its size as a size_t */
    struct buffer chunk;
    struct buffer room;
};

void rejects_init(struct rejects *rejects, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void rejects_release(struct rejects *rejects);

/* `lead` is empty, or the field that names a part. */
int rejects_add(struct rejects *rejects, struct slice lead, const struct reject *reject);
int rejects_store(struct rejects *rejects, struct kv *kv, uint64_t table, uint64_t batch);

/* Adds a chunk's lines, each after `prefix`. ENOENT after the last chunk. */
int rejects_render(struct kv *kv, uint64_t table, uint64_t batch, uint64_t chunk,
                   struct slice prefix, struct buffer *out);

/* For a reject that has to wait in memory. The one that is unpacked points into the bytes. */
void reject_pack(struct buffer *out, const struct reject *reject);
struct reject reject_unpack(struct unpack *in);

#endif
