#include "load/commit/txn.h"

#include <errno.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "load/commit/batch_lock.h"
#include "load/commit/expiry.h"
#include "storage/blob/source.h"
#include "storage/block/manifest.h"
#include "value/detect.h"

enum {
    GARBAGE_WORTH_WAKING_FOR = 4096
};

struct user_name user_name(uid_t uid)
{
    static _Thread_local struct user_name last;
    static _Thread_local uid_t last_uid;
    struct passwd entry;
    struct passwd *found = NULL;
    char room[4096];

    if (last.string[0] && last_uid == uid)
        return last;
    last_uid = uid;
    if (getpwuid_r(uid, &entry, room, sizeof room, &found) == 0 && found)
        snprintf(last.string, sizeof last.string, "%s", found->pw_name);
    else
        snprintf(last.string, sizeof last.string, "%u", (unsigned)uid);
    return last;
}

/* Times rise through a small correction of the clock, but do not follow one that was far out. */
static uint64_t time_after(uint64_t last)
{
    uint64_t now = clock_now();

    return batch_time_is_wrong(last, now) ? now : larger(now, last + 1);
}

void pending_begin(struct pending *pending, struct table *table, enum batch_kind kind,
                   struct text file, struct text user)
{
    struct version *base = version_working(table);
    struct batch_facts facts = {
        .number = version_number(base) + 1,
        .time = time_after(base->batch.facts.time),
        .kind = kind,
        .counts.table_rows = version_state(base)->rows.rows,
        .state = *version_state(base),
    };

    *pending = (struct pending){
        .table = table,
        .base = base,
        .batch = {.facts = facts, .file = file, .user = user},
        .started = clock_steady(),
        .definition = definition_retain(base->definition),
        .layout = layout_retain(base->layout),
        .event_layout = layout_retain(base->event_layout),
    };
}

static void drop_edits(struct pending *pending)
{
    while (pending->edit_count)
        memory_free((char *)pending->edits[--pending->edit_count].added.first_key.data);
}

void pending_release(struct pending *pending)
{
    drop_edits(pending);
    memory_free(pending->edits);
    definition_release(pending->definition);
    layout_release(pending->layout);
    layout_release(pending->event_layout);
    buffer_release(&pending->message);
    version_release(pending->base);
}

void pending_set_layout(struct pending *pending, struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++)
        if (!layout->columns[i].first_batch)
            layout->columns[i].first_batch = pending_number(pending);
    layout_release(pending->layout);
    pending->layout = layout_retain(layout);
}

void pending_say(struct pending *pending, const char *format, ...)
{
    char clause[2 * ERROR_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);
    if (pending->message.size)
        buffer_add_string(&pending->message, "; ");
    buffer_add_text(&pending->message, text_clip(text_of(clause), sizeof clause - 8));
}

int pending_withdraw(struct pending *pending, enum batch_status status)
{
    bool has_written = pending->edit_count != 0;

    pending->batch.facts.status = status;
    drop_edits(pending);
    return has_written ? index_sweep(pending->table->db, pending->table->id,
                                     version_state(pending->base)->next_block)
                       : 0;
}

static bool have_same_names(const struct layout *a, const struct layout *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (!text_equal(a->columns[i].name, b->columns[i].name))
            return false;
    return a->count == b->count;
}

/* Whether columns.csv is the same, given that the names are. */
static bool have_same_types(const struct layout *a, const struct layout *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const struct column *one = &a->columns[i];
        const struct column *other = &b->columns[i];
        struct type types[] = {one->type, detect_type(one->findings)};
        struct type other_types[] = {other->type, detect_type(other->findings)};

        if (one->is_declared != other->is_declared || one->first_batch != other->first_batch ||
            memcmp(types, other_types, sizeof types) != 0)
            return false;
    }
    return true;
}

static bool have_same_key_names(const struct schema *a, const struct schema *b)
{
    size_t count = a ? a->key.count : 0;

    if (count != (b ? b->key.count : 0))
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(a->key.items[i], b->key.items[i]) != 0)
            return false;
    return true;
}

/* Notes which views the batch changes, given the table that it leaves. */
static void note_touches(struct batch_facts *facts, const struct version *next,
                         const struct version *base)
{
    const struct table_state *old = version_state(base);
    const struct plan_summary *old_plan = &base->batch.facts.plan;
    struct table_state *state = &facts->state;
    struct touches *touches = &state->touches;
    bool has_changes = facts->status == STATUS_APPLIED && facts->volume.changes.rows;

    if (state->layout != old->layout && !have_same_names(next->layout, base->layout))
        touches->header = touches->columns = facts->number;
    else if (state->layout != old->layout && !have_same_types(next->layout, base->layout))
        touches->columns = facts->number;
    if (has_changes || touches->header == facts->number)
        touches->current = touches->changes = touches->history = facts->number;
    if (state->expired.changes.rows != old->expired.changes.rows)
        touches->changes = facts->number;
    if (state->expired.closed.rows != old->expired.closed.rows)
        touches->history = facts->number;
    if (state->added.rejects != old->added.rejects ||
        state->expired.rejects != old->expired.rejects)
        touches->rejects = facts->number;
    if (state->added.events.rows != old->added.events.rows ||
        state->expired.events.rows != old->expired.events.rows ||
        state->event_layout != old->event_layout)
        touches->events = facts->number;
    if (facts->plan.bytes != old_plan->bytes || facts->plan.print != old_plan->print ||
        !have_same_key_names(version_schema(next), version_schema(base)))
        touches->plan = facts->number;
}

