#include "storage/table/batch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "format/csv/writer.h"
#include "storage/block/manifest.h"

static const struct serial_field counts_fields[] = {
    {MEMBER(counts, rows)},       {MEMBER(counts, inserted)},
    {MEMBER(counts, updated)},    {MEMBER(counts, unchanged)},
    {MEMBER(counts, deleted)},    {MEMBER(counts, delete_noops)},
    {MEMBER(counts, late)},       {MEMBER(counts, duplicates)},
    {MEMBER(counts, rejected)},   {MEMBER(counts, snapshot_deletes)},
    {MEMBER(counts, table_rows)},
};
static const struct serial_type counts_type = {FIELDS(counts, counts_fields)};

static const struct serial_field plan_summary_fields[] = {
    {MEMBER(plan_summary, bytes)},
    {MEMBER(plan_summary, fingerprint)},
    {MEMBER(plan_summary, digest)},
};
static const struct serial_type plan_summary_type = {FIELDS(plan_summary, plan_summary_fields)};

static const struct serial_field view_sizes_fields[] = {
    {MEMBER(view_sizes, rejects)},
    {MEMBER(view_sizes, events), SERIAL_STRUCT, &csv_stats_type},
    {MEMBER(view_sizes, changes), SERIAL_STRUCT, &csv_stats_type},
    {MEMBER(view_sizes, closed), SERIAL_STRUCT, &csv_stats_type},
};
static const struct serial_type view_sizes_type = {FIELDS(view_sizes, view_sizes_fields)};

static const struct serial_field read_position_fields[] = {
    {MEMBER(read_position, dialect)},   {MEMBER(read_position, lines)},
    {MEMBER(read_position, records)},   {MEMBER(read_position, fingerprint)},
    {MEMBER(read_position, last_size)}, {MEMBER(read_position, is_headless)},
};
const struct serial_type read_position_type = {FIELDS(read_position, read_position_fields)};

static const struct serial_field input_range_fields[] = {
    {MEMBER(input_range, source)},
    {MEMBER(input_range, from)},
    {MEMBER(input_range, to)},
    {MEMBER(input_range, before), SERIAL_STRUCT, &read_position_type},
    {MEMBER(input_range, fallback)},
    {MEMBER(input_range, skip)},
    {MEMBER(input_range, time)},
    {MEMBER(input_range, first_time)},
    {MEMBER(input_range, converted)},
    {MEMBER(input_range, converted_size)},
    {MEMBER(input_range, read_under)},
    {MEMBER(input_range, parts)},
    {MEMBER(input_range, omits_parts), SERIAL_FLAG},
    {MEMBER(input_range, is_fix), SERIAL_FLAG},
    {MEMBER(input_range, is_approved), SERIAL_FLAG},
    {MEMBER(input_range, edits)},
    {MEMBER(input_range, lacks_regions), SERIAL_FLAG},
};
static const struct serial_type input_range_type = {FIELDS(input_range, input_range_fields),
                                                    .tagged_only = 9};

static const struct serial_field reading_fields[] = {
    {MEMBER(reading, dialect)},
    {MEMBER(reading, other_lines)},
    {MEMBER(reading, data.header_line)},
    {MEMBER(reading, data.lines_skipped)},
    {MEMBER(reading, data.offset)},
    {MEMBER(reading, data.lines)},
    {MEMBER(reading, data.records)},
    {MEMBER(reading, data.digest)},
    {MEMBER(reading, drops_currency), SERIAL_FLAG},
    {MEMBER(reading, answers)},
    {MEMBER(reading, parts)},
};
static const struct serial_type reading_type = {FIELDS(reading, reading_fields)};

static const struct serial_field inferred_state_fields[] = {
    {MEMBER(inferred_state, sequence_kinds)},
    {MEMBER(inferred_state, marker_was_seen), SERIAL_FLAG},
    {MEMBER(inferred_state, footer)},
    {MEMBER(inferred_state, dialect)},
    {MEMBER(inferred_state, snapshot_dialect)},
    {MEMBER(inferred_state, snapshot_highest)},
    {MEMBER(inferred_state, currencies)},
};
static const struct serial_type inferred_state_type = {
    FIELDS(inferred_state, inferred_state_fields), .tagged_only = 1};

