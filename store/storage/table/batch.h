/*
 * A batch's record: its line of audit.csv, what it read, and the whole state of the table after it.
 * Writing this record is what publishes a batch, and afterwards only its message changes, when it
 * expires.
 */
#ifndef STORAGE_TABLE_BATCH_H
#define STORAGE_TABLE_BATCH_H

#include "base/clock.h"
#include "format/reader.h"
#include "storage/blob/source.h"
#include "storage/block/csv_stats.h"
#include "storage/kv/kv.h"

/* The numbers of both enums are stored. */
enum batch_status {
    STATUS_APPLIED = 0,
    STATUS_PROPOSED = 1,
    STATUS_HELD = 2,
    STATUS_FAILED = 3,
};

enum batch_kind {
    BATCH_DELIVERY = 0,
    BATCH_DEFINITION = 1,
    BATCH_RESTORE = 2, /* also the first step of an undo */
    BATCH_COMMAND = 3, /* any other command */
};

/* In the order of audit.csv. */
struct counts {
    uint64_t rows;
    uint64_t inserted;
    uint64_t updated;
    uint64_t unchanged;
    uint64_t deleted;
    uint64_t delete_noops;
    uint64_t late;
    uint64_t duplicates;
    uint64_t rejected;
    uint64_t snapshot_deletes;
    uint64_t table_rows;
};

/* How far a file has been read: enough to resume reading, or to recognise the same rows again. */
struct read_position {
    uint64_t dialect; /* a metadata blob; 0 if no header has been read */
    uint64_t lines;
    uint64_t records;
    uint64_t fingerprint; /* of the header and the records; only in an append-only table */
    uint64_t last_size;   /* of the last record, if no line end follows it; else 0 */
    uint64_t is_headless; /* the file has no header line of its own */
};

/* Whether a batch's bytes are several files. These numbers are stored. */
enum batch_parts {
    PARTS_NONE,
    PARTS_OF_ARCHIVE,   /* its members that are data files */
    PARTS_OF_DIRECTORY, /* all the members of a tar archive that was made here */
};

/* What a batch read, so that it can be read again. */
struct input_range {
    uint64_t source; /* 0 if the bytes were not kept */
    uint64_t from;
    uint64_t to;
    struct read_position before; /* has a dialect if the bytes continue a file */
    uint64_t fallback;           /* the dialect to use if they start a file and have no header */
    uint64_t skip;               /* leading records that the table's leader had seen before */
    uint64_t time;               /* for $commit_time */
    uint64_t first_time;         /* for $event_date */

    uint64_t converted; /* a source with a converter's output, which is read instead; or 0 */
    uint64_t converted_size;
    /* A metadata blob: the leader's definition, if that says what form the file has; or 0. */
    uint64_t read_under;
    enum batch_parts parts;
    bool omits_parts; /* its directory has others, which an earlier batch had */
    bool is_fix;      /* it is read under definition_for_fixes */
    /* Here or by a leader, so a follower that takes it AS READ does not hold it. */
    bool is_approved;
    /* A metadata blob, if an erasure has left only `converted`: see format/edited_file.h. Or 0. */
    uint64_t edits;
    bool lacks_regions; /* only erased records mentioned one of the regions that it replaced */
};

/* The bytes that are parsed. */
static inline struct content input_range_content(const struct input_range *range)
{
    if (range->converted)
        return (struct content){.source = range->converted, .to = range->converted_size};
    return (struct content){.source = range->source, .from = range->from, .to = range->to};
}

/*
 * How an applied file was read, with every decision resolved, so that reading it again finds no
 * header or footer anew. Formats 1 and 2 do not store it.
 */
struct reading {
    uint64_t dialect;     /* a metadata blob; 0 if the reading is not known */
    uint64_t other_lines; /* a metadata blob: a zstd frame of the bitmap that `data` refers to */
    struct data_layout data;
    bool drops_currency; /* amounts could have a currency sign */
    uint64_t answers;    /* a metadata blob: see load/clean/lookups.h */
    uint64_t parts;      /* a metadata blob, in place of the first three: see part_readings.h */
};

/* What batches add to the views that keep history. */
struct view_sizes {
    uint64_t rejects; /* bytes */
    struct csv_stats events;
    struct csv_stats changes;
    struct csv_stats closed; /* lines of history.csv for versions that have ended */
};

