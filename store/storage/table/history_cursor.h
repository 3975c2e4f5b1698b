/*
 * Goes back from a version's entries to what they were, one key at a time.
 *
 * Each entry heads two chains of decisions. Its `batch` leads, by each decision's `previous`,
 * through every decision about the key. Its row's `since` leads, by each before-image's `since`,
 * through only those that changed the row. So a key's past costs its own length, however many
 * batches the table has had. Keys that ascend are quickest. One thread at a time.
 *
 * It caches the chunks of plans that it has read, up to the budget's `cache_size`.
 */
#ifndef STORAGE_TABLE_HISTORY_CURSOR_H
#define STORAGE_TABLE_HISTORY_CURSOR_H

#include "base/clock.h"
#include "storage/table/plan.h"
#include "storage/table/version.h"

/* What is often wanted of a batch's record. */
struct batch_note {
    uint64_t number;
    uint64_t layout;
    struct clock_text time;
};

struct past {
    const struct version *version;
    /* The columns that past_project gives, and the last batch to have reshaped them. */
    const struct layout *layout;
    uint64_t reshaped;

    struct plan_reader **readers;
    size_t readers_size; /* in bytes */
    size_t last_evicted; /* a place in `readers` */
    struct batch_note *notes;
    struct known_projection *projections;
    size_t projections_size; /* in bytes */
    struct finder finder;
    struct buffer sequence, text, unseen; /* of the entry being rewound */
    struct buffer before, after;          /* of the change last given */
};

/* The version must outlive it. Rows are projected to the version's own columns. */
void past_init(struct past *past, const struct version *version);
void past_release(struct past *past);

/* How much memory it holds. Trimming frees all of that, and leaves it ready for use. */
size_t past_footprint(const struct past *past);
void past_trim(struct past *past);

/* Whatever these give lasts until the next call on `past`. The decision lacks its after row. */
int past_note(struct past *past, uint64_t batch, const struct batch_note **found);
int past_decision(struct past *past, uint64_t batch, struct text key,
                  const struct decision **decision);

/*
 * The version's entry for a key, or one of zeros. It lasts until the next past_find or past_change.
 */
int past_find(struct past *past, struct text key, struct entry *entry);

/* Makes an entry what it was after `batch`, under that batch's columns. */
int past_rewind(struct past *past, struct entry *entry, uint64_t batch);

/* The same, but quicker, and right only about the row. */
int past_rewind_row(struct past *past, struct entry *entry, uint64_t batch);

/* Turns a row under the columns of `batch` into one that padding fits to `past->layout`. */
int past_project(struct past *past, uint64_t batch, struct row *row, struct buffer *room);

/* The projected rows before and after an applied decision that changed one. */
int past_change(struct past *past, uint64_t batch, const struct decision *decision,
                struct row *before, struct row *after);

/* What changes.csv calls the lines for a change's rows. */
struct text change_type_before(const struct row *after);
struct text change_type_after(const struct row *before);

/* Counts what one change by `batch` adds to changes.csv and history.csv. */
void volume_count_change(struct volume *volume, uint64_t batch, const struct row *before,
                         const struct row *after);

/* Replaces the changes and closed of `facts->volume` by what they come to under `past->layout`. */
int past_measure(struct past *past, struct batch_facts *facts);

#endif