static const struct serial_field view_versions_fields[] = {
    {MEMBER(view_versions, current)},  {MEMBER(view_versions, plan)},
    {MEMBER(view_versions, rejects)},  {MEMBER(view_versions, events)},
    {MEMBER(view_versions, changes)},  {MEMBER(view_versions, history)},
    {MEMBER(view_versions, columns)},  {MEMBER(view_versions, header)},
    {MEMBER(view_versions, versions)},
};
static const struct serial_type view_versions_type = {FIELDS(view_versions, view_versions_fields),
                                                      .tagged_only = 1};

static const struct serial_field follow_cursor_fields[] = {
    {MEMBER(follow_cursor, leader)},
    {MEMBER(follow_cursor, attached)},
    {MEMBER(follow_cursor, cursor_at_attach)},
    {MEMBER(follow_cursor, cursor)},
};
static const struct serial_type follow_cursor_type = {FIELDS(follow_cursor, follow_cursor_fields)};

static const struct serial_field undo_cursor_fields[] = {
    {MEMBER(undo_cursor, restore)},
    {MEMBER(undo_cursor, cursor)},
    {MEMBER(undo_cursor, last)},
};
static const struct serial_type undo_cursor_type = {FIELDS(undo_cursor, undo_cursor_fields)};

static const struct serial_field table_state_fields[] = {
    {MEMBER(table_state, definition)},
    {MEMBER(table_state, columns)},
    {MEMBER(table_state, event_columns)},
    {MEMBER(table_state, next_block)},
    {MEMBER(table_state, next_ordinal)},
    {MEMBER(table_state, first_batch)},
    {MEMBER(table_state, reshaped)},
    {MEMBER(table_state, last_restore)},
    {MEMBER(table_state, rows), SERIAL_STRUCT, &csv_stats_type},
    {MEMBER(table_state, changed_in_digits)},
    {MEMBER(table_state, audit_bytes)},
    {MEMBER(table_state, added), SERIAL_STRUCT, &view_sizes_type},
    {MEMBER(table_state, expired), SERIAL_STRUCT, &view_sizes_type},
    {MEMBER(table_state, inferred), SERIAL_STRUCT, &inferred_state_type},
    {MEMBER(table_state, view_versions), SERIAL_STRUCT, &view_versions_type},
    {MEMBER(table_state, follow_cursor), SERIAL_STRUCT, &follow_cursor_type},
    {MEMBER(table_state, undo_cursor), SERIAL_STRUCT, &undo_cursor_type},
    {MEMBER(table_state, retyped)},
    {MEMBER(table_state, erased)},
};
static const struct serial_type table_state_type = {FIELDS(table_state, table_state_fields),
                                                    .tagged_only = 2};

static const struct serial_field batch_meta_fields[] = {
    {MEMBER(batch_meta, number)},
    {MEMBER(batch_meta, time)},
    {MEMBER(batch_meta, status)},
    {MEMBER(batch_meta, kind)},
    {MEMBER(batch_meta, millis)},
    {MEMBER(batch_meta, counts), SERIAL_STRUCT, &counts_type},
    {MEMBER(batch_meta, plan), SERIAL_STRUCT, &plan_summary_type},
    {MEMBER(batch_meta, sizes), SERIAL_STRUCT, &view_sizes_type},
    {MEMBER(batch_meta, range), SERIAL_STRUCT, &input_range_type},
    {MEMBER(batch_meta, after), SERIAL_STRUCT, &read_position_type},
    {MEMBER(batch_meta, is_stream)},
    {MEMBER(batch_meta, skipped)},
    {MEMBER(batch_meta, restored)},
    {MEMBER(batch_meta, original)},
    {MEMBER(batch_meta, undo)},
    {MEMBER(batch_meta, state), SERIAL_STRUCT, &table_state_type},
    {MEMBER(batch_meta, reading), SERIAL_STRUCT, &reading_type},
    {MEMBER(batch_meta, rereads), SERIAL_FLAG},
    {MEMBER(batch_meta, planned_columns)},
};
static const struct serial_type batch_meta_type = {FIELDS(batch_meta, batch_meta_fields),
                                                   .tagged_only = 3};

