/*
 * A block holds what the table knows about a range of keys. It never changes once written.
 *
 *   slice  a head, and then the entries in key order. The head is:
 *            2 zeros
 *            number  the default batch
 *          and an entry:
 *            slice   key; empty if the row's text starts with it
 *            number  the key's size                  (only in that case)
 *            slice   remembered sequence
 *            number  batch; 0 for the default batch
 *            number  changed_in
 *            number  fields * 2, plus 1 if there are hidden values
 *            number  the size of the row's text      (only if there are fields)
 *            slice   hidden values                   (only if there are any)
 *   bytes  the live rows, each with its line end: a part of current.csv, without padding
 *
 * A full file sets the batch of every key. With a default batch, a block whose rows are unchanged
 * then differs only in its head. Format 1 has no head, and each entry stores its key and batch.
 *
 * A block that differs little from an earlier one is stored as a delta of it: see delta.h. The base
 * of a delta is always a block that is stored whole. The record of either is:
 *
 *   byte    its enum block_type
 *   byte    its enum block_codec
 *   bytes   its bytes, in that codec
 *
 * Formats 1 and 2 lack the first two. There the record of a whole block starts with a 0, which the
 * size of the entries never is, if it is compressed.
 */
#ifndef STORAGE_BLOCK_BLOCK_H
#define STORAGE_BLOCK_BLOCK_H

#include "storage/block/csv_stats.h"
#include "storage/kv/kv.h"

/* The numbers of both enums are stored. */
enum block_type {
    BLOCK_WHOLE = 1,
    BLOCK_DELTA = 2,
};

enum block_codec {
    /* A load writes these, and compresses only where that takes fewer of LMDB's pages. */
    BLOCK_PLAIN = 0,
    BLOCK_LZ4 = 1, /* a number, their size, and an LZ4 block */

    /* Compaction writes these: a slice with a zstd frame of all before the rows, and the rows. */
    BLOCK_ZSTD = 2,   /* as another frame */
    BLOCK_PACKED = 3, /* as in row_codec.h */
};

enum {
    BLOCK_RECORD_OVERHEAD = KV_RECORD_OVERHEAD + 2,
    BLOCK_HEAD_MAX = 2 + PACK_NUMBER_MAX,
    /* Four pages, less the entries' length and the head. */
    BLOCK_SIZE = 4 * KV_PAGE - BLOCK_RECORD_OVERHEAD - 3 - BLOCK_HEAD_MAX,
    /* A delta takes at most one page, and grows a block to at most 1.5 times BLOCK_SIZE. */
    BLOCK_DELTA_MAX = KV_PAGE - BLOCK_RECORD_OVERHEAD,
    BLOCK_GROWN_MAX = BLOCK_SIZE * 3 / 2,
};

/* What current.csv shows for a key. */
struct row {
    uint64_t changed_in; /* the batch that inserted, updated or deleted it; 0 if none has */
    uint64_t fields;     /* how many the text has; 0 if there is no live row */
    struct slice text;   /* CSV, without a line end */
    struct slice hidden; /* CSV: the system values that it is partitioned on but does not show */
};

static inline bool row_is_live(const struct row *row)
{
    return row->fields != 0;
}

/* Adds the row's text, padded to `columns`, and a line end. */
void row_add_padded(struct buffer *out, const struct row *row, size_t columns);

/* The same for a row that is a whole line: a single empty field is written as "". */
void row_add_line(struct buffer *out, const struct row *row, size_t columns);

/* Every key that a batch ever decided about has an entry. Without a live row, it is a tombstone. */
struct entry {
    struct slice key;
    struct slice sequence; /* empty, which is the lowest, if none is remembered */
    uint64_t batch;        /* the last that decided about the key */
    struct row row;
};

/* What the block index holds for each block. */
struct block_ref {
    uint64_t id;
    uint64_t base; /* the block that its record is a delta of; 0 if it is stored whole */
    struct slice first_key;
    struct csv_stats stats; /* of its live rows */
};

/* Reads a block's entries in turn. Start one as {0}; it may be loaded many times. */
struct block {
    struct buffer bytes;
    struct buffer delta; /* applied to `base` to give `bytes`, for a block stored as a delta */
    struct buffer base;
    struct slice head;
    uint64_t default_batch; /* 0 if there is no head */
    struct unpack entries;
    struct unpack rows;

    /* Where the entry last returned and its row start; after the last entry, where they end. */
    const char *entry_at;
    const char *row_at;
};

