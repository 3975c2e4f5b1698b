#include "load/guards/guards.h"

#include <inttypes.h>

#include "format/csv/writer.h"
#include "load/clean/sequence.h"
#include "load/guards/cut.h"
#include "storage/table/meta_blob.h"

enum {
    ALWAYS_ALLOWED = 10 /* so many rows never trip a guard whose limit is the default */
};

static bool exceeds(struct guard_limit limit, uint64_t part, uint64_t whole)
{
    return (limit.is_set || part > ALWAYS_ALLOWED) &&
           (double)part * 100 > limit.percent * (double)whole;
}

void guards_check_rejects(const struct schema *schema, const struct counts *counts,
                          struct buffer *trips)
{
    struct guard_limit limit = schema->max_reject;
    uint64_t rejected = counts->rejected;

    if (rejected && rejected == counts->rows)
        buffer_add_string(buffer_start_clause(trips), "all of its rows are rejected");
    else if (exceeds(limit, rejected, counts->rows))
        buffer_printf(buffer_start_clause(trips),
                      "%" PRIu64 " of %" PRIu64 " rows are rejected, over max_reject_percent = %g",
                      rejected, counts->rows, limit.percent);
}

static void check_renamed_marker(const struct version *base, const struct file_scan *scan,
                                 struct buffer *trips)
{
    const struct binding *binding = &scan->binding;
    const struct column_set *seen = scan->event_columns;
    const struct bound_column *marker = binding_find_lacking_marker(binding);
    size_t seen_before = base->event_columns->count;

    if (!marker || !version_state(base)->inferred.marker_was_seen)
        return;

    /* A column that the table ignores is new only the first time. */
    const struct column *brought = NULL;
    if (binding->columns->count > binding->old_count)
        brought = &binding->columns->items[binding->old_count];
    for (size_t i = seen_before; !brought && i < seen->count; i++)
        if (name_index_find(&scan->resolver.index, seen->items[i].name) == NAME_UNKNOWN)
            brought = &seen->items[i];
    if (brought)
        buffer_printf(buffer_start_clause(trips),
                      "it lacks the delete column \"%s\" and brings the new column \"%s\"; if that "
                      "is a rename, %s schema.sql",
                      slice_escape(marker->name).string, slice_escape(brought->name).string,
                      binding->schema->query.item_count ? "correct the name in"
                                                        : "add MAP_COLUMNS_BY_NAME to");
}

static void check_records(const struct version *base, const struct file_scan *scan,
                          struct buffer *trips)
{
    uint64_t last_footer = version_state(base)->inferred.footer;

    if (scan->resolver.request.continues && scan->summary.footer_size &&
        1 + scan->summary.footer_rows < last_footer)
        buffer_add_string(
            buffer_start_clause(trips),
            "what skip_footer left out of the file before this append looked like a row, and this "
            "footer does not; if the file was cut there, send it whole again");
    if (last_footer && 1 + scan->summary.footer_rows > last_footer)
        buffer_add_string(buffer_start_clause(trips),
                          "what skip_footer leaves out has as many fields as a row, and the last "
                          "file's footer had not; if the footer is missing, add it, or send the "
                          "whole file again");
    if (scan->count.hidden_rows_line)
        buffer_printf(buffer_start_clause(trips),
                      "the record at line %" PRIu64
                      " has a quoted value whose lines each look like a row; if "
                      "its quotes are stray ones, remove them or set quote = '', and otherwise "
                      "approve the file",
                      scan->count.hidden_rows_line);
}

static void check_expectations(const struct file_scan *scan, struct buffer *trips)
{
    const struct query *query = &scan->binding.schema->query;

    for (size_t i = 0; i < query->expectation_count; i++)
        if (query->expectations[i].action == VIOLATION_HOLD && scan->cleaner.violations[i].count)
            expectations_describe(&scan->cleaner, i, buffer_start_clause(trips));
}

/* The file may go on as it began, or as the definition now says. */
static void check_same_fields(const struct file_scan *scan, struct buffer *trips)
{
    const struct name_list *fields = &scan->binding.schema->fields;
    const struct dialect *header = scan->binding.header;
    bool are_same = fields->count == header->name_count;

    if (!fields->count || !scan->resolver.request.continues || header->format != FORMAT_CSV)
        return;
    for (size_t i = 0; i < fields->count && are_same; i++)
        are_same = name_matches_loosely(slice_of(fields->items[i]), header->names[i]);
    if (!are_same)
        buffer_add_string(buffer_start_clause(trips),
                          "the file began with other fields than the option fields now "
                          "lists; approve these rows to read them by the new list");
}