static const struct serial_field batch_fields[] = {
    {MEMBER(batch, meta), SERIAL_STRUCT, &batch_meta_type},
    {MEMBER(batch, file), SERIAL_SLICE},
    {MEMBER(batch, user), SERIAL_SLICE},
    {MEMBER(batch, message), SERIAL_SLICE},
    {MEMBER(batch, checkpoint_path), SERIAL_SLICE},
};
const struct serial_type batch_type = {FIELDS(batch, batch_fields)};

const char *const audit_names[AUDIT_COLUMNS] = {
    "batch",      "time",     "status",           "file",       "user",         "rows",
    "inserted",   "updated",  "unchanged",        "deleted",    "delete_noops", "late",
    "duplicates", "rejected", "snapshot_deletes", "table_rows", "millis",       "message",
};

int batch_load(struct batch *batch, struct kv *kv, uint64_t table, uint64_t number)
{
    struct kv_key kv_key;

    if (number == 0) {
        *batch = (struct batch){
            .meta.state = {.next_block = 1, .next_ordinal = 1, .first_batch = 1},
            .storage = batch->storage,
        };
        return 0;
    }

    struct buffer storage = batch->storage;
    int err = kv_need(kv, kv_key_in(&kv_key, KEYSPACE_BATCH, table, number), &storage);
    if (!err)
        err = kv_unpack(kv, &kv_key, buffer_slice(&storage), &batch_type, batch);
    batch->storage = storage;
    return err;
}

int batch_load_meta(struct batch_meta *meta, struct kv *kv, uint64_t table, uint64_t number)
{
    struct batch batch = {0};
    int err = batch_load(&batch, kv, table, number);

    *meta = batch.meta;
    batch_release(&batch);
    return err;
}

void batch_release(struct batch *batch)
{
    buffer_release(&batch->storage);
}

int batch_store(const struct batch *batch, struct kv *kv, uint64_t table)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_in(&kv_key, KEYSPACE_BATCH, table, batch->meta.number),
                         &batch_type, batch);
}

int batch_list_in_effect(struct kv *kv, uint64_t table, uint64_t floor, uint64_t head,
                         struct number_list *list)
{
    struct batch batch = {0};
    const struct batch_meta *meta = &batch.meta;
    int err = 0;

    while (head > floor && !err) {
        err = batch_load(&batch, kv, table, head);
        if (!err && batch_is_applied_delivery(meta))
            err = number_list_add(list, head);
        head = batch_previous_in_effect(meta);
    }
    batch_release(&batch);
    for (size_t i = 0; i < list->count / 2; i++) {
        uint64_t newer = list->items[i];

        list->items[i] = list->items[list->count - 1 - i];
        list->items[list->count - 1 - i] = newer;
    }
    return err;
}

static int list_edits(void *blobs, struct slice rest, struct slice value)
{
    struct batch batch;
    const int err = serial_unpack(value, SERIAL_TAGGED, &batch_type, &batch);

    (void)rest;
    return err || !batch.meta.range.edits ? err : number_list_add(blobs, batch.meta.range.edits);
}

int batch_list_edits(struct kv *kv, uint64_t table, uint64_t first, struct number_list *blobs)
{
    struct kv_key start;
    const size_t prefix = kv_key_of(&start, KEYSPACE_BATCH, table)->size;

    kv_key_add(&start, first);

    const int err =
        kv_encoding(kv) == SERIAL_TAGGED ? kv_scan(kv, &start, prefix, list_edits, blobs) : 0;
    number_list_sort(blobs);
    return err;
}

void view_sizes_subtract(struct view_sizes *sizes, const struct view_sizes *less)
{
    sizes->rejects -= less->rejects;
    csv_stats_subtract(&sizes->events, less->events);
    csv_stats_subtract(&sizes->changes, less->changes);
    csv_stats_subtract(&sizes->closed, less->closed);
}

void view_sizes_add(struct view_sizes *sizes, const struct view_sizes *more)
{
    sizes->rejects += more->rejects;
    csv_stats_add(&sizes->events, more->events);
    csv_stats_add(&sizes->changes, more->changes);
    csv_stats_add(&sizes->closed, more->closed);
}

