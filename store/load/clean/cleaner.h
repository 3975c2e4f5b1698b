/*
 * One thread's state while it cleans record batches.
 *
 * Each rule is a kernel: it takes one column and a selection of the batch's rows, and drops from
 * the selection the rows that it rejects. A row keeps its first reject, so the order of the kernels
 * decides which of its faults is reported.
 */
#ifndef LOAD_CLEAN_CLEANER_H
#define LOAD_CLEAN_CLEANER_H

#include "base/clock.h"
#include "expr/evaluator.h"
#include "format/reader.h"
#include "load/clean/currencies.h"
#include "load/clean/infer.h"
#include "load/clean/lookups.h"
#include "load/clean/scope.h"
#include "load/dedupe/sort_buffer.h"
#include "storage/table/rejects.h"
#include "storage/table/version.h"

/* What all the cleaners of one file share. */
struct clean_context {
    struct kv *kv;
    const struct binding *binding;
    const struct version *version;
    struct lookups *lookups;
    struct scope *scope;
    const char *part;       /* its name, in a batch of parts; else NULL */
    size_t part_field_size; /* what that name adds to each line of events.csv */
    uint64_t lines_before;  /* in the batch's earlier parts */
    bool only_counts;       /* the rows were loaded before, and only take their $occurrence */
    struct slice file_name;
    struct clock_text commit_time;
    struct clock_text event_time;
    uint64_t ordinal_base; /* an append-only table's key is this plus the row's line */
    bool drops_currency;
};

struct cleaner;

/* Where a cleaner's results go. Rejects come in the order of the file. */
struct clean_output {
    struct sort_buffer *sort_buffer;
    int (*take_reject)(void *context, const struct reject *reject);
    void *context;
    /* If set, it is shown some checked rows of the batch in hand, and nothing else is passed on. */
    int (*inspect)(void *context, const struct cleaner *cleaner, size_t from, size_t to);
};

/* What has been made of one record of the batch in hand. */
struct clean_row {
    struct buffer sort_key; /* the encoded key, then the sequence, then any hidden values */
    uint32_t key_size;
    uint32_t key_text_size; /* of the key's values, before they are encoded */
    bool has_empty_key_part;
    bool is_delete;
    bool is_altered; /* some value differs from its field */
    bool is_rejected;
};

/* The parts of that which few rows or tables need. */
struct clean_row_extra {
    struct reject reject;
    struct buffer message;
    struct buffer record;      /* as text */
    struct buffer spelled_key; /* a key that has UUIDs, before they were put in lower case */
    char row_number[24];
    char place[24];
    char cause[128];
};

/* The rows that have broken one EXPECT which does not reject them. */
struct violations {
    uint64_t count;
    uint64_t first_place;
    uint64_t first_line;
    const char *first_part;
    uint64_t in_hand; /* the rows of the batch in hand, which are not counted yet */
};

/* Start one as {0}. */
struct cleaner {
    struct clean_context file;
    struct clean_output output;

    /* What it has learned from the rows so far. */
    uint64_t sequence_kinds; /* as in struct inferred_state */
    struct buffer highest;   /* sequence, of a snapshot */
    struct type_inference inference;
    struct currencies currencies;
    struct violations *violations; /* for each EXPECT */
    bool has_unread_key;           /* a record that could not be split into fields gave none */

    struct number_list checked; /* the bound columns outside the key that have a rule to meet */
    struct finder finder;
    struct buffer region_name;

    /* For a definition that has expressions. */
    struct evaluator evaluator;
    size_t *item_columns; /* the bound column of each item of SELECT */
    struct finder *lookup_finders;
    int lookup_error;
    bool reads_empty; /* for a trial: every input is empty */