/* What a table has learned from its files. A restore puts this back. */
struct inferred_state {
    uint64_t sequence_kinds; /* two bits a column: undecided, number or time */
    bool marker_was_seen;    /* some file has had the delete column */
    uint64_t footer;  /* 0 if the last file had none; else 1 + its records of the header's width */
    uint64_t dialect; /* that of the last applied file */
    uint64_t snapshot_dialect; /* the last snapshot's */
    uint64_t snapshot_highest; /* a metadata blob: its highest sequence */
    uint64_t currencies;       /* a metadata blob: see load/clean/currencies.h */
};

/* The batch that last changed each view's bytes. */
struct view_versions {
    uint64_t current;
    uint64_t plan;
    uint64_t rejects;
    uint64_t events;
    uint64_t changes;
    uint64_t history;
    uint64_t columns;
    uint64_t header; /* the names of the table's columns */
    uint64_t versions;
};

struct follow_cursor {
    uint64_t leader;           /* the table that FROM names, or last named */
    uint64_t attached;         /* the leader's newest batch at that time */
    uint64_t cursor_at_attach; /* `cursor` at that time, if it had followed that table before */
    uint64_t cursor;           /* the last of the leader's batches to be delivered here */
};

/* An undo whose later files are not all delivered again yet. */
struct undo_cursor {
    uint64_t restore; /* the batch that began it; 0 if none is under way */
    uint64_t cursor;  /* the last batch to be undone or delivered again */
    uint64_t last;    /* the last batch that is to be delivered again */
};

struct table_state {
    uint64_t definition; /* these three are metadata blobs */
    uint64_t columns;
    uint64_t event_columns;

    uint64_t next_block;
    uint64_t next_ordinal; /* the lowest key that an append-only table's next row may have */
    uint64_t first_batch;  /* the oldest that has not expired */
    uint64_t reshaped;     /* the last batch that dropped or moved a column */
    uint64_t last_restore;
    uint64_t retyped; /* the last batch that changed the type of a column with rows */
    uint64_t erased;  /* the last batch that erased rows */

    struct csv_stats rows;      /* how many current.csv has, and their size */
    uint64_t changed_in_digits; /* of all live rows together, for the size of history.csv */
    uint64_t audit_bytes;
    struct view_sizes added; /* `changes` and `closed` are comparable only from `reshaped` on */
    struct view_sizes expired;

    struct inferred_state inferred;
    struct view_versions view_versions;
    struct follow_cursor follow_cursor;
    struct undo_cursor undo_cursor;
};

struct plan_summary {
    uint64_t bytes;       /* of its lines in plan.csv; 0 if it has none */
    uint64_t fingerprint; /* a hash of those lines */
    uint64_t digest;      /* a hash of each action and the stored row that it meets, for approval */
};

struct batch_meta {
    uint64_t number;
    uint64_t time;
    uint64_t status;
    uint64_t kind;
    uint64_t millis;
    struct counts counts;
    struct plan_summary plan;
    struct view_sizes sizes;

    struct input_range range;
    struct read_position after;
    struct reading reading;
    uint64_t is_stream;
    uint64_t skipped; /* leading records that had been applied before */

    union {
        uint64_t restored; /* of a restore: its target */
        uint64_t extended; /* of an append that delivered its whole file: its previous batch */
        uint64_t read_as;  /* of a file delivered again: see batch_read_as */
    };
    uint64_t original; /* for a file that an undo delivered again: its first batch */
    uint64_t undo;     /* the restore that began that undo; in that restore, its own number */
    bool rereads;      /* of that restore: it takes out no file, and all are read anew */

    /* A metadata blob: the columns of the rows in a plan that was not applied; 0 if it has none. */
    uint64_t planned_columns;

    struct table_state state;
};

/* Start one as {0}. Batch 0 is not stored: it is an empty table's state, with counters at 1. */
struct batch {
    struct batch_meta meta;
    struct slice file;
    struct slice user;
    struct slice message;
    struct slice checkpoint_path; /* the path whose applied rows it skips, or would; may be empty */
    struct buffer storage;
};