/* An append to a snapshot delivers the whole file again, including any rows that were undone. */
static int check_undone_rows(struct kv *kv, const struct version *base,
                             const struct delivery *delivery, struct buffer *trips)
{
    const struct inode_meta *file = &delivery->file.inode.meta;
    uint64_t undone = 0;

    int err = delivery->absorbed ? batch_find_undone(kv, base->table->id, version_number(base),
                                                     file->source, file->size, &undone)
                                 : 0;
    if (undone)
        buffer_printf(buffer_start_clause(trips),
                      "the file still has the rows of batch %" PRIu64
                      ", which was undone; write it again without them",
                      undone);
    return err;
}

/* Whether a field that has the known name `known` gives one of the table's columns, or a part of
 * it. */
static bool supplies(const struct file_scan *scan, size_t known, size_t column)
{
    const struct query *query = &scan->binding.schema->query;
    const size_t item = scan->binding.bound[column].item;

    for (const struct expr_node *input = NULL;
         item && (input = query_next_input(query, query->items[item - 1].root, input));)
        if (known == header_resolver_find(&scan->resolver, query->inputs[input->index]))
            return true;
    return !item && !query->omits_others &&
           (known == column || known == scan->resolver.known_names[column].source);
}

static int check_snapshot_columns(struct kv *kv, const struct version *base,
                                  const struct file_scan *scan, struct buffer *trips)
{
    const struct binding *binding = &scan->binding;
    const struct header_resolver *resolver = &scan->resolver;
    struct dialect last = {0};

    int err = meta_blob_get_dialect(kv, base->table->id,
                                    version_state(base)->inferred.snapshot_dialect, &last);
    for (size_t i = 0; i < binding->old_count && !err; i++) {
        const struct known_name *column = &resolver->known_names[i];
        bool had_it = false;

        /* JSON leaves out a column that is null throughout a part. */
        if (bound_column_is_given(&binding->bound[i]) || i == binding->soft_column ||
            (binding->header->format == FORMAT_JSONL && i < scan->was_given.size &&
             scan->was_given.data[i]))
            continue;
        for (size_t field = 0; field < last.name_count && !had_it; field++) {
            size_t known = name_index_find(&resolver->index, last.names[field]);

            had_it = known != NAME_UNKNOWN && supplies(scan, known, i);
        }
        if (had_it) {
            buffer_printf(buffer_start_clause(trips),
                          "it lacks the column \"%s\", which the last snapshot had",
                          slice_escape(column->name).string);
            break;
        }
    }
    dialect_release(&last);
    return err;
}

static int check_snapshot_age(struct kv *kv, const struct version *base,
                              const struct file_scan *scan, struct buffer *trips)
{
    const struct cleaner *cleaner = &scan->cleaner;
    struct slice highest = buffer_slice(&cleaner->highest);
    struct buffer last = {0};

    int err =
        meta_blob_get(kv, base->table->id, version_state(base)->inferred.snapshot_highest, &last);
    if (!err && highest.size && slice_compare(highest, buffer_slice(&last)) < 0) {
        buffer_add_string(buffer_start_clause(trips), "its highest sequence, ");
        sequence_describe(&scan->binding, cleaner->sequence_kinds, highest, trips);
        buffer_add_string(trips, ", is below the last snapshot's, ");
        sequence_describe(&scan->binding, cleaner->sequence_kinds, buffer_slice(&last), trips);
    }
    buffer_release(&last);
    return err;
}

static int check_one_file(const struct table_txn *txn, const struct load_state *load, bool is_last,
                          struct buffer *trips)
{
    const struct version *base = txn->base;
    const struct file_scan *scan = load->scan;
    const char *cut = NULL;

    int err = cut_find_cause(txn->kv, load, base, &cut);
    if (cut)
        buffer_add_string(buffer_start_clause(trips), cut);
    check_renamed_marker(base, scan, trips);
    check_records(base, scan, trips);
    check_same_fields(scan, trips);
    if (err || !scan->binding.schema->snapshot || !version_state(base)->rows.rows ||
        (!is_last && scan->binding.header->format == FORMAT_JSONL))
        return err;
    return check_snapshot_columns(txn->kv, base, scan, trips);
}

int guards_check_part(const struct table_txn *txn, const struct load_state *load, bool is_last)
{
    struct buffer trips = {0};
    const int err = check_one_file(txn, load, is_last, &trips);

    scan_note_of_part(load->scan, &trips, &load->scan->part_trips);
    buffer_release(&trips);
    return err;
}

int guards_check_file(const struct table_txn *txn, const struct load_state *load,
                      struct buffer *trips)
{
    const struct version *base = txn->base;
    const struct file_scan *scan = load->scan;
    const struct schema *schema = scan->binding.schema;

