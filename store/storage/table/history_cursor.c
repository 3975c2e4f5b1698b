#include "storage/table/history_cursor.h"

#include <errno.h>

#include "base/memory.h"

/* Both caches are direct-mapped by batch number. */
enum {
    READERS = 509,
    NOTES = 1021,
    EVICTION_STEP = 157, /* any step visits every slot, because READERS is prime */
};

struct known_projection {
    uint64_t from; /* a column set's id */
    struct projection projection;
    struct known_projection *next;
};

void history_init(struct history_cursor *history, struct kv *kv, const struct version *version)
{
    *history = (struct history_cursor){
        .kv = kv,
        .version = version,
        .columns = version->columns,
        .reshaped = version_state(version)->reshaped,
    };
}

static size_t reader_size(const struct plan_reader *reader)
{
    return reader ? sizeof *reader + plan_reader_footprint(reader) : 0;
}

static void drop_reader(struct history_cursor *history, size_t place)
{
    struct plan_reader *reader = history->readers[place];

    if (!reader)
        return;
    history->readers_size -= reader_size(reader);
    history->readers[place] = NULL;
    plan_reader_release(reader);
    memory_free(reader);
}

static void drop_projections(struct history_cursor *history)
{
    while (history->projections) {
        struct known_projection *known = history->projections;

        history->projections = known->next;
        projection_release(&known->projection);
        memory_free(known);
    }
    history->projections_size = 0;
}

void history_release(struct history_cursor *history)
{
    for (size_t i = 0; history->readers && i < READERS; i++)
        drop_reader(history, i);
    drop_projections(history);
    memory_free(history->readers);
    memory_free(history->notes);
    finder_release(&history->finder);
    buffer_release(&history->sequence);
    buffer_release(&history->text);
    buffer_release(&history->hidden);
    buffer_release(&history->before);
    buffer_release(&history->after);
    *history = (struct history_cursor){0};
}

size_t history_footprint(const struct history_cursor *history)
{
    const struct block *block = &history->finder.block;

    return (history->readers ? READERS * sizeof(struct plan_reader *) : 0) + history->readers_size +
           (history->notes ? NOTES * sizeof *history->notes : 0) + history->projections_size +
           block->bytes.capacity + block->delta.capacity + block->base.capacity +
           history->sequence.capacity + history->text.capacity + history->hidden.capacity +
           history->before.capacity + history->after.capacity;
}

void history_trim(struct history_cursor *history)
{
    struct history_cursor empty = {history->kv, history->version, history->columns,
                                   history->reshaped};

    history_release(history);
    *history = empty;
}

static size_t cache_size(const struct history_cursor *history)
{
    return history->version->table->store->budget.cache_size;
}

int history_batch_summary(struct history_cursor *history, uint64_t batch,
                          const struct batch_summary **found)
{
    const struct table *table = history->version->table;
    struct batch_meta meta;

    if (!history->notes && !(history->notes = memory_zeroed(NOTES, sizeof *history->notes)))
        return ENOMEM;

    struct batch_summary *note = &history->notes[batch % NOTES];
    *found = note;
    if (note->number == batch)
        return 0;
    int err = batch_load_meta(&meta, history->kv, table->id, batch);
    if (!err)
        *note = (struct batch_summary){batch, meta.state.columns, clock_format(meta.time)};
    return err;
}

/*
 * Drops readers, other than the one at `kept`, until they fit the cache. Each key visits the same
 * batches in the same order, so LRU would evict the reader that is needed next. The victims are
 * scattered over all slots instead.
 */
static void evict_readers(struct history_cursor *history, size_t kept)
{
    size_t limit = max(cache_size(history), reader_size(history->readers[kept]));

    while (history->readers_size > limit) {
        history->last_evicted = (history->last_evicted + EVICTION_STEP) % READERS;
        if (history->last_evicted != kept)
            drop_reader(history, history->last_evicted);
    }
}

int history_decision(struct history_cursor *history, uint64_t batch, struct slice key,
                     const struct decision **decision)
{
    const struct table *table = history->version->table;

    if (!history->readers &&
        !(history->readers = memory_zeroed(READERS, sizeof(struct plan_reader *))))
        return ENOMEM;

    struct plan_reader **reader = &history->readers[batch % READERS];
    size_t old_size = reader_size(*reader);
    if (!*reader && !(*reader = memory_zeroed(1, sizeof **reader)))
        return ENOMEM;
    if (!(*reader)->kv || (*reader)->batch != batch)
        plan_reader_start(*reader, history->kv, table->id, batch);
    (*reader)->omits_after = true;

    int err = plan_reader_find(*reader, key, decision);
    /*
     * When whole chunks do not fit, each batch keeps the few decisions that the next keys will ask
     * for. Evicting alone would decompress a chunk for nearly every decision.
     */
    if (!err && history->readers_size + reader_size(*reader) - old_size > cache_size(history))
        err = plan_reader_shorten(*reader, cache_size(history) / READERS * 3 / 4);
    history->readers_size += reader_size(*reader) - old_size;
    if (history->readers_size > cache_size(history))
        evict_readers(history, batch % READERS);
    return err;
}

int history_find(struct history_cursor *history, struct slice key, struct entry *entry)
{
    const struct version *version = history->version;

    return finder_find(&history->finder, history->kv, version->table->id, version->blocks, key,
                       entry);
}

/* Copies the row into the entry, because the next lookup invalidates the decision's slices. */
static int take_row(struct history_cursor *history, struct entry *entry, const struct row *row)
{
    buffer_set(&history->text, row->text);
    buffer_set(&history->hidden, row->hidden);
    entry->row = *row;
    entry->row.text = buffer_slice(&history->text);
    entry->row.hidden = buffer_slice(&history->hidden);
    return history->text.failed ? buffer_status(&history->text) : buffer_status(&history->hidden);
}

