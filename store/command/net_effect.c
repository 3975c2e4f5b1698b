#include "command/net_effect.h"

#include "load/apply/merge.h"

struct comparison {
    const struct version *now;
    const struct version *outcome;
    struct finder stored;

    /*
     * In a table without a key, a row that is delivered again gets a new place at the end. So the
     * rows that go are paired off, in order, with equal ones that come.
     */
    bool pairs_rows;
    struct finder added;
    struct entry next_added; /* the first that has no partner yet; it has no key after the last */
    struct buffer key;
};

/* Moves on to the first row, from the key in hand, that the trial has written. */
static int find_added(struct comparison *comparison)
{
    const struct table *table = comparison->now->table;
    struct entry *entry = &comparison->next_added;

    for (;;) {
        int err = buffer_status(&comparison->key);

        if (!err)
            err = finder_seek(&comparison->added, table->db, table->id, comparison->outcome->blocks,
                              buffer_slice(&comparison->key), entry);
        if (err || !entry->key.size)
            return err;
        buffer_set(&comparison->key, entry->key);
        buffer_add_char(&comparison->key, '\0');
        if (row_is_live(&entry->row) && entry->batch > version_number(comparison->now))
            return 0;
    }
}

/* Whether a row that goes or comes has a partner, so that the two make no difference. */
static int pair_off(struct comparison *comparison, const struct entry *wanted,
                    const struct row *stored, struct merge_room *room, bool *is_paired)
{
    const struct entry *next = &comparison->next_added;

    if (row_is_live(&wanted->row)) {
        *is_paired = !next->key.size || slice_compare(wanted->key, next->key) < 0;
        return 0;
    }
    *is_paired = next->key.size && !rows_differ(comparison->outcome->columns, NULL, stored->text,
                                                next->row.text, room);
    return *is_paired ? find_added(comparison) : 0;
}

static int compare_key(void *context, const struct entry *wanted, const struct sort_item *winner,
                       struct merge_room *room, struct merge_result *result)
{
    struct comparison *comparison = context;
    const struct table *table = comparison->now->table;
    const struct column_set *columns = comparison->outcome->columns;
    struct decision *decision = &result->decision;
    bool is_paired = false;
    struct entry stored;

    (void)winner;
    if (wanted->batch <= version_number(comparison->now))
        return 0;

    int err = finder_find(&comparison->stored, table->db, table->id, comparison->now->blocks,
                          wanted->key, &stored);
    result->shown = stored.row;
    if (err || (!row_is_live(&wanted->row) && !row_is_live(&stored.row)))
        return err;
    if (row_is_live(&wanted->row) && row_is_live(&stored.row)) {
        result->is_decided = rows_differ(columns, NULL, stored.row.text, wanted->row.text, room);
        return result->is_decided
                   ? merge_result_update(result, room, columns->count, wanted->row.hidden)
                   : 0;
    }
    if (comparison->pairs_rows)
        err = pair_off(comparison, wanted, &stored.row, room, &is_paired);
    result->is_decided = decision->changes_row = !is_paired;
    decision->action = row_is_live(&wanted->row) ? ACTION_INSERT : ACTION_DELETE_CANDIDATE;
    decision->reason = slice_of(row_is_live(&wanted->row) ? "the row would be there"
                                                          : "the row would not be there");
    decision->after = wanted->row;
    return err;
}

int net_effect_plan(struct table_txn *txn, const struct version *outcome)
{
    struct comparison comparison = {txn->base, outcome,
                                    .pairs_rows = !version_schema(outcome)->key.count};
    struct counts *counts = &txn->batch.meta.counts;

    txn_set_columns(txn, outcome->columns);

    int err = comparison.pairs_rows ? find_added(&comparison) : 0;
    if (!err && outcome->blocks)
        err = merge_run(txn, &(struct merge_request){.rule = compare_key,
                                                     .context = &comparison,
                                                     .visits_all = true,
                                                     .walked = outcome});
    counts->rows = counts->inserted + counts->updated + counts->deleted;
    finder_release(&comparison.stored);
    finder_release(&comparison.added);
    buffer_release(&comparison.key);
    return err;
}