struct view_sizes view_sizes_left(const struct view_sizes *added, const struct table_state *state)
{
    struct view_sizes left = *added;

    view_sizes_subtract(&left, &state->expired);
    return left;
}

const char *batch_status_name(uint64_t status)
{
    static const char *const names[] = {"applied", "proposed", "held", "failed"};

    return names[min(status, STATUS_FAILED)];
}

void batch_add_audit_fields(const struct batch *batch,
                            void (*add_text)(struct buffer *, struct slice), char separator,
                            struct buffer *out)
{
    const struct batch_meta *meta = &batch->meta;
    uint64_t counts[sizeof meta->counts / sizeof(uint64_t)];

    buffer_add_number(out, meta->number);
    buffer_printf(out, "%c%s%c%s%c", separator, clock_format(meta->time).string, separator,
                  batch_status_name(meta->status), separator);
    add_text(out, batch->file);
    buffer_add_char(out, separator);
    add_text(out, batch->user);
    buffer_add_char(out, separator);
    memcpy(counts, &meta->counts, sizeof counts);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        buffer_add_number(out, counts[i]);
        buffer_add_char(out, separator);
    }
    buffer_add_number(out, meta->millis);
    buffer_add_char(out, separator);
    add_text(out, batch->message);
}

void batch_add_audit_line(const struct batch *batch, struct buffer *out)
{
    batch_add_audit_fields(batch, csv_add_field, ',', out);
    buffer_add_char(out, '\n');
}

void batch_add_prefix(const struct batch *batch, struct buffer *out)
{
    buffer_add_number(out, batch->meta.number);
    buffer_add_char(out, ',');
    csv_add_field(out, batch->file);
    buffer_add_char(out, ',');
}

size_t batch_prefix_size(const struct batch *batch)
{
    return number_digits(batch->meta.number) + csv_field_size(batch->file) + 2;
}

int batch_find_undone(struct kv *kv, uint64_t table, uint64_t head, uint64_t source, uint64_t end,
                      uint64_t *undone)
{
    struct batch_meta meta;

    *undone = 0;
    for (;;) {
        int err = batch_load_meta(&meta, kv, table, head);
        if (err || !meta.state.last_restore)
            return err;
        err = batch_load_meta(&meta, kv, table, meta.state.last_restore);
        if (err)
            return err;

        /* An undo leaves earlier undos in effect. A plain restore may take them back. */
        head = meta.undo ? meta.number - 1 : batch_previous_in_effect(&meta);
        if (!meta.undo || meta.rereads)
            continue;
        err = batch_load_meta(&meta, kv, table, meta.restored + 1);
        if (err || (meta.range.source == source && meta.range.to <= end)) {
            *undone = err ? 0 : meta.number;
            return err;
        }
    }
}

void batch_add_part_field(struct slice file, const char *part, struct buffer *out)
{
    struct buffer path = {0};

    buffer_add_slice(&path, file);
    buffer_printf(&path, "/%s", part);
    csv_add_field(out, buffer_slice(&path));
    buffer_add_char(out, ',');
    out->failed |= path.failed;
    buffer_release(&path);
}

/* Where the first quoted text starts that is not a column's name; or the message's size. */
static size_t find_first_value(struct slice message)
{
    for (size_t at = 0; at < message.size; at++) {
        if (message.data[at] != '"')
            continue;

        const char *end = memchr(message.data + at + 1, '"', message.size - at - 1);
        if (!end || !slice_ends_with((struct slice){message.data, at}, "column "))
            return at;
        at = (size_t)(end - message.data);
    }
    return message.size;
}

bool batch_mask_message(struct batch *batch)
{
    const struct batch_meta *meta = &batch->meta;
    char *text = (char *)batch->message.data; /* it is in the batch's own storage */
    size_t end = batch->message.size;
    bool is_changed = false;

    if (meta->kind != BATCH_DELIVERY && meta->status != STATUS_FAILED)
        return false;
    while (end && text[end - 1] != '"')
        end--;
    for (size_t at = find_first_value(batch->message); at < end; at++) {
        is_changed |= text[at] != '"' && text[at] != '*';
        text[at] = text[at] == '"' ? '"' : '*';
    }
    return is_changed;
}