int history_seek_as_of(struct history_cursor *history, struct entry *entry, uint64_t batch)
{
    while (entry->batch > batch) {
        const struct decision *decision;
        int err = history_decision(history, entry->batch, entry->key, &decision);

        if (!err && decision->has_sequence) {
            buffer_set(&history->sequence, decision->sequence);
            entry->sequence = buffer_slice(&history->sequence);
            err = buffer_status(&history->sequence);
        }
        if (!err && (decision->changes_row || decision->action == ACTION_RESHAPE))
            err = take_row(history, entry, &decision->before);
        if (err)
            return err;
        entry->batch = min(decision->previous, entry->batch - 1);
    }
    return 0;
}

int history_seek_row_as_of(struct history_cursor *history, struct entry *entry, uint64_t batch)
{
    /* A reshape rewrites a row without changing its `changed_in`. */
    if (batch < version_state(history->version)->reshaped)
        return history_seek_as_of(history, entry, batch);

    while (entry->row.changed_in > batch) {
        const struct decision *decision;
        uint64_t changed_in = entry->row.changed_in;
        int err = history_decision(history, changed_in, entry->key, &decision);

        if (!err)
            err = take_row(history, entry, &decision->before);
        if (err)
            return err;
        entry->row.changed_in = min(entry->row.changed_in, changed_in - 1);
    }
    return 0;
}

static int find_projection(struct history_cursor *history, uint64_t from,
                           struct projection **projection)
{
    const struct table *table = history->version->table;
    struct known_projection *known = history->projections;
    struct column_set *columns;

    while (known && known->from != from)
        known = known->next;
    if (!known) {
        int err = column_set_load(history->kv, table->id, from, &columns);
        if (err)
            return err;

        known = memory_zeroed(1, sizeof *known);
        err =
            known ? projection_init(&known->projection, columns, history->columns, false) : ENOMEM;
        column_set_release(columns);
        if (err) {
            memory_free(known);
            return err;
        }
        if (history->projections_size > cache_size(history))
            drop_projections(history);
        history->projections_size += sizeof *known + known->projection.count * sizeof(size_t) +
                                     known->projection.old_count * sizeof(struct slice);
        known->from = from;
        known->next = history->projections;
        history->projections = known;
    }
    *projection = &known->projection;
    return 0;
}

int history_project(struct history_cursor *history, uint64_t batch, struct row *row,
                    struct buffer *room)
{
    const struct batch_summary *note;
    struct projection *projection;

    if (!row_is_live(row) || batch >= history->reshaped)
        return 0;
    int err = history_batch_summary(history, batch, &note);
    if (!err)
        err = find_projection(history, note->columns, &projection);
    return err ? err : projection_apply(projection, row, room);
}

int history_change(struct history_cursor *history, uint64_t batch, const struct decision *decision,
                   struct row *before, struct row *after)
{
    int err = 0;

    *before = decision->before;
    *after = decision->after;
    if (decision->leaves_row && !decision->has_after) {
        struct entry entry;

        err = history_find(history, decision->key, &entry);
        if (!err)
            err = history_seek_row_as_of(history, &entry, batch);
        *after = entry.row;
    }
    if (!err)
        err = history_project(history, batch - 1, before, &history->before);
    return err ? err : history_project(history, batch, after, &history->after);
}

struct slice change_type_before(const struct row *after)
{
    return row_is_live(after) ? slice_of("update_preimage") : slice_of("delete");
}

struct slice change_type_after(const struct row *before)
{
    return row_is_live(before) ? slice_of("update_postimage") : slice_of("insert");
}

void view_sizes_count_change(struct view_sizes *sizes, uint64_t batch, const struct row *before,
                             const struct row *after)
{
    /* `,batch,time,` in both views, and in history.csv another time and batch. */
    size_t stamp = number_digits(batch) + CLOCK_TIME_SIZE + 3;

    if (row_is_live(before)) {
        size_t size = stamp + before->text.size;

        csv_stats_add(&sizes->changes,
                      csv_stats_of_line(change_type_before(after).size + size, before->fields));
        csv_stats_add(
            &sizes->closed,
            csv_stats_of_line(CLOCK_TIME_SIZE + number_digits(before->changed_in) + 1 + size,
                              before->fields));
    }
    if (row_is_live(after))
        csv_stats_add(&sizes->changes,
                      csv_stats_of_line(change_type_after(before).size + stamp + after->text.size,
                                        after->fields));
}

static int measure_chunk(struct history_cursor *history, struct plan_reader *reader,
                         struct batch_meta *meta)
{
    for (const struct decision *decision; (decision = plan_reader_next(reader));) {
        struct row before;
        struct row after;

        if (!decision->changes_row)
            continue;
        int err = history_change(history, meta->number, decision, &before, &after);
        if (err)
            return err;
        view_sizes_count_change(&meta->sizes, meta->number, &before, &after);
    }
    return 0;
}

int history_measure(struct history_cursor *history, struct batch_meta *meta)
{
    const struct table *table = history->version->table;
    struct plan_reader reader = {.wants_changes = true};
    bool has_chunk = meta->sizes.changes.rows != 0;
    int err = 0;

    meta->sizes.changes = meta->sizes.closed = (struct csv_stats){0};
    plan_reader_start(&reader, history->kv, table->id, meta->number);
    while (has_chunk && !err) {
        err = plan_reader_load_after(&reader, buffer_slice(&reader.last_key), &has_chunk);
        if (!err)
            err = measure_chunk(history, &reader, meta);
    }
    plan_reader_release(&reader);
    return err;
}