/* The batch's slices then point into its `storage`. */
int batch_load(struct batch *batch, struct kv *kv, uint64_t table, uint64_t number);
int batch_load_meta(struct batch_meta *meta, struct kv *kv, uint64_t table, uint64_t number);
void batch_release(struct batch *batch);

/* Call it inside an update. */
int batch_store(const struct batch *batch, struct kv *kv, uint64_t table);

static inline bool batch_is_applied_delivery(const struct batch_meta *meta)
{
    return meta->kind == BATCH_DELIVERY && meta->status == STATUS_APPLIED;
}

/* Whether a batch is dated so far ahead that the clock must have been wrong, then or now. */
static inline bool batch_time_is_wrong(uint64_t time, uint64_t now)
{
    return time >= now + CLOCK_DAY / 24;
}

/* The batch that first delivered a delivery's file. */
static inline uint64_t batch_original(const struct batch_meta *meta)
{
    return meta->original ? meta->original : meta->number;
}

/*
 * A delivery was read under the definition and columns that the table had just before the batch
 * returned here. For a file that an undo delivered again, that is normally its original batch. If
 * `read_as` is 0, the file was read under the newest definition instead.
 */
static inline uint64_t batch_read_as(const struct batch_meta *meta)
{
    return meta->original && meta->read_as ? meta->read_as : meta->number;
}

/* The newest batch before this one that no restore, up to this one, has taken back. */
static inline uint64_t batch_previous_in_effect(const struct batch_meta *meta)
{
    bool is_restore = meta->kind == BATCH_RESTORE && meta->status == STATUS_APPLIED;

    return is_restore ? min(meta->restored, meta->number - 1) : meta->number - 1;
}

/*
 * Lists, oldest first, the deliveries after batch `floor` that are in effect after batch `head`:
 * applied, and not taken back by a restore.
 */
int batch_list_in_effect(struct kv *kv, uint64_t table, uint64_t floor, uint64_t head,
                         struct number_list *list);

/* Lists, sorted, the metadata blobs that are the edits of the batches from `first` on. */
int batch_list_edits(struct kv *kv, uint64_t table, uint64_t first, struct number_list *blobs);

void view_sizes_add(struct view_sizes *sizes, const struct view_sizes *more);
void view_sizes_subtract(struct view_sizes *sizes, const struct view_sizes *less);

/* How much of `added` is still in the views, after subtracting what has expired in `state`. */
struct view_sizes view_sizes_left(const struct view_sizes *added, const struct table_state *state);

const char *batch_status_name(uint64_t status);

enum {
    AUDIT_COLUMNS = 18
};
extern const char *const audit_names[AUDIT_COLUMNS];

/* Adds the batch's line of audit.csv. */
void batch_add_audit_line(const struct batch *batch, struct buffer *out);

/* Adds the same fields, with a separator between them and each text as `add_text` spells it. */
void batch_add_audit_fields(const struct batch *batch,
                            void (*add_text)(struct buffer *, struct slice), char separator,
                            struct buffer *out);

/* Adds `batch,file,`, as lines of rejects.csv and events.csv start. */
void batch_add_prefix(const struct batch *batch, struct buffer *out);
size_t batch_prefix_size(const struct batch *batch);

/* What each stored reject and event lacks of its line. That of a part has its file's name already.
 */
static inline size_t batch_lead_size(const struct batch *batch)
{
    return batch->meta.range.parts ? number_digits(batch->meta.number) + 1
                                   : batch_prefix_size(batch);
}

/* Adds what stands for `file,` in the lines of one of a batch's parts. */
void batch_add_part_field(struct slice file, const char *part, struct buffer *out);

/*
 * Finds a delivery, undone as of batch `head`, that read `source` no further than `end`. Sets
 * `*undone` to its number, or to 0 if there is none.
 */
int batch_find_undone(struct kv *kv, uint64_t table, uint64_t head, uint64_t source, uint64_t end,
                      uint64_t *undone);

extern const struct serial_type read_position_type;
extern const struct serial_type batch_type;

/*
 * Puts an asterisk for each byte of a loaded batch's message that may be a row's: from its first
 * quote to its last, but for the names of columns before them. Its line of audit.csv keeps its
 * size. Returns whether that changes it.
 */
bool batch_mask_message(struct batch *batch);

#endif
