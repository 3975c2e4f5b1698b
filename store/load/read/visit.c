#include "load/read/visit.h"

#include "load/clean/clean.h"

static int visit_file(struct file_scan *scan, const struct scan_request *request,
                      const struct scan_visitor *visitor)
{
    const struct record_batch *batch;

    int err = visitor->take_rows
                  ? scan_start_cleaner(scan, request,
                                       (struct clean_output){.context = visitor->context,
                                                             .inspect = visitor->take_rows})
                  : 0;
    while (!err && !(err = reader_next_batch(scan->reader, &batch)) && batch->rows) {
        const struct clean_request rows = {batch, 0, batch->rows,
                                           scan->position.records - scan->part_records + 1};

        if (visitor->take_records)
            err = visitor->take_records(visitor->context, scan, batch);
        if (!err && visitor->take_rows && !batch->is_erased)
            err = cleaner_run(&scan->cleaner, &rows);
        scan->position.records += batch->rows;
    }
    if (!err)
        err = scan->reader->methods->finish(scan->reader, &scan->summary);
    scan->position.lines = scan->part_lines + scan->summary.lines;
    cleaner_release(&scan->cleaner);
    scan->cleaner = (struct cleaner){0};
    return err || !visitor->end_file ? err : visitor->end_file(visitor->context, scan);
}

static int visit_all(struct file_scan **scan, const struct scan_request *request,
                     const struct scan_visitor *visitor)
{
    int err = scan_open(scan, request);

    if (!err && visitor->take_rows)
        err = scan_start_lookups(*scan, request);
    for (bool has_next = true; !err && has_next;) {
        err = visit_file(*scan, request, visitor);
        has_next = false;
        if (!err && request->range.parts)
            err = part_cursor_has_next(&(*scan)->cursor, &has_next);
        if (!err && has_next)
            err = scan_open_next_part(*scan, request);
    }
    return err;
}

int scan_visit(struct scan_request *request, const struct scan_visitor *visitor)
{
    struct file_scan *scan = NULL;

    request->finds_all_names = true;

    int err = visit_all(&scan, request, visitor);
    if (err == EBADMSG && scan_has_unexpected_parts(scan, request)) {
        scan_destroy(scan);
        scan = NULL;
        request->range.parts = PARTS_OF_ARCHIVE;
        err = request->input.seek(request->input.context, 0);
        if (!err)
            err = visit_all(&scan, request, visitor);
    }
    scan_destroy(scan);
    return err;
}