int block_load(struct block *block, struct kv *kv, uint64_t table, const struct block_ref *ref);
void block_release(struct block *block);

/* Takes the type and the codec off a block's record. EUCLEAN if it is not of this type. */
int block_record_open(const struct kv *kv, enum block_type type, struct slice *record,
                      enum block_codec *codec);

/* Adds a record to a write batch, given what follows its type and codec. */
void block_record_add(const struct kv *kv, struct buffer *write_batch, const struct kv_key *kv_key,
                      enum block_type type, enum block_codec codec, struct slice body);

/* Replaces `bytes` with a block's, given what follows its record's type and codec. */
int block_decode(enum block_codec codec, struct slice body, struct buffer *bytes);

/* Starts reading a block from disk. Use it for isolated blocks, which read-ahead would miss. */
void block_prefetch(struct kv *kv, uint64_t table, const struct block_ref *ref);

/* Goes to the first entry of the block that is already in `bytes`. False if it is malformed. */
bool block_rewind(struct block *block);

/* Reads the next entry, whose slices are valid until the next load. False at the end. */
static inline bool block_next(struct block *block, struct entry *entry)
{
    struct unpack *in = &block->entries;

    block->entry_at = in->at;
    block->row_at = block->rows.at;
    if (!unpack_has_more(in))
        return false;
    entry->key = unpack_slice(in);

    uint64_t key_prefix_size = entry->key.size ? 0 : unpack_number(in);
    entry->sequence = unpack_slice(in);
    entry->batch = unpack_number(in);
    entry->batch = entry->batch ? entry->batch : block->default_batch;
    entry->row = (struct row){.changed_in = unpack_number(in)};

    uint64_t shape = unpack_number(in);
    entry->row.fields = shape / 2;
    if (entry->row.fields) {
        entry->row.text = unpack_bytes(&block->rows, unpack_number(in));
        unpack_bytes(&block->rows, 1);
    }
    if (key_prefix_size && entry->row.text.size)
        entry->key =
            (struct slice){entry->row.text.data, min(key_prefix_size, entry->row.text.size)};
    if (shape % 2)
        entry->row.hidden = unpack_slice(in);
    return true;
}

/* The bytes in the block that encode the batch of an entry returned by block_next. */
static inline struct slice block_batch_bytes(const struct entry *entry)
{
    const char *at = entry->sequence.data + entry->sequence.size;

    return (struct slice){at, *at ? pack_number_size(entry->batch) : 1};
}

/* Encodes a block's head in `room`. The head is empty if `default_batch` is 0. */
struct slice block_pack_head(char room[static BLOCK_HEAD_MAX], uint64_t default_batch);

/* Appends an entry, without its row's text, as encoded in a block with that default batch. */
void block_pack_entry(struct buffer *out, const struct entry *entry, uint64_t default_batch);

/* All the rows that block_next has not yet given. */
static inline struct slice block_rows(const struct block *block)
{
    return (struct slice){block->rows.at, (size_t)(block->rows.end - block->rows.at)};
}

/* Gathers entries, in key order, and cuts blocks off the front. */
struct block_builder {
    const struct kv *kv;    /* the caller sets these two, and zeroes the rest */
    uint64_t default_batch; /* 0 in format 1 */
    struct buffer entries;
    struct buffer rows;
    struct buffer whole;  /* scratch for the block that is being cut */
    struct buffer packed; /* scratch for its compressed form */
    struct block_mark *marks;
    size_t count;
    size_t capacity;
    size_t target_size; /* the size that should compress to whole pages; 0 for BLOCK_SIZE */
};

int block_builder_add(struct block_builder *builder, const struct entry *entry);
void block_builder_release(struct block_builder *builder);

static inline size_t block_builder_size(const struct block_builder *builder)
{
    return builder->entries.size + builder->rows.size;
}

/* The best size for the next block. Once compressed, it should not just spill into another page. */
static inline size_t block_builder_best_size(const struct block_builder *builder)
{
    return builder->target_size ? builder->target_size : BLOCK_SIZE;
}

/* The key is valid until the builder next changes. */
struct slice block_builder_first_key(const struct block_builder *builder);

/*
 * Moves the entries that fit in `limit` bytes, and at least one, into a write batch as block `id`.
 * Returns the statistics of their live rows.
 */
struct csv_stats block_builder_cut(struct block_builder *builder, size_t limit, uint64_t table,
                                   uint64_t id, struct buffer *write_batch);

#endif
