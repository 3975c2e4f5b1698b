/* summary.csv: what a batch does to each column. */
#include <inttypes.h>

#include "format/csv/writer.h"
#include "review/summary.h"
#include "view/view.h"

enum {
    MOST_CHANGED_SHOWN = 4
};

static void add_line(struct summary *summary, size_t index, struct buffer *out)
{
    const struct column_summary *column = &summary->columns[index];

    csv_add_field(out, summary->planned->columns->items[index].name);
    buffer_printf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", column->changed,
                  column->counts[PATTERN_FILLED], column->counts[PATTERN_EMPTIED]);
    summary_add_sum(summary, index, &column->before, out);
    buffer_add_char(out, ',');
    summary_add_sum(summary, index, &column->after, out);
    buffer_add_char(out, ',');
    csv_add_field(out, column_summary_example(column));
    buffer_add_char(out, '\n');
}

static int fill_summary(struct view *view)
{
    struct planned_batch planned;
    struct summary summary = {0};

    int err = planned_batch_open(&planned, view->version, &view->batch.meta);
    if (!err)
        err = summary_make(&summary, &planned, SUMMARY_ALL);
    buffer_add_string(&view->head, "column,changed,filled,emptied,sum_before,sum_after,example\n");
    for (size_t i = 0; i < summary.count && !err; i++)
        if (!summary.columns[i].is_key)
            add_line(&summary, i, &view->head);
    summary_release(&summary);
    planned_batch_release(&planned);
    return err;
}

const struct view_type summary_view = {VIEW_FIXED, view_prepare_planned, fill_summary};

int view_add_most_changed(const struct version *version, const struct batch_meta *meta,
                          struct buffer *out)
{
    size_t order[MOST_CHANGED_SHOWN];
    struct planned_batch planned;
    struct summary summary = {0};

    if (!meta->counts.updated || !batch_has_planned_rows(meta))
        return 0;

    int err = planned_batch_open(&planned, version, meta);
    if (!err)
        err = summary_make(&summary, &planned, SUMMARY_COUNTS);

    const size_t count = err ? 0 : summary_rank(&summary, order, MOST_CHANGED_SHOWN);
    for (size_t i = 0; i < count; i++) {
        const struct column_summary *column = &summary.columns[order[i]];

        buffer_printf(out, "%s%s %" PRIu64, i ? ", " : "    most changed: ",
                      slice_escape(planned.columns->items[order[i]].name).string, column->changed);
        if (column->counts[PATTERN_EMPTIED])
            buffer_printf(out, " (%" PRIu64 " emptied)", column->counts[PATTERN_EMPTIED]);
    }
    buffer_add_string(out, count ? "\n" : "");
    summary_release(&summary);
    planned_batch_release(&planned);
    return err;
}
