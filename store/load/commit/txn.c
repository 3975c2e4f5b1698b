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

/* Batch times keep rising if the clock steps back a little, but reset if `last` is far ahead. */
static uint64_t time_after(uint64_t last)
{
    uint64_t now = clock_now();

    return batch_time_is_wrong(last, now) ? now : max(now, last + 1);
}

/* Takes over the reference to `base`. */
static void begin(struct table_txn *txn, struct kv *kv, struct version *base, enum batch_kind kind,
                  struct slice file, struct slice user)
{
    struct batch_meta meta = {
        .number = version_number(base) + 1,
        .time = time_after(base->batch.meta.time),
        .kind = kind,
        .counts.table_rows = version_state(base)->rows.rows,
        .state = *version_state(base),
    };

    *txn = (struct table_txn){
        .kv = kv,
        .table = base->table,
        .base = base,
        .batch = {.meta = meta, .file = file, .user = user},
        .started = clock_steady(),
        .definition = definition_retain(base->definition),
        .columns = column_set_retain(base->columns),
        .event_columns = column_set_retain(base->event_columns),
    };
}

void txn_begin(struct table_txn *txn, struct kv *kv, struct table *table, enum batch_kind kind,
               struct slice file, struct slice user)
{
    begin(txn, kv, version_working(table), kind, file, user);
}

void txn_begin_in(struct table_txn *txn, struct trial *trial, enum batch_kind kind,
                  struct slice file, struct slice user)
{
    begin(txn, trial->version->table->db, version_retain(trial->version), kind, file, user);
    txn->trial = trial;
}

static void drop_edits(struct table_txn *txn)
{
    while (txn->edit_count)
        memory_free((char *)txn->edits[--txn->edit_count].added.first_key.data);
}

void txn_release(struct table_txn *txn)
{
    drop_edits(txn);
    memory_free(txn->edits);
    definition_release(txn->definition);
    column_set_release(txn->columns);
    column_set_release(txn->event_columns);
    buffer_release(&txn->message);
    version_release(txn->base);
}

void txn_set_columns(struct table_txn *txn, struct column_set *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (!columns->items[i].first_batch)
            columns->items[i].first_batch = txn_number(txn);
    column_set_release(txn->columns);
    txn->columns = column_set_retain(columns);
}

void txn_note(struct table_txn *txn, const char *format, ...)
{
    char clause[2 * ERROR_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);
    buffer_add_slice(buffer_start_clause(&txn->message),
                     slice_clip(slice_of(clause), sizeof clause - 8));
}

int txn_put_checkpoint(struct table_txn *txn, struct slice path,
                       const struct checkpoint_record *applied)
{
    return txn->trial ? trial_put_checkpoint(txn->trial, path, applied)
                      : checkpoint_put(txn->kv, txn->table->id, path, txn_number(txn), applied);
}

int txn_roll_back(struct table_txn *txn, enum batch_status status)
{
    bool has_written = txn->edit_count != 0;

    txn->batch.meta.status = status;
    drop_edits(txn);
    return has_written
               ? manifest_sweep(txn->kv, txn->table->id, version_state(txn->base)->next_block)
               : 0;
}

static bool have_same_names(const struct column_set *a, const struct column_set *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (!slice_equal(a->items[i].name, b->items[i].name))
            return false;
    return a->count == b->count;
}

/* Whether columns.csv is the same, given that the names are. */
static bool have_same_types(const struct column_set *a, const struct column_set *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const struct column *one = &a->items[i];
        const struct column *other = &b->items[i];
        struct type types[] = {one->type, detect_type(one->type_mask)};
        struct type other_types[] = {other->type, detect_type(other->type_mask)};

        if (one->is_declared != other->is_declared || one->first_batch != other->first_batch ||
            memcmp(types, other_types, sizeof types) != 0)
            return false;
    }
    return true;
}

