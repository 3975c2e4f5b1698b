#include "command/undo_check.h"

#include <errno.h>
#include <inttypes.h>

#include "load/read/read.h"

/* Whether a directory's batch has had a part that an earlier one had too. */
static int share_part(const struct table *table, const struct batch_meta *undone,
                      const struct batch_meta *later, bool *share)
{
    struct number_list first = {0};
    struct number_list second = {0};

    if (undone->range.parts != PARTS_OF_DIRECTORY || later->range.parts != PARTS_OF_DIRECTORY)
        return 0;

    int err = source_list_others(table->db, undone->range.source, &first);
    if (!err)
        err = source_list_others(table->db, later->range.source, &second);
    number_list_sort(&first);
    for (size_t i = 0; i < second.count; i++)
        *share |= number_list_has(&first, second.items[i]);
    number_list_release(&first);
    number_list_release(&second);
    return err;
}

/* Refuses if `later` includes the undone rows, as an append that reread the whole file does. */
static int check_not_included(const struct table *table, const struct batch_meta *undone,
                              const struct batch_meta *later)
{
    struct batch_meta first;
    struct batch_meta extended = {0};
    bool rereads = later->range.source == undone->range.source && later->range.from == 0 &&
                   later->range.to > undone->range.to && !later->skipped;

    int err = batch_load_meta(&first, table->db, table->id, batch_original(later));
    if (!err)
        err = share_part(table, undone, later, &rereads);
    if (!err && first.extended)
        err = batch_load_meta(&extended, table->db, table->id, first.extended);
    if (err || !(rereads || batch_original(&extended) == batch_original(undone)))
        return err;
    return error_set(EINVAL,
                     "batch %" PRIu64 " appended to that file and delivered all of it, so its rows "
                     "would come back; undo that batch first, or restore %" PRIu64
                     " and deliver the file again without them",
                     later->number, undone->number - 1);
}

/* A file that lacked a NOT NULL column was checked against stored values, now dropped. */
static int check_required_columns(const struct binding *binding)
{
    for (size_t i = 0; i < binding->schema->snapshot_by.count; i++)
        if (binding->scope[i] >= binding->columns->count)
            return error_set(EBADMSG, "it was a snapshot by \"%s\", which has been dropped",
                             slice_escape(binding->bound[binding->scope[i]].name).string);
    for (size_t i = binding->columns->count; i < binding->bound_count; i++) {
        const struct bound_column *column = &binding->bound[i];

        if (column->not_null && !bound_column_is_given(column) && !column->fixed.size &&
            !binding->schema->snapshot)
            return error_set(EBADMSG,
                             "it lacks the column \"%s\", which was NOT NULL and has been dropped",
                             slice_escape(column->name).string);
    }
    return 0;
}

static int check_readable(struct version *now, const struct batch_meta *meta)
{
    const struct input_range *range = &meta->range;
    struct original original = {0};
    struct content_reader content;
    struct file_scan *scan = NULL;
    struct scan_request request = {
        .kv = now->table->db,
        .version = now,
        .input = content_reader_init(&content, now->table->db, &now->table->store->blobs,
                                     input_range_content(range)),
        .range = *range,
        .original = &original,
    };

    int err = original_load(&original, now->table->db, now, meta);
    if (!err)
        err = scan_open(&scan, &request);
    if (!err)
        err = scan_check_regions(scan);
    for (bool has_next = true; !err && has_next;) {
        err = check_required_columns(&scan->binding);
        if (!err && original.reading.dialect)
            err = reader_skip_all(scan->reader);
        has_next = false;
        if (!err && range->parts)
            err = part_cursor_has_next(&scan->cursor, &has_next);
        if (!err && has_next)
            err = scan_open_next_part(scan, &request);
    }
    scan_destroy(scan);
    content_reader_release(&content);
    original_release(&original);
    if (err != EBADMSG)
        return err;
    return error_prefix(EINVAL,
                        "nothing was undone; use restore, since the file of batch %" PRIu64
                        " cannot be read as it was then: ",
                        meta->number);
}

int undo_check_later(struct version *now, const struct number_list *in_effect, size_t at)
{
    const struct table *table = now->table;
    struct batch_meta undone;
    struct batch_meta later;

    int err = batch_load_meta(&undone, table->db, table->id, in_effect->items[at]);
    while (!err && ++at < in_effect->count) {
        err = batch_load_meta(&later, table->db, table->id, in_effect->items[at]);
        if (!err)
            err = check_not_included(table, &undone, &later);
        if (!err)
            err = check_readable(now, &later);
    }
    return err;
}
