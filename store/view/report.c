/* report.html, and the report behind it. */
#include "review/report.h"

#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "review/page.h"
#include "review/planned_batch.h"
#include "view/unapplied.h"
#include "view/view.h"

static int note_if_waiting(void *context, const char *path, const struct batch *batch)
{
    struct view *view = context;

    if (batch && batch->meta.number == view->batch.meta.number)
        buffer_set(&view->subject, slice_of(path));
    return buffer_status(&view->subject);
}

/* The page says how to approve its file, so it changes when that moves. */
static int prepare_report(struct view *view)
{
    size_t left_out;
    int err = view_prepare_planned(view);

    if (!err && view->batch.meta.status != STATUS_APPLIED)
        err = unapplied_visit(view->table, SIZE_MAX, note_if_waiting, view, &left_out);
    view->stamp = hash_slice(buffer_slice(&view->subject),
                             hash_slice(slice_of(table_name(view->table).string), 0));
    return err;
}

static int fill_report(struct view *view)
{
    json_t *report;
    const int err =
        report_make(view->version, &view->batch, buffer_string(&view->subject), &report);

    if (err)
        return err;
    page_add(&view->head, report);
    json_decref(report);
    return 0;
}

const struct view_type report_view = {VIEW_FIXED, prepare_report, fill_report};

/* `*number` may be 0, for the newest batch that was meant to change rows. */
static int find_batch(const struct version *version, uint64_t *number)
{
    const struct table *table = version->table;
    const bool is_given = *number != 0;
    struct batch batch = {0};
    int err = 0;

    if (*number > version_number(version))
        return error_set(ENOENT, "there is no batch %" PRIu64 "; the newest is %" PRIu64, *number,
                         version_number(version));
    for (*number = is_given ? *number : version_number(version); *number; --*number) {
        err = batch_load(&batch, table->db, table->id, *number);
        if (err || is_given || batch.meta.kind == BATCH_DELIVERY ||
            batch.meta.kind == BATCH_RESTORE)
            break;
    }
    if (!err && !*number)
        err = error_set(ENOENT, "no file has been delivered yet");
    else if (!err && *number < version_state(version)->first_batch)
        err = error_set(ENOENT, "batch %" PRIu64 " has expired", *number);
    else if (!err && batch.meta.status == STATUS_FAILED)
        err = error_set(ENOENT, "batch %" PRIu64 " failed, and has no plan: %.*s", *number,
                        (int)batch.message.size, batch.message.data);
    else if (!err && !batch_has_planned_rows(&batch.meta))
        err = error_set(ENOENT, "batch %" PRIu64 " %s", *number,
                        batch.meta.plan.bytes
                            ? "was planned in a store of an older format; read its plan.csv, or "
                              "plan the file again after upsertfs upgrade"
                            : "is a definition or a command, and has no plan");
    batch_release(&batch);
    return err;
}

int table_report(struct table *table, uint64_t batch, json_t **report)
{
    struct view view = {.table = table, .version = version_published(table)};

    int err = find_batch(view.version, &batch);
    if (!err)
        err = batch_load(&view.batch, table->db, table->id, batch);
    if (!err)
        err = prepare_report(&view);
    if (!err)
        err = report_make(view.version, &view.batch, buffer_string(&view.subject), report);
    batch_release(&view.batch);
    buffer_release(&view.subject);
    version_release(view.version);
    return err;
}
