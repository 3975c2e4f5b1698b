/*
 * A batch's rejected rows, in chunks numbered from 0. A chunk is a zstd frame of texts, each a line
 * of rejects.csv without its `batch,file,`; or in a batch of parts, without its `batch,`. They wait
 * in scratch until the batch has its number.
 */
#ifndef STORAGE_TABLE_REJECTS_H
#define STORAGE_TABLE_REJECTS_H

#include "base/scratch.h"
#include "storage/table/batch.h"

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
int rejects_add_stored(struct rejects *rejects, struct slice text);
int rejects_store(struct rejects *rejects, struct kv *kv, uint64_t table, uint64_t batch);

/* Adds a chunk's lines, each after `prefix`. ENOENT after the last chunk. */
int rejects_render(struct kv *kv, uint64_t table, uint64_t batch, uint64_t chunk,
                   struct slice prefix, struct buffer *out);

/* A line of rejects.csv, as fields of CSV. */
struct stored_reject {
    struct slice text; /* all of it, as it is stored */
    struct slice part; /* its path, in a batch of parts */
    uint64_t line;
    struct slice column;
    struct slice error;
    struct slice message;
};

/* Reads a batch's rejects in order. Set the first three members, and zero the rest. */
struct reject_reader {
    struct kv *kv;
    uint64_t table;
    const struct batch_meta *batch;
    uint64_t chunk;
    struct buffer lines;
    struct unpack rest;
};

/* After the last, `line` is 0. The reject is valid until the next call. */
int reject_reader_next(struct reject_reader *reader, struct stored_reject *reject);
void reject_reader_release(struct reject_reader *reader);

/* For a reject that has to wait in memory. The one that is unpacked points into the bytes. */
void reject_pack(struct buffer *out, const struct reject *reject);
struct reject reject_unpack(struct unpack *in);

#endif
