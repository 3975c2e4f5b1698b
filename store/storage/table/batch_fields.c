/* The stored fields of a batch record, and of the structs in it. */
#include "storage/block/manifest.h"
#include "storage/table/batch.h"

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
};
static const struct serial_type input_range_type = {FIELDS(input_range, input_range_fields)};

static const struct serial_field reading_fields[] = {
    {MEMBER(reading, dialect)},          {MEMBER(reading, other_lines)},
    {MEMBER(reading, data.header_line)}, {MEMBER(reading, data.lines_skipped)},
    {MEMBER(reading, data.offset)},      {MEMBER(reading, data.lines)},
    {MEMBER(reading, data.records)},     {MEMBER(reading, data.digest)},
};
static const struct serial_type reading_type = {FIELDS(reading, reading_fields)};

static const struct serial_field inferred_state_fields[] = {
    {MEMBER(inferred_state, sequence_kinds)},
    {MEMBER(inferred_state, marker_was_seen), SERIAL_FLAG},
    {MEMBER(inferred_state, footer)},
    {MEMBER(inferred_state, dialect)},
    {MEMBER(inferred_state, snapshot_dialect)},
    {MEMBER(inferred_state, snapshot_highest)},
};
static const struct serial_type inferred_state_type = {
    FIELDS(inferred_state, inferred_state_fields)};

static const struct serial_field view_versions_fields[] = {
    {MEMBER(view_versions, current)}, {MEMBER(view_versions, plan)},
    {MEMBER(view_versions, rejects)}, {MEMBER(view_versions, events)},
    {MEMBER(view_versions, changes)}, {MEMBER(view_versions, history)},
    {MEMBER(view_versions, columns)}, {MEMBER(view_versions, header)},
};
static const struct serial_type view_versions_type = {FIELDS(view_versions, view_versions_fields)};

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
};
static const struct serial_type table_state_type = {FIELDS(table_state, table_state_fields)};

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
};
static const struct serial_type batch_meta_type = {FIELDS(batch_meta, batch_meta_fields),
                                                   .tagged_only = 1};

static const struct serial_field batch_fields[] = {
    {MEMBER(batch, meta), SERIAL_STRUCT, &batch_meta_type},
    {MEMBER(batch, file), SERIAL_SLICE},
    {MEMBER(batch, user), SERIAL_SLICE},
    {MEMBER(batch, message), SERIAL_SLICE},
    {MEMBER(batch, checkpoint_path), SERIAL_SLICE},
};
const struct serial_type batch_type = {FIELDS(batch, batch_fields)};
