#include "storage/table/batch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "format/csv/writer.h"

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

    left.rejects -= state->expired.rejects;
    csv_stats_subtract(&left.events, state->expired.events);
    csv_stats_subtract(&left.changes, state->expired.changes);
    csv_stats_subtract(&left.closed, state->expired.closed);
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
        if (!meta.undo)
            continue;
        err = batch_load_meta(&meta, kv, table, meta.restored + 1);
        if (err || (meta.range.source == source && meta.range.to <= end)) {
            *undone = err ? 0 : meta.number;
            return err;
        }
    }
}
