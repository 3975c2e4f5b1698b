/*
 * events.csv: every row of every applied file, read again from its source. A position's item is how
 * many of the batch's records are behind it; its offset and lines, if set, are where they end.
 */
#include <errno.h>

#include "base/hash.h"
#include "base/memory.h"
#include "format/csv/writer.h"
#include "load/bind/header_resolver.h"
#include "storage/blob/source.h"
#include "view/view.h"

enum {
    PIECE_SIZE = 256 << 10
};

/* One batch's source, open at some record. */
struct replaying {
    uint64_t batch; /* 0 if none is open */
    uint64_t item;
    uint64_t start; /* where in the cargo the reading began */
    struct content_reader content;
    struct reading reading;
    size_t *fields; /* for each column of the view, the field that has it or NAME_UNKNOWN */
    struct buffer prefix;

    /* As they were when the batch was read. They seldom change from one batch to the next. */
    struct table_state then;
    struct definition *definition;
    struct layout *layout;
    struct layout *event_layout;
};

static void close_batch(struct replaying *replaying)
{
    if (replaying->batch)
        content_reader_release(&replaying->content);
    reading_release(&replaying->reading);
    replaying->batch = 0;
}

static void forget_state(struct replaying *replaying)
{
    definition_release(replaying->definition);
    layout_release(replaying->layout);
    layout_release(replaying->event_layout);
    replaying->definition = NULL;
    replaying->layout = replaying->event_layout = NULL;
}

static void release_events(struct view *view)
{
    struct replaying *replaying = view->own;

    if (!replaying)
        return;
    close_batch(replaying);
    forget_state(replaying);
    memory_free(replaying->fields);
    buffer_release(&replaying->prefix);
    memory_free(replaying);
    view->own = NULL;
}

static int recall_state(struct replaying *replaying, const struct table *table,
                        const struct batch_facts *facts)
{
    struct batch_facts before;
    struct table_state *state = &before.state;
    int err = batch_load_facts(&before, table->db, table->id, facts->number - 1);

    /* A file that an undo delivered again was read as at first, but into the events of its day. */
    if (!err && batch_read_as(facts) != facts->number) {
        uint64_t event_layout = state->event_layout;

        err = batch_load_facts(&before, table->db, table->id, batch_read_as(facts) - 1);
        state->event_layout = event_layout;
    }
    if (err || (replaying->event_layout && state->definition == replaying->then.definition &&
                state->layout == replaying->then.layout &&
                state->event_layout == replaying->then.event_layout))
        return err;

    forget_state(replaying);
    replaying->then = *state;
    err = definition_load(table->db, table->id, state->definition, &replaying->definition);
    if (!err)
        err = layout_load(table->db, table->id, state->layout, &replaying->layout);
    return err ? err
               : layout_load(table->db, table->id, state->event_layout, &replaying->event_layout);
}

/* Matches the header to the view's columns just as the batch did. */
static int map_fields(struct replaying *replaying, size_t columns)
{
    const struct csv_dialect *header = csv_reader_dialect(replaying->reading.reader);
    size_t *positions = memory_zeroed(header->name_count, sizeof *positions);
    struct layout *merged = NULL;

    int err = positions ? layout_copy(replaying->event_layout, &merged) : ENOMEM;
    if (!err)
        err = layout_merge(merged, header->names, header->name_count, positions);
    for (size_t i = 0; i < columns; i++)
        replaying->fields[i] = NAME_UNKNOWN;
    for (size_t i = 0; i < header->name_count && !err; i++)
        if (positions[i] < columns)
            replaying->fields[positions[i]] = i;
    layout_release(merged);
    memory_free(positions);
    return err;
}

