#include "maintain/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "load/commit/txn.h"

void job_report(const struct job *job, const char *format, ...)
{
    char line[2 * ERROR_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (job->options->report)
        job->options->report(job->options->context, line);
}

int job_conclude(int err, const char *path)
{
    return err ? error_prefix(err, "%s: ", slice_escape(slice_of(path)).string) : 0;
}

int job_add_batch(struct kv *kv, uint64_t table, const struct batch_meta *newest, const char *name,
                  struct slice message)
{
    const uint64_t number = newest->number + 1;
    const struct user_name user = user_name(geteuid());
    struct batch batch = {{number, max(clock_now(), newest->time + 1), STATUS_APPLIED,
                           BATCH_COMMAND, .counts.table_rows = newest->state.rows.rows,
                           .state = newest->state},
                          slice_of(name),
                          slice_of(user.string),
                          message};
    struct buffer line = {0};

    batch.meta.state.view_versions = (struct view_versions){
        number, number, number, number, number, number, number, newest->state.view_versions.header,
        number};
    batch_add_audit_line(&batch, &line);
    batch.meta.state.audit_bytes += line.size;

    const int err = buffer_status(&line);
    buffer_release(&line);
    return err ? err : batch_store(&batch, kv, table);
}

int job_make_version(struct table *table, const struct batch_meta *meta, struct block_index *blocks,
                     struct version **made)
{
    struct version parts = {.blocks = blocks};

    int err = definition_load(table->db, table->id, meta->state.definition, &parts.definition);
    if (!err)
        err = column_set_load(table->db, table->id, meta->state.columns, &parts.columns);
    if (!err)
        err =
            column_set_load(table->db, table->id, meta->state.event_columns, &parts.event_columns);
    if (!err)
        err = version_make_unstored(table, meta, &parts, made);
    definition_release(parts.definition);
    column_set_release(parts.columns);
    column_set_release(parts.event_columns);
    return err;
}