    /* About the batch in hand. */
    const struct record_batch *batch;
    bool heeds_types;             /* a field that it says is typed may read otherwise than text */
    uint64_t left_out;            /* a bit for each row that WHERE has left out */
    uint64_t first_number;        /* the $row_number of its row 0 */
    uint64_t tentative_kinds;     /* `sequence_kinds`, unless the row that set them is rejected */
    const struct slice **columns; /* each bound column's values: in `values`, or the batch's own */
    struct slice *values;
    char *scratch; /* for the text of values that are respelled */
    size_t scratch_used;
    struct clean_row rows[RECORD_BATCH_ROWS];
    struct clean_row_extra extras[RECORD_BATCH_ROWS];
};

/* Rejects a row, unless it already is, and returns false. `value` is quoted before `cause`. */
bool cleaner_reject(struct cleaner *cleaner, size_t row, const char *error, struct slice column,
                    struct slice value, const char *cause) __attribute__((cold));

/* A row's line, counted through all the parts of its batch. */
static inline uint64_t cleaner_place(const struct cleaner *cleaner, size_t row)
{
    return cleaner->file.lines_before + cleaner->batch->records[row].line;
}

/* The error for a value that its column cannot take. */
static inline const char *cleaner_error_for(const struct bound_column *column)
{
    return column->is_sequence && !column->is_key ? "bad_sequence" : "bad_value";
}

/* The column that a kernel works on. */
struct operand {
    const struct bound_column *bound;
    const struct slice *fields; /* or NULL if the file lacks it */
    struct slice *values;
    size_t part; /* of the sequence, where that matters */
};

static inline struct operand cleaner_operand(const struct cleaner *cleaner, size_t index)
{
    const struct bound_column *bound = &cleaner->file.binding->bound[index];

    return (struct operand){
        bound, bound->field == NO_FIELD ? NULL : record_batch_column(cleaner->batch, bound->field),
        cleaner->values + index * cleaner->batch->capacity};
}

/* Returns true, or else what cleaner_reject does. */
typedef bool rule_fn(struct cleaner *cleaner, size_t row, const struct operand *operand);

/* Runs a rule as a kernel. Inlined, so that the rule is too. */
static ALWAYS_INLINE void cleaner_filter(struct cleaner *cleaner, struct selection *selection,
                                         rule_fn *rule, struct operand operand)
{
    const size_t count = selection->count;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        const uint16_t row = selection->rows[i];

        if (rule(cleaner, row, &operand))
            selection->rows[kept++] = row;
    }
    selection->count = kept;
}

static inline void cleaner_note_sequence(struct cleaner *cleaner, struct slice sequence)
{
    if (slice_compare(sequence, buffer_slice(&cleaner->highest)) > 0)
        buffer_set(&cleaner->highest, sequence);
}

/* Sets the selected rows of `cleaner->columns[index]`. The file or the system must give it. */
void values_clean(struct cleaner *cleaner, struct selection *selection, size_t index);

/* Drops the rows that WHERE leaves out. It keeps those that it rejects, and those rejected already.
 */
void where_filter(struct cleaner *cleaner, struct selection *selection);

/* This comes next, and takes rows that are rejected already: a snapshot needs their keys too. */
void sort_key_add_key(struct cleaner *cleaner, struct selection *selection);
void sort_key_add_sequence(struct cleaner *cleaner, struct selection *selection);

/* The rows, of those whose bits are set, that DELETE WHEN holds for. A trial rejects none. */
uint64_t deletes_find(struct cleaner *cleaner, uint64_t rows, bool is_trial);

/* Rejects the rows that break a rule, or sets `in_hand`; and then counts those that are kept. */
void expectations_check(struct cleaner *cleaner, struct selection *selection);
void expectations_count(struct cleaner *cleaner, const struct selection *kept);

/* Adds to a message how many rows have broken a rule. */
void expectations_describe(const struct cleaner *cleaner, size_t rule, struct buffer *out);

/*
 * The selected rows have keys. A rejected one is left out, or in a snapshot only keeps its key from
 * being deleted.
 */
int emit_rows(struct cleaner *cleaner, const struct selection *selection);

#endif