static int open_batch(struct view *view, const struct batch *batch, const struct position *position)
{
    struct replaying *replaying = view->own;
    struct table *table = view->table;
    struct cargo cargo = batch->facts.cargo;

    close_batch(replaying);
    int err = recall_state(replaying, table, &batch->facts);
    if (err)
        return err;

    replaying->batch = batch->facts.number;
    replaying->start = position->offset;
    replaying->item = position->offset ? position->item : 0;
    if (position->offset) {
        cargo.before = (struct progress){batch->facts.after.dialect, .lines = position->lines};
        cargo.fallback = 0;
    }
    replaying->prefix.size = 0;
    batch_add_prefix(batch, &replaying->prefix);

    struct content content = {
        .source = cargo.source, .from = cargo.from + position->offset, .to = cargo.to};
    struct reading_request request = {
        table->db,
        table->id,
        replaying->definition,
        replaying->layout,
        &cargo,
        content_reader_init(&replaying->content, &table->store->depot, content),
    };
    err = replaying->prefix.failed ? buffer_status(&replaying->prefix)
                                   : reading_open(&replaying->reading, &request);
    return err ? err : map_fields(replaying, view->version->event_layout->count);
}

static void add_event(const struct replaying *replaying, const struct csv_record *record,
                      size_t columns, struct buffer *out)
{
    buffer_add_text(out, buffer_text(&replaying->prefix));
    buffer_add_number(out, record->line);
    for (size_t i = 0; i < columns; i++) {
        size_t field = replaying->fields[i];

        buffer_add_char(out, ',');
        if (field < record->field_count && record->is_tame)
            buffer_add_text(out, record->fields[field]);
        else if (field < record->field_count)
            csv_add_field(out, record->fields[field]);
    }
    buffer_add_char(out, '\n');
}

static int add_piece(struct view *view, uint64_t skipped, struct position *position,
                     struct buffer *out)
{
    struct replaying *replaying = view->own;
    const struct csv_options *options = &replaying->definition->schema->csv;
    uint64_t offset;

    for (size_t start = out->size; out->size - start < PIECE_SIZE && !out->failed;) {
        const struct csv_record *record;
        int err = csv_reader_next(replaying->reading.reader, &record);

        if (err || !record) {
            close_batch(replaying);
            *position = (struct position){.batch = position->batch + 1};
            return err;
        }
        if (++replaying->item > larger(skipped, position->item))
            add_event(replaying, record, view->version->event_layout->count, out);
    }
    position->item = replaying->item;
    if (!options->trailer && !options->skip_footer &&
        csv_reader_place(replaying->reading.reader, &offset, &position->lines))
        position->offset = replaying->start + offset;
    return 0;
}

static int start_replaying(struct view *view)
{
    struct replaying *replaying = view->own = memory_zeroed(1, sizeof *replaying);

    if (!replaying)
        return ENOMEM;
    replaying->fields =
        memory_zeroed(view->version->event_layout->count, sizeof *replaying->fields);
    return replaying->fields ? 0 : ENOMEM;
}

static int render_events(struct view *view, struct position *position, struct buffer *out,
                         bool *more)
{
    struct batch batch = {0};

    int err = view->own ? 0 : start_replaying(view);
    if (!err)
        err = view_batch_at(view, position, &batch, more);
    if (!err && *more && !batch.facts.volume.events.rows) {
        position->batch++;
    } else if (!err && *more) {
        const struct replaying *replaying = view->own;

        if (replaying->batch != position->batch || replaying->item != position->item)
            err = open_batch(view, &batch, position);
        if (!err)
            err = add_piece(view, batch.facts.skipped, position, out);
    }
    batch_release(&batch);
    if (err)
        release_events(view);
    return err == EBADMSG ? error_prefix(EUCLEAN, "a delivered file can no longer be read: ") : err;
}

static uint64_t size_after(const struct view *view, const struct table_state *state)
{
    return tally_size(volume_left(&state->added, version_state(view->version)).events,
                      view->version->event_layout->count);
}

static int prepare_events(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    const struct layout *layout = view->version->event_layout;

    buffer_add_string(&view->head, "_batch,_file,_line");
    buffer_add_char(&view->head, layout->count ? ',' : '\n');
    layout_add_header(layout, &view->head);
    view->body_size = size_after(view, state);
    view->stamp = hash_pair(state->event_layout, state->expired.events.rows);
    view->touched = state->touches.events;
    return 0;
}

static int locate_events(struct view *view, uint64_t offset, struct position *position,
                         uint64_t *start)
{
    return view_locate_batch(view, version_state(view->version)->first_batch, size_after, offset,
                             position, start);
}

const struct view_type events_view = {VIEW_GROWING,
                                      prepare_events,
                                      .render = render_events,
                                      .locate = locate_events,
                                      .trim = release_events,
                                      .release = release_events};