static bool are_same_lists(struct name_list a, struct name_list b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

static const struct schema *schema_or_empty(const struct version *version)
{
    static const struct schema empty;

    return version->definition ? version_schema(version) : &empty;
}

/* Notes which views the batch changes, given the table that it leaves. */
static void note_view_versions(struct batch_meta *meta, const struct version *next,
                               const struct version *base)
{
    const struct table_state *old = version_state(base);
    const struct plan_summary *old_plan = &base->batch.meta.plan;
    struct table_state *state = &meta->state;
    struct view_versions *view_versions = &state->view_versions;
    bool has_changes = meta->status == STATUS_APPLIED && meta->sizes.changes.rows;

    if (state->columns != old->columns && !have_same_names(next->columns, base->columns))
        view_versions->header = view_versions->columns = meta->number;
    else if (state->columns != old->columns && !have_same_types(next->columns, base->columns))
        view_versions->columns = meta->number;
    if (has_changes || view_versions->header == meta->number)
        view_versions->current = view_versions->changes = view_versions->history = meta->number;
    if (base->blocks &&
        !are_same_lists(schema_or_empty(next)->partitioning, schema_or_empty(base)->partitioning))
        view_versions->current = meta->number;
    if (schema_or_empty(next)->versions &&
        (state->next_block != old->next_block || state->definition != old->definition ||
         view_versions->header == meta->number))
        view_versions->versions = meta->number;
    if (state->expired.changes.rows != old->expired.changes.rows)
        view_versions->changes = meta->number;
    if (state->expired.closed.rows != old->expired.closed.rows)
        view_versions->history = meta->number;
    if (state->added.rejects != old->added.rejects ||
        state->expired.rejects != old->expired.rejects)
        view_versions->rejects = meta->number;
    if (state->added.events.rows != old->added.events.rows ||
        state->expired.events.rows != old->expired.events.rows ||
        state->event_columns != old->event_columns)
        view_versions->events = meta->number;
    if (meta->plan.bytes != old_plan->bytes || meta->plan.fingerprint != old_plan->fingerprint ||
        !are_same_lists(schema_or_empty(next)->key, schema_or_empty(base)->key))
        view_versions->plan = meta->number;
}

/* Fills in `next`, and the state, for a batch that is applied. */
static int take_effect(struct table_txn *txn, struct batch_meta *meta, struct version *next)
{
    const struct version *base = txn->base;
    struct table_state *state = &meta->state;
    struct kv *kv = txn->kv;
    uint64_t table = txn->table->id;

    next->definition = txn->definition;
    next->columns = txn->columns;
    next->event_columns = txn->event_columns;
    view_sizes_add(&state->added, &meta->sizes);

    int err = block_index_edit(base->blocks, txn->edits, txn->edit_count, &next->blocks);
    if (!err)
        err = manifest_retire(kv, table, meta->number, base->blocks, txn->edits, txn->edit_count);
    if (!err && next->columns != base->columns)
        err = column_set_store(next->columns, kv, table, &state->columns);
    if (!err && next->event_columns != base->event_columns)
        err = column_set_store(next->event_columns, kv, table, &state->event_columns);
    state->rows = block_index_stats(next->blocks);
    return err ? err : expiry_advance(txn->kv, txn->base, next, txn->expire_before, meta);
}

static void take_no_effect(const struct version *base, struct batch_meta *meta,
                           struct version *next)
{
    struct table_state state = *version_state(base);

    state.follow_cursor = meta->state.follow_cursor;
    state.undo_cursor = meta->state.undo_cursor;
    meta->state = state;
    meta->sizes = (struct view_sizes){.rejects = meta->sizes.rejects};
    next->definition = base->definition;
    next->columns = base->columns;
    next->event_columns = base->event_columns;
    next->blocks = block_index_retain(base->blocks);
}

static int advance_trial(struct table_txn *txn, struct batch_meta *meta)
{
    struct version next = {.definition = txn->definition,
                           .columns = txn->columns,
                           .event_columns = txn->event_columns};
    struct version *version = NULL;

    int err = block_index_edit(txn->base->blocks, txn->edits, txn->edit_count, &next.blocks);
    meta->state.rows = block_index_stats(next.blocks);
    if (!err)
        err = version_make_unstored(txn->table, meta, &next, &version);
    block_index_release(next.blocks);
    if (err)
        return err;
    version_release(txn->trial->version);
    txn->trial->version = version;
    return 0;
}

static int write_record(struct table_txn *txn, struct batch *batch)
{
    struct table *table = txn->table;
    struct buffer line = {0};

    batch->message = buffer_slice(&txn->message);
    batch->meta.millis = (clock_steady() - txn->started) / 1000;
    batch_add_audit_line(batch, &line);
    batch->meta.state.audit_bytes += line.size;

    int err = line.failed ? buffer_status(&line) : buffer_status(&txn->message);
    buffer_release(&line);
    if (!err)
        err = source_use(txn->kv, batch->meta.range.source);
    if (!err)
        err = source_use(txn->kv, batch->meta.range.converted);
    return err ? err : batch_store(batch, txn->kv, table->id);
}

static int record(struct table_txn *txn, struct batch *batch)
{
    struct batch_meta *meta = &batch->meta;
    struct version next = {0};
    int err = 0;

    if (meta->status == STATUS_APPLIED) {
        err = take_effect(txn, meta, &next);
    } else {
        take_no_effect(txn->base, meta, &next);
        if (meta->status != STATUS_FAILED && kv_encoding(txn->kv) == SERIAL_TAGGED)
            err = column_set_store(txn->columns, txn->kv, txn->table->id, &meta->planned_columns);
    }
    if (!err) {
        note_view_versions(meta, &next, txn->base);
        err = write_record(txn, batch);
    }
    if (!err)
        err = version_install(txn->kv, txn->table, meta->number, &next);
    block_index_release(next.blocks);
    return err;
}

struct publish_request {
    struct table_txn *txn;
    txn_fn *also;
    void *context;
};

static int publish(struct kv *kv, void *context)
{
    const struct publish_request *publish_request = context;
    struct table_txn *txn = publish_request->txn;
    struct batch batch = txn->batch;
    struct kv *outer = txn->kv;

    txn->kv = kv;
    int err =
        publish_request->also ? publish_request->also(publish_request->context, txn, &batch) : 0;
    if (!err)
        err = txn->trial ? advance_trial(txn, &batch.meta) : record(txn, &batch);
    txn->kv = outer;
    return err;
}

int txn_commit(struct table_txn *txn, txn_fn *also, void *context)
{
    struct store *store = txn->table->store;
    struct publish_request publish_request = {txn, also, context};
    int err = txn->expire_before ? kv_update_with_reserve(txn->kv, publish, &publish_request)
                                 : kv_update(txn->kv, publish, &publish_request);

    if (!err && atomic_fetch_add(&store->garbage, txn->edit_count) > GARBAGE_WORTH_WAKING_FOR)
        periodic_task_wake(&store->collector);
    return err;
}

struct failure {
    struct table *table;
    enum batch_kind kind;
    const char *file;
    struct user_name user;
    struct error error;
    txn_fn *also;
    void *context;
};

static int record_failure(struct kv *kv, void *context)
{
    const struct failure *failure = context;
    struct table_txn txn;

    txn_begin(&txn, kv, failure->table, failure->kind, slice_of(failure->file),
              slice_of(failure->user.string));
    txn.batch.meta.status = STATUS_FAILED;
    txn_note(&txn, "%s", failure->error.message);

    int err = txn_commit(&txn, failure->also, failure->context);
    txn_release(&txn);
    return err;
}

int txn_record_failure(struct table *table, enum batch_kind kind, const char *file, uid_t uid,
                       txn_fn *also, void *context)
{
    struct failure failure = {table, kind, file, user_name(uid), .also = also, .context = context};

    error_save(&failure.error, 0);
    int err = batch_lock_run(table, BATCH_LOCK_SMALL, record_failure, &failure);
    if (!err)
        error_restore(&failure.error);
    return err;
}
