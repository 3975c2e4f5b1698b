#include "storage/table/history_cursor.h"

#include <errno.h>

#include "base/memory.h"

/* Both caches have one place for each batch, by its number. */
enum {
    READERS = 509,
    NOTES = 1021,
    EVICTION_STEP = 157, /* any step visits every place, because READERS is prime */
};

struct known_projection {
    uint64_t from; /* a layout's id */
    struct projection projection;
    struct known_projection *next;
};

void past_init(struct past *past, const struct version *version)
{
    *past = (struct past){
        .version = version,
        .layout = version->layout,
        .reshaped = version_state(version)->reshaped,
    };
}

static size_t reader_size(const struct plan_reader *reader)
{
    return reader ? sizeof *reader + plan_reader_footprint(reader) : 0;
}

static void drop_reader(struct past *past, size_t place)
{
    struct plan_reader *reader = past->readers[place];

    if (!reader)
        return;
    past->readers_size -= reader_size(reader);
    past->readers[place] = NULL;
    plan_reader_release(reader);
    memory_free(reader);
}

static void drop_projections(struct past *past)
{
    while (past->projections) {
        struct known_projection *known = past->projections;

        past->projections = known->next;
        projection_release(&known->projection);
        memory_free(known);
    }
    past->projections_size = 0;
}

void past_release(struct past *past)
{
    for (size_t i = 0; past->readers && i < READERS; i++)
        drop_reader(past, i);
    drop_projections(past);
    memory_free(past->readers);
    memory_free(past->notes);
    finder_release(&past->finder);
    buffer_release(&past->sequence);
    buffer_release(&past->text);
    buffer_release(&past->unseen);
    buffer_release(&past->before);
    buffer_release(&past->after);
    *past = (struct past){0};
}

size_t past_footprint(const struct past *past)
{
    const struct block *block = &past->finder.block;

    return (past->readers ? READERS * sizeof(struct plan_reader *) : 0) + past->readers_size +
           (past->notes ? NOTES * sizeof *past->notes : 0) + past->projections_size +
           block->bytes.capacity + block->patch.capacity + block->base.capacity +
           past->sequence.capacity + past->text.capacity + past->unseen.capacity +
           past->before.capacity + past->after.capacity;
}

void past_trim(struct past *past)
{
    struct past empty = {past->version, past->layout, past->reshaped};

    past_release(past);
    *past = empty;
}

static size_t cache_size(const struct past *past)
{
    return past->version->table->store->budget.cache_size;
}

int past_note(struct past *past, uint64_t batch, const struct batch_note **found)
{
    const struct table *table = past->version->table;
    struct batch_facts facts;

    if (!past->notes && !(past->notes = memory_zeroed(NOTES, sizeof *past->notes)))
        return ENOMEM;

    struct batch_note *note = &past->notes[batch % NOTES];
    *found = note;
    if (note->number == batch)
        return 0;
    int err = batch_load_facts(&facts, table->db, table->id, batch);
    if (!err)
        *note = (struct batch_note){batch, facts.state.layout, clock_format(facts.time)};
    return err;
}

/*
 * Drops readers, other than the one at `kept`, until they fit the cache. Key after key visits the
 * same batches in the same order, so the least recently used reader is the one that is needed next.
 * The victims are therefore scattered over all places.
 */
static void evict_readers(struct past *past, size_t kept)
{
    size_t limit = larger(cache_size(past), reader_size(past->readers[kept]));

    while (past->readers_size > limit) {
        past->last_evicted = (past->last_evicted + EVICTION_STEP) % READERS;
        if (past->last_evicted != kept)
            drop_reader(past, past->last_evicted);
    }
}

int past_decision(struct past *past, uint64_t batch, struct text key,
                  const struct decision **decision)
{
    const struct table *table = past->version->table;

    if (!past->readers && !(past->readers = memory_zeroed(READERS, sizeof(struct plan_reader *))))
        return ENOMEM;

    struct plan_reader **reader = &past->readers[batch % READERS];
    size_t old_size = reader_size(*reader);
    if (!*reader && !(*reader = memory_zeroed(1, sizeof **reader)))
        return ENOMEM;
    if (!(*reader)->db || (*reader)->batch != batch)
        plan_reader_start(*reader, table->db, table->id, batch);
    (*reader)->omits_after = true;

    int err = plan_reader_find(*reader, key, decision);
    /*
     * When whole chunks do not fit, each batch keeps the few decisions that the next keys will ask
     * for. Evicting alone would decompress a chunk for nearly every decision.
     */
    if (!err && past->readers_size + reader_size(*reader) - old_size > cache_size(past))
        err = plan_reader_shorten(*reader, cache_size(past) / READERS * 3 / 4);
    past->readers_size += reader_size(*reader) - old_size;
    if (past->readers_size > cache_size(past))
        evict_readers(past, batch % READERS);
    return err;
}

int past_find(struct past *past, struct text key, struct entry *entry)
{
    const struct version *version = past->version;

    return finder_find(&past->finder, version->table->db, version->table->id, version->tree, key,
                       entry);
}

/* The decision's texts would not outlast the next step. */
static int take_row(struct past *past, struct entry *entry, const struct row *row)
{
    buffer_set(&past->text, row->text);
    buffer_set(&past->unseen, row->unseen);
    entry->row = *row;
    entry->row.text = buffer_text(&past->text);
    entry->row.unseen = buffer_text(&past->unseen);
    return past->text.failed ? buffer_status(&past->text) : buffer_status(&past->unseen);
}