/* Fills in `next`, and the state, for a batch that is applied. */
static int take_effect(struct pending *pending, struct batch_facts *facts, struct version *next)
{
    const struct version *base = pending->base;
    struct table_state *state = &facts->state;
    struct db *db = pending->table->db;
    uint64_t table = pending->table->id;

    next->definition = pending->definition;
    next->layout = pending->layout;
    next->event_layout = pending->event_layout;
    volume_add(&state->added, &facts->volume);

    int err = tree_edit(base->tree, pending->edits, pending->edit_count, &next->tree);
    if (!err)
        err =
            index_retire(db, table, facts->number, base->tree, pending->edits, pending->edit_count);
    if (!err && next->layout != base->layout)
        err = layout_store(next->layout, db, table, &state->layout);
    if (!err && next->event_layout != base->event_layout)
        err = layout_store(next->event_layout, db, table, &state->event_layout);
    state->rows = tree_tally(next->tree);
    return err ? err : expiry_advance(pending, facts);
}

static void take_no_effect(const struct version *base, struct batch_facts *facts,
                           struct version *next)
{
    struct table_state state = *version_state(base);

    state.following = facts->state.following;
    state.undoing = facts->state.undoing;
    facts->state = state;
    facts->volume = (struct volume){.rejects = facts->volume.rejects};
    next->definition = base->definition;
    next->layout = base->layout;
    next->event_layout = base->event_layout;
    next->tree = tree_retain(base->tree);
}

static int write_record(struct pending *pending, struct batch *batch)
{
    struct table *table = pending->table;
    struct buffer line = {0};

    batch->message = buffer_text(&pending->message);
    batch->facts.millis = (clock_steady() - pending->started) / 1000;
    batch_add_audit_line(batch, &line);
    batch->facts.state.audit_bytes += line.size;

    int err = line.failed ? buffer_status(&line) : buffer_status(&pending->message);
    buffer_release(&line);
    if (!err)
        err = source_use(&table->store->depot, batch->facts.cargo.source);
    return err ? err : batch_store(batch, table->db, table->id);
}

struct publishing {
    struct pending *pending;
    pending_fn *also;
    void *context;
};

static int publish(void *context)
{
    const struct publishing *publishing = context;
    struct pending *pending = publishing->pending;
    struct batch batch = pending->batch;
    struct version next = {0};

    int err = publishing->also ? publishing->also(publishing->context, pending, &batch) : 0;
    if (!err && batch.facts.status == STATUS_APPLIED)
        err = take_effect(pending, &batch.facts, &next);
    else if (!err)
        take_no_effect(pending->base, &batch.facts, &next);
    if (!err) {
        note_touches(&batch.facts, &next, pending->base);
        err = write_record(pending, &batch);
    }
    if (!err)
        err = version_install(pending->table, batch.facts.number, &next);
    tree_release(next.tree);
    return err;
}

int pending_publish(struct pending *pending, pending_fn *also, void *context)
{
    struct store *store = pending->table->store;
    struct publishing publishing = {pending, also, context};
    int err = pending->expire_before ? db_write_urgently(store->db, publish, &publishing)
                                     : db_write(store->db, publish, &publishing);

    if (!err && atomic_fetch_add(&store->garbage, pending->edit_count) > GARBAGE_WORTH_WAKING_FOR)
        chore_wake(&store->reclaimer);
    return err;
}

struct failure {
    struct table *table;
    enum batch_kind kind;
    const char *file;
    struct user_name user;
    struct error error;
    pending_fn *also;
    void *context;
};

static int record_failure(void *context)
{
    const struct failure *failure = context;
    struct pending pending;

    pending_begin(&pending, failure->table, failure->kind, text_of(failure->file),
                  text_of(failure->user.string));
    pending.batch.facts.status = STATUS_FAILED;
    pending_say(&pending, "%s", failure->error.message);

    int err = pending_publish(&pending, failure->also, failure->context);
    pending_release(&pending);
    return err;
}

int audit_failure(struct table *table, enum batch_kind kind, const char *file, uid_t uid,
                  pending_fn *also, void *context)
{
    struct failure failure = {table, kind, file, user_name(uid), .also = also, .context = context};

    error_save(&failure.error, 0);
    int err = gate_pass(table, PASSAGE_SMALL, record_failure, &failure);
    if (!err)
        error_restore(&failure.error);
    return err;
}
