/*
 * Reconstructs the earlier states of a version's entries, one key at a time.
 *
 * Each entry heads two chains of decisions. Its `batch` leads, by each decision's `previous`,
 * through every decision about the key. Its row's `changed_in` leads, by each before-image's
 * `changed_in`, through only those that changed the row. So the cost depends on the key's own
 * history, not on the number of batches. Ascending keys are fastest. One thread at a time.
 *
 * It caches the chunks of plans that it has read, up to the budget's `cache_size`.
 */
#ifndef STORAGE_TABLE_HISTORY_CURSOR_H
#define STORAGE_TABLE_HISTORY_CURSOR_H

#include "base/clock.h"
#include "storage/table/plan.h"
#include "storage/table/version.h"

/* The members of a batch's record that are needed often enough to cache. */
struct batch_summary {
    uint64_t number;
    uint64_t columns;
    struct clock_text time;
};

struct history_cursor {
    struct kv *kv;
    const struct version *version;
    /* The columns that history_project gives, and the last batch to have reshaped them. */
    const struct column_set *columns;
    uint64_t reshaped;

    struct plan_reader **readers;
    size_t readers_size; /* in bytes */
    size_t last_evicted; /* an index into `readers` */
    struct batch_summary *notes;
    struct known_projection *projections;
    size_t projections_size; /* in bytes */
    struct finder finder;
    struct buffer sequence, text, hidden; /* of the entry being rewound */
    struct buffer before, after;          /* of the change last given */
};

/* The version must outlive it. Rows are projected to the version's own columns. */
void history_init(struct history_cursor *history, struct kv *kv, const struct version *version);
void history_release(struct history_cursor *history);

/* How much memory it holds. Trimming frees all of that, and leaves it ready for use. */
size_t history_footprint(const struct history_cursor *history);
void history_trim(struct history_cursor *history);

/* Results are valid until the next call on `history`. Do not use the decision's `after` text. */
int history_batch_summary(struct history_cursor *history, uint64_t batch,
                          const struct batch_summary **found);
int history_decision(struct history_cursor *history, uint64_t batch, struct slice key,
                     const struct decision **decision);

/* The entry for a key, as finder_find gives it. Valid until history_find or history_change. */
int history_find(struct history_cursor *history, struct slice key, struct entry *entry);

/* Makes an entry what it was after `batch`, under that batch's columns. */
int history_seek_as_of(struct history_cursor *history, struct entry *entry, uint64_t batch);

/* The same, but faster: only `entry->row` is valid afterwards. */
int history_seek_row_as_of(struct history_cursor *history, struct entry *entry, uint64_t batch);

/* Converts a row from the columns of `batch` to `history->columns`. It may still need padding. */
int history_project(struct history_cursor *history, uint64_t batch, struct row *row,
                    struct buffer *room);

/* The projected rows before and after an applied decision that changed one. */
int history_change(struct history_cursor *history, uint64_t batch, const struct decision *decision,
                   struct row *before, struct row *after);

/* The change types in changes.csv of the before and after rows. Each depends on the other row. */
struct slice change_type_before(const struct row *after);
struct slice change_type_after(const struct row *before);

/* Counts what one change by `batch` adds to changes.csv and history.csv. */
void view_sizes_count_change(struct view_sizes *sizes, uint64_t batch, const struct row *before,
                             const struct row *after);

/* Recomputes `changes` and `closed` in `meta->sizes` under `history->columns`. */
int history_measure(struct history_cursor *history, struct batch_meta *meta);

#endif
