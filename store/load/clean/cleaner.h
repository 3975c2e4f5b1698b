/* One thread's state while it cleans records. */
#ifndef LOAD_CLEAN_CLEANER_H
#define LOAD_CLEAN_CLEANER_H

#include "base/clock.h"
#include "load/clean/infer.h"
#include "load/dedupe/sort_buffer.h"
#include "storage/table/rejects.h"
#include "storage/table/version.h"

/* What stays the same for every record of a file. */
struct cleaning {
    struct kv *kv;
    const struct binding *binding;
    const struct version *version;
    struct slice file_name;
    struct clock_text commit_time;
    struct clock_text event_time;
};

/* Start one as {0}. */
struct cleaner {
    struct cleaning for_file;
    struct sort_buffer *sort_buffer;

    uint64_t sequence_kinds; /* as in struct inferred_state */
    uint64_t ordinal;        /* the next row's key, in an append-only table */
    struct buffer highest;   /* the highest sequence so far, in a snapshot */
    struct type_inference inference;

    struct number_list busy; /* the bound columns that clean_others must look at */

    /* The current record. */
    const struct csv_record *record;
    const struct slice *fields; /* the record's, padded to at least the header's width */
    struct slice *padded;       /* backs `fields` for a short record */
    uint64_t row_number;
    struct reject reject; /* `reject.error` is set if the record was rejected */
    struct buffer message;
    struct slice *values; /* for each bound column that is not taken as written */
    char *scratch;        /* VALUE_MAX bytes for each bound column */
    bool is_altered;      /* some value differs from its field */
    struct buffer head;   /* the encoded key, then the sequence, then any hidden values */
    size_t key_size;
    struct buffer spelled_key; /* a key that has UUIDs, before they were put in lower case */
    char row_number_text[24];
    struct finder finder;
};

static inline void cleaner_note_sequence(struct cleaner *cleaner, struct slice sequence)
{
    if (slice_compare(sequence, buffer_slice(&cleaner->highest)) > 0)
        buffer_set(&cleaner->highest, sequence);
}

#endif