int past_rewind(struct past *past, struct entry *entry, uint64_t batch)
{
    while (entry->batch > batch) {
        const struct decision *decision;
        int err = past_decision(past, entry->batch, entry->key, &decision);

        if (!err && decision->has_sequence) {
            buffer_set(&past->sequence, decision->sequence);
            entry->sequence = buffer_text(&past->sequence);
            err = buffer_status(&past->sequence);
        }
        if (!err && (decision->changes_row || decision->action == ACTION_RESHAPE))
            err = take_row(past, entry, &decision->before);
        if (err)
            return err;
        entry->batch = smaller(decision->previous, entry->batch - 1);
    }
    return 0;
}

int past_rewind_row(struct past *past, struct entry *entry, uint64_t batch)
{
    /* A reshape rewrites a row without changing its `since`. */
    if (batch < version_state(past->version)->reshaped)
        return past_rewind(past, entry, batch);

    while (entry->row.since > batch) {
        const struct decision *decision;
        uint64_t since = entry->row.since;
        int err = past_decision(past, since, entry->key, &decision);

        if (!err)
            err = take_row(past, entry, &decision->before);
        if (err)
            return err;
        entry->row.since = smaller(entry->row.since, since - 1);
    }
    return 0;
}

static int find_projection(struct past *past, uint64_t from, struct projection **projection)
{
    const struct table *table = past->version->table;
    struct known_projection *known = past->projections;
    struct layout *layout;

    while (known && known->from != from)
        known = known->next;
    if (!known) {
        int err = layout_load(table->db, table->id, from, &layout);
        if (err)
            return err;

        known = memory_zeroed(1, sizeof *known);
        err = known ? projection_init(&known->projection, layout, past->layout, false) : ENOMEM;
        layout_release(layout);
        if (err) {
            memory_free(known);
            return err;
        }
        if (past->projections_size > cache_size(past))
            drop_projections(past);
        past->projections_size += sizeof *known + known->projection.count * sizeof(size_t) +
                                  known->projection.old_count * sizeof(struct text);
        known->from = from;
        known->next = past->projections;
        past->projections = known;
    }
    *projection = &known->projection;
    return 0;
}

int past_project(struct past *past, uint64_t batch, struct row *row, struct buffer *room)
{
    const struct batch_note *note;
    struct projection *projection;

    if (!row_is_live(row) || batch >= past->reshaped)
        return 0;
    int err = past_note(past, batch, &note);
    if (!err)
        err = find_projection(past, note->layout, &projection);
    return err ? err : projection_apply(projection, row, room);
}

int past_change(struct past *past, uint64_t batch, const struct decision *decision,
                struct row *before, struct row *after)
{
    int err = 0;

    *before = decision->before;
    *after = decision->after;
    if (decision->leaves_row && !decision->has_after) {
        struct entry entry;

        err = past_find(past, decision->key, &entry);
        if (!err)
            err = past_rewind_row(past, &entry, batch);
        *after = entry.row;
    }
    if (!err)
        err = past_project(past, batch - 1, before, &past->before);
    return err ? err : past_project(past, batch, after, &past->after);
}

struct text change_type_before(const struct row *after)
{
    return row_is_live(after) ? text_of("update_preimage") : text_of("delete");
}

struct text change_type_after(const struct row *before)
{
    return row_is_live(before) ? text_of("update_postimage") : text_of("insert");
}

void volume_count_change(struct volume *volume, uint64_t batch, const struct row *before,
                         const struct row *after)
{
    /* `,batch,time,` in both views, and in history.csv another time and batch. */
    size_t stamp = number_digits(batch) + CLOCK_TIME_SIZE + 3;

    if (row_is_live(before)) {
        size_t size = stamp + before->text.size;

        tally_add(&volume->changes,
                  tally_of_line(change_type_before(after).size + size, before->fields));
        tally_add(&volume->closed,
                  tally_of_line(CLOCK_TIME_SIZE + number_digits(before->since) + 1 + size,
                                before->fields));
    }
    if (row_is_live(after))
        tally_add(&volume->changes,
                  tally_of_line(change_type_after(before).size + stamp + after->text.size,
                                after->fields));
}

static int measure_chunk(struct past *past, struct plan_reader *reader, struct batch_facts *facts)
{
    for (const struct decision *decision; (decision = plan_reader_next(reader));) {
        struct row before;
        struct row after;

        if (!decision->changes_row)
            continue;
        int err = past_change(past, facts->number, decision, &before, &after);
        if (err)
            return err;
        volume_count_change(&facts->volume, facts->number, &before, &after);
    }
    return 0;
}

int past_measure(struct past *past, struct batch_facts *facts)
{
    const struct table *table = past->version->table;
    struct plan_reader reader = {0};
    bool has_chunk = facts->volume.changes.rows != 0;
    int err = 0;

    facts->volume.changes = facts->volume.closed = (struct tally){0};
    plan_reader_start(&reader, table->db, table->id, facts->number);
    while (has_chunk && !err) {
        err = plan_reader_load_after(&reader, buffer_text(&reader.last_key), &has_chunk);
        if (!err)
            err = measure_chunk(past, &reader, facts);
    }
    plan_reader_release(&reader);
    return err;
}
