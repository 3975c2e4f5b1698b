/*
 * events.csv: every row of every applied file, parsed again from its source. A position's `item`
 * counts the batch's records that have been passed. Its `offset` and `lines`, if set, say where in
 * the source those records end, and its `digest` is then theirs.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "format/csv/writer.h"
#include "load/bind/part_cursor.h"
#include "storage/blob/source.h"
#include "view/view.h"

enum {
    PIECE_SIZE = 256 << 10
};

/* One batch's source, open at some record. */
struct replay {
    uint64_t batch; /* 0 if none is open */
    uint64_t item;
    uint64_t start;  /* where in the input range the reading began */
    uint64_t digest; /* of the records before that */
    struct content_reader content;
    struct input_range range;
    struct part_cursor parts;
    struct header_resolver resolver;
    size_t *fields; /* for each column of the view, the field that has it or NAME_UNKNOWN */
    struct buffer prefix;

    /* The table's state when the batch was loaded. Cached, as it seldom differs between batches. */
    struct table_state then;
    struct definition *definition;
    struct column_set *columns;
    struct column_set *event_columns;
};

static void close_batch(struct replay *replay)
{
    if (replay->batch)
        content_reader_release(&replay->content);
    header_resolver_release(&replay->resolver);
    part_cursor_release(&replay->parts);
    replay->parts = (struct part_cursor){0};
    replay->batch = 0;
}

static void release_state(struct replay *replay)
{
    definition_release(replay->definition);
    column_set_release(replay->columns);
    column_set_release(replay->event_columns);
    replay->definition = NULL;
    replay->columns = replay->event_columns = NULL;
}

static void release_events(struct view *view)
{
    struct replay *replay = view->own;

    if (!replay)
        return;
    close_batch(replay);
    release_state(replay);
    memory_free(replay->fields);
    buffer_release(&replay->prefix);
    memory_free(replay);
    view->own = NULL;
}

static int load_state(struct replay *replay, const struct table *table,
                      const struct batch_meta *meta)
{
    struct batch_meta before;
    struct table_state *state = &before.state;
    int err = batch_load_meta(&before, table->db, table->id, meta->number - 1);

    /*
     * A file that an undo delivered again was parsed with the definition and columns of its
     * original batch, but with the event columns in force when it was delivered again.
     */
    if (!err && batch_read_as(meta) != meta->number) {
        uint64_t event_columns = state->event_columns;

        err = batch_load_meta(&before, table->db, table->id, batch_read_as(meta) - 1);
        state->event_columns = event_columns;
    }
    /* A part's names were matched to those that the parts before it had brought. */
    if (!err && meta->range.parts)
        state->event_columns = meta->state.event_columns;
    if (err || (replay->event_columns && state->definition == replay->then.definition &&
                state->columns == replay->then.columns &&
                state->event_columns == replay->then.event_columns))
        return err;

    release_state(replay);
    replay->then = *state;
    err = definition_load(table->db, table->id, state->definition, &replay->definition);
    if (!err)
        err = column_set_load(table->db, table->id, state->columns, &replay->columns);
    return err ? err
               : column_set_load(table->db, table->id, state->event_columns,
                                 &replay->event_columns);
}

/* Matches the header to the view's columns just as the batch did. */
static int map_fields(struct replay *replay, size_t width)
{
    const struct dialect *header = replay->resolver.file.reader->dialect;
    size_t *positions = memory_zeroed(header->name_count, sizeof *positions);
    struct column_set *merged = NULL;

    int err = positions ? column_set_copy(replay->event_columns, &merged) : ENOMEM;
    if (!err)
        err = column_set_merge(merged, header->names, header->name_count, positions);
    for (size_t i = 0; i < width; i++)
        replay->fields[i] = NAME_UNKNOWN;
    for (size_t i = 0; i < header->name_count && !err; i++)
        if (positions[i] < width)
            replay->fields[positions[i]] = i;
    column_set_release(merged);
    memory_free(positions);
    return err;
}

/* Opens the next part that has a record after the first `passed` of the batch, if there is one. */
static int open_part(struct view *view, const struct batch *batch, uint64_t passed, bool *found)
{
    struct replay *replay = view->own;
    struct resolver_request request;
    int err;

    header_resolver_release(&replay->resolver);
    while (!(err = part_cursor_has_next(&replay->parts, found)) && *found &&
           !(err = part_cursor_next(&replay->parts, &request)) && request.known &&
           replay->item + request.known->data.records <= passed)
        replay->item += request.known->data.records;
    if (err || !*found)
        return err;

    replay->prefix.size = 0;
    buffer_printf(&replay->prefix, "%" PRIu64 ",", batch->meta.number);
    batch_add_part_field(batch->file, part_cursor_name(&replay->parts), &replay->prefix);
    err = replay->prefix.failed ? buffer_status(&replay->prefix)
                                : header_resolver_open(&replay->resolver, &request);
    return err ? err : map_fields(replay, view->version->event_columns->count);
}

