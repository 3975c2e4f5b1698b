#include "review/report.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/phrase.h"
#include "format/csv/writer.h"
#include "review/excerpt.h"
#include "review/findings.h"
#include "storage/table/rejects.h"

enum {
    UPDATES_SHOWN = 8,
    OTHERS_SHOWN = 3, /* of inserts, and of deletes */
    SAMPLE_COLUMNS_MAX = 6,
    VALUE_SHOWN_MAX = 60,
    CAUSES_MAX = 20,
};

struct reporting {
    const struct batch *batch;
    struct planned_batch planned;
    struct summary summary;
    struct recent_batches recent;
    json_t *report;
    struct buffer text;
    bool has_failed; /* for lack of memory */

    uint64_t
        to_pass[ACTION_RESHAPE]; /* how many changes of each action go by before the next sample */
    uint64_t stride[ACTION_RESHAPE];
    uint64_t wanted[ACTION_RESHAPE];
};

static json_t *take_text(struct reporting *reporting)
{
    json_t *text = reporting->text.failed ? NULL : json_of_slice(buffer_slice(&reporting->text));

    reporting->text.size = 0;
    return text;
}

static json_t *json_of_field(struct reporting *reporting, struct slice field)
{
    csv_add_unquoted(&reporting->text, field);
    return take_text(reporting);
}

static void append(struct reporting *reporting, json_t *object, const char *list, json_t *item)
{
    reporting->has_failed |= json_array_append_new(json_object_get(object, list), item) != 0;
}