    int err = guards_check_part(txn, load, true);
    buffer_add_slice(trips, buffer_slice(&scan->part_trips));
    trips->failed |= scan->part_trips.failed;
    if (load->resumption.why_held[0])
        buffer_add_string(buffer_start_clause(trips), load->resumption.why_held);
    if (!load->delivery->is_stream)
        guards_check_rejects(schema, &txn->batch.meta.counts, trips);
    check_expectations(scan, trips);
    /* Someone who edits an approved fix where it lies does not mean it to be the whole table. */
    if (schema->snapshot && load->delivery->replaces_fix)
        buffer_add_string(
            buffer_start_clause(trips),
            "it replaces a fix, and would be a snapshot; if it is a fix, move it to fixes/");
    if (!err && schema->snapshot)
        err = check_undone_rows(txn->kv, base, load->delivery, trips);
    if (err || !schema->snapshot || schema->snapshot_by.count || !version_state(base)->rows.rows)
        return err;

    if (!scan->count.rows)
        buffer_printf(buffer_start_clause(trips), "%s, and would delete every row",
                      scan->count.left_out ? "WHERE leaves the snapshot empty"
                                           : "the snapshot is empty");
    return check_snapshot_age(txn->kv, base, scan, trips);
}

static void add_region(const struct file_scan *scan, const struct region *region,
                       struct buffer *out)
{
    const struct name_list *names = &scan->binding.schema->snapshot_by;
    struct slice values = scope_text(&scan->scope, region->name);

    for (size_t i = 0; i < names->count; i++)
        buffer_printf(out, "%s%s = %s", i ? " and " : "",
                      slice_escape(slice_of(names->items[i])).string,
                      slice_escape(csv_take_field(&values)).string);
}

/* Returns how many live keys the table has in all the file's regions. */
static uint64_t check_regions(const struct file_scan *scan, struct buffer *trips)
{
    const struct guard_limit limit = scan->binding.schema->max_delete;
    const struct scope *scope = &scan->scope;
    const struct region *worst = NULL;
    uint64_t tripped = 0;
    uint64_t live = 0;

    for (size_t i = 0; i < scope->count; i++) {
        const struct region *region = &scope->regions[i];

        live += region->live;
        if (!exceeds(limit, region->lacking, region->live))
            continue;
        tripped++;
        if (!worst || region->lacking > worst->lacking)
            worst = region;
    }
    if (worst) {
        buffer_printf(buffer_start_clause(trips), "the snapshot lacks %u of the %u keys where ",
                      (unsigned)worst->lacking, (unsigned)worst->live);
        add_region(scan, worst, trips);
        buffer_printf(trips, ", over max_delete_percent = %g", limit.percent);
    }
    if (tripped > 1)
        buffer_printf(trips, ", and likewise for %" PRIu64 " more", tripped - 1);
    if (scope->older) {
        buffer_add_string(buffer_start_clause(trips), "where ");
        add_region(scan, scope->older, trips);
        buffer_add_string(trips, ", its highest sequence, ");
        sequence_describe(&scan->binding, scan->cleaner.sequence_kinds,
                          scope_text(scope, scope->older->highest), trips);
        buffer_add_string(trips, ", is below that of a stored row");
    }
    return live;
}

void guards_check_plan(const struct table_txn *txn, const struct load_state *load,
                       struct buffer *trips)
{
    struct guard_limit limit = txn->definition->schema->max_delete;
    uint64_t lacking = txn->batch.meta.counts.snapshot_deletes;
    uint64_t live = version_state(txn->base)->rows.rows - txn->soft_deleted;
    const bool is_scoped = load->scan->binding.schema->snapshot_by.count != 0;
    const size_t tripped = trips->size;

    if (is_scoped)
        live = check_regions(load->scan, trips);
    const bool is_told = trips->size > tripped;
    /* A fault in a line of JSON hides all the values after it. */
    if (lacking && load->scan->cleaner.has_unread_key &&
        load->scan->binding.header->format == FORMAT_JSONL)
        buffer_add_string(buffer_start_clause(trips),
                          "the key of a rejected line cannot be read, and may be one "
                          "that the snapshot would delete");
    if (is_scoped && !is_told && exceeds(limit, lacking, live))
        buffer_printf(buffer_start_clause(trips),
                      "the snapshot lacks %" PRIu64 " of the %" PRIu64
                      " keys that it replaces, over max_delete_percent = %g",
                      lacking, live, limit.percent);
    else if (!is_scoped && exceeds(limit, lacking, live))
        buffer_printf(buffer_start_clause(trips),
                      "the snapshot lacks %" PRIu64 " of the table's %" PRIu64
                      " %skeys, over max_delete_percent = %g",
                      lacking, live, txn->soft_deleted ? "active " : "", limit.percent);
}