static int open_batch(struct view *view, const struct batch *batch, const struct position *position)
{
    struct replay *replay = view->own;
    struct table *table = view->table;
    struct input_range *range = &replay->range;
    struct reading reading = batch->meta.reading;

    close_batch(replay);
    int err = load_state(replay, table, &batch->meta);
    if (err)
        return err;

    *range = batch->meta.range;
    replay->batch = batch->meta.number;
    replay->start = position->offset;
    replay->item = position->offset ? position->item : 0;
    replay->digest = position->digest;
    if (position->offset && reading.dialect) {
        reading.data = (struct data_layout){.lines = position->lines,
                                            .records = reading.data.records - position->item,
                                            .digest = reading.data.digest - position->digest};
    } else if (position->offset) {
        range->before = (struct read_position){batch->meta.after.dialect, .lines = position->lines};
        range->fallback = 0;
    }
    replay->prefix.size = 0;
    batch_add_prefix(batch, &replay->prefix);

    struct content content = input_range_content(range);
    content.from += position->offset;

    struct resolver_request request = {
        table->db,
        table->id,
        definition_for(replay->definition, range->is_fix),
        replay->columns,
        range,
        content_reader_init(&replay->content, table->db, &table->store->blobs, content),
        reading,
        .scratch_directory = table->store->blobs.directory,
    };
    if (range->parts) {
        err = part_cursor_open(&replay->parts, &request);
        return err ? err : open_part(view, batch, position->item, &(bool){0});
    }
    err = replay->prefix.failed ? buffer_status(&replay->prefix)
                                : header_resolver_open(&replay->resolver, &request);
    return err ? err : map_fields(replay, view->version->event_columns->count);
}

static void add_event(const struct replay *replay, const struct record_batch *batch, size_t row,
                      size_t width, struct buffer *out)
{
    const struct record *record = &batch->records[row];

    buffer_add_slice(out, buffer_slice(&replay->prefix));
    buffer_add_number(out, record->line);
    for (size_t i = 0; i < width; i++) {
        size_t field = replay->fields[i];

        buffer_add_char(out, ',');
        if (field < batch->width && record->needs_no_quotes)
            buffer_add_slice(out, record_batch_column(batch, field)[row]);
        else if (field < batch->width)
            csv_add_field(out, record_batch_column(batch, field)[row]);
    }
    buffer_add_char(out, '\n');
}

/* Gives the next records of the batch, from whichever part; NULL at its end. */
static int read_records(struct view *view, const struct batch *batch,
                        const struct record_batch **records)
{
    struct replay *replay = view->own;
    int err = 0;

    for (bool has_file = replay->resolver.file.reader; has_file && !err;) {
        err = reader_next_batch(replay->resolver.file.reader, records);
        if (err || (*records)->rows)
            return err;
        has_file = false;
        if (replay->range.parts)
            err = open_part(view, batch, replay->item, &has_file);
    }
    *records = NULL;
    return err;
}

static int add_piece(struct view *view, const struct batch *batch, struct position *position,
                     struct buffer *out)
{
    struct replay *replay = view->own;
    struct data_layout place;

    for (size_t start = out->size; out->size - start < PIECE_SIZE && !out->failed;) {
        const struct record_batch *records;
        int err = read_records(view, batch, &records);

        if (err || !records) {
            close_batch(replay);
            *position = (struct position){.batch = position->batch + 1};
            return err;
        }
        for (size_t row = 0; row < records->rows; row++)
            if (++replay->item > max(batch->meta.skipped, position->item) && !records->is_erased)
                add_event(replay, records, row, view->version->event_columns->count, out);
    }
    position->item = replay->item;

    const struct reader *reader = replay->resolver.file.reader;
    if (!replay->range.parts && reader->methods->tell(reader, &place)) {
        position->offset = replay->start + place.offset;
        position->lines = place.lines;
        position->digest = replay->digest + place.digest;
    }
    return 0;
}

static int start_replay(struct view *view)
{
    struct replay *replay = view->own = memory_zeroed(1, sizeof *replay);

    if (!replay)
        return ENOMEM;
    replay->fields = memory_zeroed(view->version->event_columns->count, sizeof *replay->fields);
    return replay->fields ? 0 : ENOMEM;
}

static int render_events(struct view *view, struct position *position, struct buffer *out,
                         bool *more)
{
    struct batch batch = {0};

    int err = view->own ? 0 : start_replay(view);
    if (!err)
        err = view_batch_at(view, position, &batch, more);
    if (!err && *more && !batch.meta.sizes.events.rows) {
        position->batch++;
    } else if (!err && *more) {
        const struct replay *replay = view->own;

        if (replay->batch != position->batch || replay->item != position->item)
            err = open_batch(view, &batch, position);
        if (!err)
            err = add_piece(view, &batch, position, out);
    }

    const uint64_t number = batch.meta.number;
    batch_release(&batch);
    if (err)
        release_events(view);
    return err == EBADMSG
               ? error_prefix(EUCLEAN,
                              "the file of batch %" PRIu64 " can no longer be read: ", number)
               : err;
}

static uint64_t size_after(const struct view *view, const struct table_state *state)
{
    return csv_stats_size(view_sizes_left(&state->added, version_state(view->version)).events,
                          view->version->event_columns->count);
}

static int prepare_events(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    const struct column_set *columns = view->version->event_columns;

    buffer_add_string(&view->head, "_batch,_file,_line");
    buffer_add_char(&view->head, columns->count ? ',' : '\n');
    column_set_add_header(columns, &view->head);
    view->body_size = size_after(view, state);
    view->stamp = hash_pair(state->event_columns, state->expired.events.rows);
    view->changed_in_batch = state->view_versions.events;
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