static json_t *json_of_counts(const struct counts *of)
{
    const uint64_t counts[] = {of->rows,     of->inserted,         of->updated,   of->unchanged,
                               of->deleted,  of->delete_noops,     of->late,      of->duplicates,
                               of->rejected, of->snapshot_deletes, of->table_rows};
    struct slice names = slice_of(BATCH_COUNTS);
    json_t *object = json_object();

    slice_take_item(&names, '|');
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const struct slice name = slice_take_item(&names, '|');

        if (json_object_setn_new(object, name.data, name.size,
                                 json_integer((json_int_t)counts[i]))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *make_verdict(struct reporting *reporting, uint64_t rows_before)
{
    const struct batch_meta *meta = &reporting->batch->meta;
    const bool is_applied = meta->status == STATUS_APPLIED;
    const char *start = is_applied                    ? "Applied"
                        : meta->status == STATUS_HELD ? "Held, so nothing has changed"
                                                      : "Only planned, so nothing has changed";

    if (rows_before == meta->counts.table_rows)
        buffer_printf(&reporting->text, "%s. The table %s its ", start,
                      is_applied ? "kept" : "would keep");
    else
        buffer_printf(&reporting->text, "%s. The table %s from %s to ", start,
                      is_applied ? "went" : "would go", phrase_number(rows_before).string);
    buffer_printf(&reporting->text, "%s.",
                  phrase_count(meta->counts.table_rows, "row", "rows").string);
    return take_text(reporting);
}

static json_t *make_next_step(struct reporting *reporting, const char *waiting)
{
    const struct batch *batch = reporting->batch;
    const struct batch_meta *meta = &batch->meta;
    struct slice message = batch->message;
    struct buffer *text = &reporting->text;

    if (meta->status == STATUS_APPLIED && meta->undo) {
        buffer_printf(text,
                      "This is one step of the undo or reread that batch %" PRIu64
                      " began. To take all of that back, write \"restore %" PRIu64
                      "\" to the table's file control.",
                      meta->undo, meta->undo - 1);
    } else if (meta->status == STATUS_APPLIED) {
        buffer_printf(text,
                      "To take it back, write \"%s %" PRIu64 "\" to the table's file control.",
                      meta->kind == BATCH_DELIVERY ? "undo" : "restore",
                      meta->number - (meta->kind != BATCH_DELIVERY));
    } else if (meta->kind == BATCH_RESTORE) {
        slice_take_item(&message, ' ');

        const struct slice command = slice_take_item(&message, ':');
        buffer_printf(text, "To carry it out, write \"%.*s\" to the table's file control.",
                      (int)command.size, command.data);
    } else if (waiting[0]) {
        buffer_printf(text,
                      "To approve it, move %s into the table's folder %s; a copy is no approval. "
                      "To refuse it, delete it.",
                      waiting, meta->range.is_fix ? "fixes" : "staging");
    } else {
        buffer_add_string(text, "Its file no longer waits: it has been approved, removed or "
                                "planned again. See status.txt.");
    }
    return take_text(reporting);
}

static json_t *make_sum(struct reporting *reporting, size_t column, const struct sum *sum)
{
    summary_add_sum(&reporting->summary, column, sum, &reporting->text);
    return reporting->text.size ? take_text(reporting) : json_null();
}

static void add_column(struct reporting *reporting, size_t index)
{
    const struct column_summary *column = &reporting->summary.columns[index];

    if (!column->is_key)
        append(reporting, reporting->report, "columns",
               json_pack("{s:o, s:I, s:I, s:I, s:o, s:o, s:o}", "column",
                         json_of_slice(reporting->planned.columns->items[index].name), "changed",
                         (json_int_t)column->changed, "filled",
                         (json_int_t)column->counts[PATTERN_FILLED], "emptied",
                         (json_int_t)column->counts[PATTERN_EMPTIED], "sum_before",
                         make_sum(reporting, index, &column->before), "sum_after",
                         make_sum(reporting, index, &column->after), "example",
                         json_of_slice(column_summary_example(column))));
}

/* The most changed come first. */
static int add_columns(struct reporting *reporting)
{
    const struct summary *summary = &reporting->summary;
    size_t *order = memory_zeroed(summary->count, sizeof *order);

    if (!order)
        return ENOMEM;

    const size_t count = summary_rank(summary, order, summary->count);
    for (size_t i = 0; i < count; i++)
        add_column(reporting, order[i]);
    for (size_t i = 0; i < summary->count; i++)
        if (!summary->columns[i].changed)
            add_column(reporting, i);
    memory_free(order);
    return 0;
}

static json_t *make_excerpt(struct reporting *reporting, struct slice field, struct slice other)
{
    excerpt_add(&reporting->text, field, other, VALUE_SHOWN_MAX);
    return take_text(reporting);
}

static int add_sample(struct reporting *reporting, const struct decision *decision)
{
    struct slice names = decision->changed_columns;
    struct difference difference;
    json_int_t count = 0;
    struct row before;
    struct row after;

    const int err = planned_batch_rows(&reporting->planned, decision, &before, &after);
    if (err)
        return err;
    planned_batch_add_key(&reporting->planned, decision, &reporting->text);
    reporting->text.size -= min(reporting->text.size, 1);

    json_t *sample = json_pack("{s:o, s:o, s:[]}", "key", take_text(reporting), "action",
                               json_of_slice(action_name(decision->action)), "changes");
    struct differences rest = {before.text, after.text};
    while (planned_batch_next_shown(&reporting->planned, decision, &rest, &names, &difference))
        if (count++ < SAMPLE_COLUMNS_MAX)
            append(
                reporting, sample, "changes",
                json_pack("{s:o, s:o, s:o}", "column",
                          json_of_slice(reporting->planned.columns->items[difference.column].name),
                          "before", make_excerpt(reporting, difference.before, difference.after),
                          "after", make_excerpt(reporting, difference.after, difference.before)));
    reporting->has_failed |= json_object_set_new(sample, "columns", json_integer(count)) != 0;
    append(reporting, reporting->report, "samples", sample);
    return 0;
}

static int consider_sample(void *context, const struct decision *decision)
{
    struct reporting *reporting = context;
    const enum load_action action = decision->action;
    const uint64_t *wanted = reporting->wanted;

    if (!wanted[ACTION_INSERT] && !wanted[ACTION_UPDATE] && !wanted[ACTION_DELETE_CANDIDATE])
        return KV_STOP;
    if (action >= ACTION_RESHAPE || !wanted[action] || reporting->to_pass[action]--)
        return 0;
    reporting->wanted[action]--;
    reporting->to_pass[action] = reporting->stride[action] - 1;
    return add_sample(reporting, decision);
}

/* They are spread evenly over the keys. */
static int add_samples(struct reporting *reporting)
{
    const struct counts *of = &reporting->batch->meta.counts;
    const uint64_t counts[ACTION_RESHAPE] = {[ACTION_INSERT] = of->inserted,
                                             [ACTION_UPDATE] = of->updated,
                                             [ACTION_DELETE_CANDIDATE] =
                                                 of->deleted + of->snapshot_deletes};

    for (size_t action = 0; action < COUNT_OF(counts); action++) {
        reporting->wanted[action] =
            min(counts[action], action == ACTION_UPDATE ? UPDATES_SHOWN : OTHERS_SHOWN);
        reporting->stride[action] = counts[action] / max(reporting->wanted[action], 1);
    }
    return planned_batch_walk(&reporting->planned, consider_sample, reporting);
}

/* `causes` has the error and the column of each cause so far, as rejects.csv spells them. */
static void count_reject(struct reporting *reporting, const struct stored_reject *reject,
                         struct buffer *causes, uint64_t *counts)
{
    size_t at = 0;

    for (struct unpack in = unpack_of(buffer_slice(causes)); unpack_has_more(&in); at++) {
        const struct slice error = unpack_slice(&in);

        if (slice_equal(unpack_slice(&in), reject->column) && slice_equal(error, reject->error))
            break;
    }
    if (at == CAUSES_MAX || counts[at]++)
        return;
    pack_slice(causes, reject->error);
    pack_slice(causes, reject->column);
    append(reporting, reporting->report, "rejects",
           json_pack("{s:o, s:o, s:o, s:I, s:o}", "error", json_of_slice(reject->error), "column",
                     json_of_field(reporting, reject->column), "part",
                     json_of_field(reporting, reject->part), "line", (json_int_t)reject->line,
                     "message", json_of_field(reporting, reject->message)));
}

static int add_rejects(struct reporting *reporting)
{
    const struct table *table = reporting->planned.version->table;
    struct reject_reader reader = {table->db, table->id, &reporting->batch->meta};
    const json_t *list = json_object_get(reporting->report, "rejects");
    uint64_t counts[CAUSES_MAX] = {0};
    struct buffer causes = {0};
    struct stored_reject reject;
    int err;

    while (!(err = reject_reader_next(&reader, &reject)) && reject.line && !causes.failed)
        count_reject(reporting, &reject, &causes, counts);
    for (size_t i = 0; i < json_array_size(list); i++)
        reporting->has_failed |= json_object_set_new(json_array_get(list, i), "rows",
                                                     json_integer((json_int_t)counts[i])) != 0;
    reporting->has_failed |= causes.failed;
    reject_reader_release(&reader);
    buffer_release(&causes);
    return err;
}

static int start_report(struct reporting *reporting, struct table *table, const char *waiting)
{
    const struct batch *batch = reporting->batch;
    const struct batch_meta *meta = &batch->meta;
    struct batch_meta before;

    int err = batch_load_meta(&before, table->db, table->id, meta->number - 1);
    if (!err)
        err = recent_batches_load(&reporting->recent, table, meta->number);
    if (err)
        return err;
    reporting->report = json_pack(
        "{s:o, s:I, s:s, s:o, s:o, s:s, s:o, s:o, s:o, s:I, s:o, s:[], s:[], s:[], s:[], s:[]}",
        "table", json_of_text(table_name(table).string), "batch", (json_int_t)meta->number,
        "status", batch_status_name(meta->status), "file", json_of_slice(batch->file), "user",
        json_of_slice(batch->user), "time", clock_format(meta->time).string, "message",
        json_of_slice(batch->message), "verdict", make_verdict(reporting, before.state.rows.rows),
        "next_step", make_next_step(reporting, waiting), "rows_before",
        (json_int_t)before.state.rows.rows, "counts", json_of_counts(&meta->counts), "findings",
        "columns", "samples", "rejects", "recent");
    for (size_t i = reporting->recent.count; i-- > 0;)
        append(reporting, reporting->report, "recent",
               json_pack("{s:I, s:o}", "batch", (json_int_t)reporting->recent.items[i].number,
                         "counts", json_of_counts(&reporting->recent.items[i].counts)));
    return reporting->report ? 0 : error_plain(ENOMEM);
}

int report_make(const struct version *version, const struct batch *batch, const char *waiting,
                json_t **report)
{
    struct reporting *reporting = memory_zeroed(1, sizeof *reporting);

    if (!reporting)
        return ENOMEM;
    reporting->batch = batch;

    int err = planned_batch_open(&reporting->planned, version, &batch->meta);
    if (!err)
        err = start_report(reporting, version->table, waiting);
    if (!err)
        err = summary_make(&reporting->summary, &reporting->planned, SUMMARY_ALL);
    if (!err)
        err = findings_add(json_object_get(reporting->report, "findings"), &reporting->summary,
                           &reporting->recent);
    if (!err)
        err = add_columns(reporting);
    if (!err)
        err = add_samples(reporting);
    if (!err)
        err = add_rejects(reporting);
    if (!err && reporting->has_failed)
        err = error_plain(ENOMEM);
    if (err)
        json_decref(reporting->report);
    *report = err ? NULL : reporting->report;
    summary_release(&reporting->summary);
    planned_batch_release(&reporting->planned);
    buffer_release(&reporting->text);
    memory_free(reporting);
    return err;
}
