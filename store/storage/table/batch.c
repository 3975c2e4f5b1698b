#include "storage/table/batch.h"

#include "base/clock.h"
#include "format/csv/writer.h"

const char *const audit_names[AUDIT_COLUMNS] = {
    "batch",      "time",     "status",           "file",       "user",         "rows",
    "inserted",   "updated",  "unchanged",        "deleted",    "delete_noops", "late",
    "duplicates", "rejected", "snapshot_deletes", "table_rows", "millis",       "message",
};

int batch_load(struct batch *batch, struct db *db, uint64_t table, uint64_t number)
{
    struct address address;

    if (number == 0) {
        *batch = (struct batch){
            .facts.state = {.next_block = 1, .next_ordinal = 1, .first_batch = 1},
            .storage = batch->storage,
        };
        return 0;
    }

    int err = db_need(db, address_in(&address, SPACE_BATCH, table, number), &batch->storage);
    if (err)
        return err;
    struct unpack in = unpack_of(buffer_text(&batch->storage));
    unpack_numbers(&in, &batch->facts, sizeof batch->facts);
    batch->file = unpack_text(&in);
    batch->user = unpack_text(&in);
    batch->message = unpack_text(&in);
    batch->origin = unpack_text(&in);
    return db_check_unpacked(&address, &in);
}

int batch_load_facts(struct batch_facts *facts, struct db *db, uint64_t table, uint64_t number)
{
    struct batch batch = {0};
    int err = batch_load(&batch, db, table, number);

    *facts = batch.facts;
    batch_release(&batch);
    return err;
}

void batch_release(struct batch *batch)
{
    buffer_release(&batch->storage);
}

int batch_store(const struct batch *batch, struct db *db, uint64_t table)
{
    struct buffer value = {0};
    struct address address;

    pack_numbers(&value, &batch->facts, sizeof batch->facts);
    pack_text(&value, batch->file);
    pack_text(&value, batch->user);
    pack_text(&value, batch->message);
    pack_text(&value, batch->origin);
    return db_put_packed(db, address_in(&address, SPACE_BATCH, table, batch->facts.number), &value);
}

int batch_list_in_effect(struct db *db, uint64_t table, uint64_t floor, uint64_t head,
                         struct number_list *list)
{
    struct batch batch = {0};
    const struct batch_facts *facts = &batch.facts;
    int err = 0;

    while (head > floor && !err) {
        err = batch_load(&batch, db, table, head);
        if (!err && batch_is_applied_delivery(facts))
            err = number_list_add(list, head);
        head = batch_previous_in_effect(facts);
    }
    batch_release(&batch);
    for (size_t i = 0; i < list->count / 2; i++) {
        uint64_t newer = list->items[i];

        list->items[i] = list->items[list->count - 1 - i];
        list->items[list->count - 1 - i] = newer;
    }
    return err;
}

void volume_add(struct volume *volume, const struct volume *more)
{
    volume->rejects += more->rejects;
    tally_add(&volume->events, more->events);
    tally_add(&volume->changes, more->changes);
    tally_add(&volume->closed, more->closed);
}

struct volume volume_left(const struct volume *added, const struct table_state *state)
{
    struct volume left = *added;

    left.rejects -= state->expired.rejects;
    tally_subtract(&left.events, state->expired.events);
    tally_subtract(&left.changes, state->expired.changes);
    tally_subtract(&left.closed, state->expired.closed);
    return left;
}

const char *batch_status_name(uint64_t status)
{
    static const char *const names[] = {"applied", "proposed", "held", "failed"};

    return names[smaller(status, STATUS_FAILED)];
}

void batch_add_audit_line(const struct batch *batch, struct buffer *out)
{
    const struct batch_facts *facts = &batch->facts;
    uint64_t counts[sizeof facts->counts / sizeof(uint64_t)];

    buffer_add_number(out, facts->number);
    buffer_printf(out, ",%s,%s,", clock_format(facts->time).string,
                  batch_status_name(facts->status));
    csv_add_field(out, batch->file);
    buffer_add_char(out, ',');
    csv_add_field(out, batch->user);
    buffer_add_char(out, ',');
    memcpy(counts, &facts->counts, sizeof counts);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        buffer_add_number(out, counts[i]);
        buffer_add_char(out, ',');
    }
    buffer_add_number(out, facts->millis);
    buffer_add_char(out, ',');
    csv_add_field(out, batch->message);
    buffer_add_char(out, '\n');
}

void batch_add_prefix(const struct batch *batch, struct buffer *out)
{
    buffer_add_number(out, batch->facts.number);
    buffer_add_char(out, ',');
    csv_add_field(out, batch->file);
    buffer_add_char(out, ',');
}

size_t batch_prefix_size(const struct batch *batch)
{
    return number_digits(batch->facts.number) + csv_field_size(batch->file) + 2;
}
