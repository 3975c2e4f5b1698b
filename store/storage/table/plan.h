/*
 * A batch's plan: one decision for each key, in key order, with what the decision replaced. Plans,
 * changes, history, time travel and restores all come from these.
 *
 * It is stored in chunks, each a zstd frame keyed by its last key. A decision is:
 *
 *   number  how many bytes the key shares with the one before it in the chunk
 *   slice   the rest of the key
 *   number  the action, plus 8 times these bits: 1 changes_row, 2 leaves_row, 4 has a previous,
 *           8 has_sequence, 16 has a reason, 32 has duplicates, 64 has_after, 128 has a before,
 *           256 has a spelling
 *   number  line
 *   number  previous                           (each of the rest only if its bit is set)
 *   number  duplicates
 *   slices  changed_columns, reason
 *   slice   sequence
 *   row     before                             (else it is all zeros)
 *   numbers how many bytes the after row's text shares with the start, and the end, of the before's
 *   row     after, without those bytes
 *   slice   spelling
 *
 * A row is two numbers, changed_in and fields, then, if it has fields, two slices, text and hidden.
 *
 * Compaction may store a chunk in a shorter form, which reads the same: see plan_delta.h.
 */
#ifndef STORAGE_TABLE_PLAN_H
#define STORAGE_TABLE_PLAN_H

#include "base/hash.h"
#include "storage/block/block.h"
#include "storage/table/definition.h"
#include "storage/table/plan_delta.h"

/* These numbers are stored. */
enum load_action {
    ACTION_INSERT = 0,
    ACTION_UPDATE = 1,
    ACTION_UNCHANGED = 2,
    ACTION_DELETE_CANDIDATE = 3,
    ACTION_LATE = 4,
    ACTION_RESHAPE = 5, /* the same row under other columns, or a version; no view shows it */
};

struct decision {
    struct slice key;
    struct slice spelling; /* the key as its row has it, if that differs: see uuid_key.h */
    enum load_action action;
    uint64_t line; /* 0 if no line of a file asked for it */
    uint64_t duplicates;
    struct slice changed_columns;
    struct slice reason; /* empty for the action's usual one */

    uint64_t previous; /* the batch of the key's decision before this one, or 0 */
    bool has_sequence; /* it changed the remembered sequence; `sequence` is the old one */
    struct slice sequence;
    bool changes_row;  /* it inserted, updated or deleted the row, or would */
    struct row before; /* under the columns of the batch before, or the planned ones if it is not
                          applied */
    bool leaves_row;   /* it changed the row, and there is one afterwards */
    bool has_after; /* false for a large batch's inserts, whose rows are looked up in the table */
    struct row after;
};

/* As in plan.csv. Not for a reshape. */
struct slice action_name(enum load_action action);

/* Whether a decision's `changed_columns`, or what is left of them, has a name. If so, it is passed.
 */
bool changed_columns_take(struct slice *names, struct slice name);

/* Adds a decision's line of plan.csv; nothing for a reshape. */
void decision_add_line(const struct decision *decision, const struct definition *definition,
                       struct buffer *out);
size_t decision_line_size(const struct decision *decision, const struct definition *definition);

/* An append-only table's keys are hidden and shift with every batch, so they are left out. */
static inline uint64_t decision_hash(const struct decision *decision,
                                     const struct definition *definition)
{
    return hash_slice(definition->schema->key.count ? decision->key : (struct slice){0},
                      (decision->line * 8 + decision->action) ^ decision->duplicates << 44);
}

/* What a decision adds to the fingerprint of its plan, given its hash. */
static inline uint64_t decision_fingerprint(const struct decision *decision, uint64_t hash)
{
    return decision->reason.size ? hash_slice(decision->reason, hash) : hash;
}

/* Adds plan.csv's header. `definition` may be NULL. */
void plan_add_header(const struct definition *definition, struct buffer *out);

/* Writes a key range of a plan to a write batch. Set the first four members; zero the rest. */
struct plan_writer {
    uint64_t table;
    uint64_t batch;
    struct buffer *write_batch;
    bool is_hasty; /* its chunks go to a segment, so compaction will see them */

    struct buffer chunk;
    size_t text_size; /* how much of the chunk is rows and reasons */
    struct buffer frame;
    struct prefixed_key key;
};

int plan_writer_add(struct plan_writer *writer, const struct decision *decision);

/* Ends the current chunk. The writer may then start another key range, earlier or later. */
int plan_writer_flush(struct plan_writer *writer);
void plan_writer_release(struct plan_writer *writer);

/* Adds a chunk's record to a write batch again, compressed harder unless it is a delta. */
int plan_compact_chunk(struct buffer *write_batch, const struct kv_key *kv_key,
                       struct slice record);

/* Reads a plan. Start one as {0}. A decision lasts until the next call. */
struct plan_reader {
    struct kv *kv;
    uint64_t table;
    uint64_t batch;
    bool omits_after;   /* set it to save memory; the text of after rows is then not to be used */
    bool wants_changes; /* set it to save time; plan_reader_load_after may then omit `unchanged` */

    struct buffer chunk;
    struct buffer after;    /* room for any after row of the chunk */
    struct buffer last_key; /* of the chunk; empty if none is loaded */
    bool is_partial;        /* some of the chunk's decisions are omitted */
    struct unpack rest;
    const char *decision_at; /* in `chunk` */
    struct decision decision;
    struct prefixed_key key;
};

void plan_reader_start(struct plan_reader *reader, struct kv *kv, uint64_t table, uint64_t batch);
void plan_reader_release(struct plan_reader *reader);

/* How much memory its buffers take. */
size_t plan_reader_footprint(const struct plan_reader *reader);

/* Loads the first chunk whose keys are all after `key`, which may be empty, if there is one. */
int plan_reader_load_after(struct plan_reader *reader, struct slice key, bool *found);

/* The chunk's next decision, or NULL. */
const struct decision *plan_reader_next(struct plan_reader *reader);

/* The decision that plan_reader_next last gave, as it is stored. */
struct packed_decision plan_reader_packed(const struct plan_reader *reader);

/* Goes back to the start of the chunk. */
void plan_reader_rewind(struct plan_reader *reader);

/* The decision about a key, quickly if keys ascend. NULL if the plan has none. */
int plan_reader_look_up(struct plan_reader *reader, struct slice key,
                        const struct decision **decision);

/* The same for a key that the plan must have: EUCLEAN if it does not. */
int plan_reader_find(struct plan_reader *reader, struct slice key,
                     const struct decision **decision);

/*
 * After a successful plan_reader_find: frees all of the chunk except that decision, which stays
 * valid, and `size` bytes after it. Only plan_reader_find may then continue in this chunk.
 */
int plan_reader_shorten(struct plan_reader *reader, size_t size);

#endif
