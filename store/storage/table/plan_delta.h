/*
 * A chunk of a plan, stored as a delta of a key list. In a full file most keys get the same
 * decision, the chunk's usual one, and differ only in their line. Such a key is not stored if the
 * list has it. All other decisions are stored whole, so they can be read without the list.
 *
 *   byte    1, which starts no zstd frame
 *   number  the key list
 *   number  the usual decision's action and flags
 *   slice   its fields after the line
 *   slice   the first key that has it
 *   planes  from that key on, how many of the list's keys have it, then how many do not, and so on
 *   planes  for each that has it, the zigzag step to its line from the list's
 *   rest    a zstd frame of the others: a prefixed key, flags, line, and the other fields as a
 * slice
 */
#ifndef STORAGE_TABLE_PLAN_DELTA_H
#define STORAGE_TABLE_PLAN_DELTA_H

#include "storage/table/key_list.h"

/* A decision as a plan's chunk holds it: see plan.h. */
struct packed_decision {
    struct slice key;
    uint64_t flags;
    uint64_t line;
    struct slice details;
};

static inline bool decisions_are_alike(const struct packed_decision *a,
                                       const struct packed_decision *b)
{
    return a->flags == b->flags && slice_equal(a->details, b->details);
}

/* Encodes a plan's chunks in order. Set `list` as for reading it, and zero the rest. */
struct plan_delta_encoder {
    struct key_list_reader list;
    struct buffer first_key;
    struct number_list runs;
    struct number_list lines;
    uint64_t run_end; /* the list's `steps` just after the last key that was left out */
    struct buffer others;
    struct prefixed_key other_key;
};

/* Add each of a chunk's decisions, and then finish it, which replaces the contents of `record`. */
int plan_delta_add(struct plan_delta_encoder *encoder, const struct packed_decision *decision,
                   bool is_usual);
int plan_delta_finish(struct plan_delta_encoder *encoder, const struct packed_decision *usual,
                      struct buffer *record);
void plan_delta_encoder_release(struct plan_delta_encoder *encoder);

/* Whether a chunk's record is a delta. If so, it gives the usual decision's action and flags. */
bool plan_delta_open(struct slice record, uint64_t *usual_flags);

/* Replaces `chunk` with the decisions of a delta: all, or only those that are stored whole. */
int plan_delta_expand(struct kv *kv, uint64_t table, struct slice record, bool wants_all,
                      struct buffer *chunk);

#endif
