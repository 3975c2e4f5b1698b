/*
 * versions.csv, of the table or of one key: each version by sequence. A version's entry has only
 * the values that were given, so its line depends on the versions before it and on the one after.
 *
 * A position's `key` is that of the first entry of a row's key, and its `item` counts the entries
 * of that key that have been passed. To resume there, those are walked again.
 */
#include <errno.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "storage/table/remembered.h"
#include "storage/table/sequence_order.h"
#include "value/key.h"
#include "view/view.h"

struct walk_column {
    struct slice initial; /* its default */
    bool is_compared;
};

struct walk {
    struct sequence_order order;
    struct walk_column *columns;
    struct buffer wanted; /* how the keys of the view's entries start */

    struct block block;
    size_t next_block;
    struct position position;
    size_t row_key_size; /* how much of the position's key all the versions of its row share */

    bool is_open;         /* there is a version whose end is not known yet */
    struct buffer shown;  /* its row */
    struct buffer start;  /* and its sequence */
    struct buffer latest; /* the last row, which differs from it at most in columns not compared */
    struct buffer room;
};

static void release_walk(struct view *view)
{
    struct walk *walk = view->own;

    if (!walk)
        return;
    block_release(&walk->block);
    buffer_release(&walk->wanted);
    buffer_release(&walk->shown);
    buffer_release(&walk->start);
    buffer_release(&walk->latest);
    buffer_release(&walk->room);
    memory_free(walk->columns);
    memory_free(walk);
    view->own = NULL;
}

static int start_walk(struct view *view)
{
    const struct version *version = view->version;
    const struct schema *schema = version_schema(version);
    struct walk *walk = view->own = memory_zeroed(1, sizeof *walk);

    if (!walk || !(walk->columns = memory_zeroed(version->columns->count, sizeof *walk->columns)))
        return ENOMEM;
    sequence_order_init(&walk->order, schema, version->columns,
                        version_state(version)->inferred.sequence_kinds);
    for (size_t i = 0; i < version->columns->count; i++) {
        const struct slice name = version->columns->items[i].name;

        walk->columns[i].is_compared =
            !schema_ignores_changes(schema, name) && !name_list_has(&schema->key, name);
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct declared_column *column = &schema->columns[i];
        const size_t at = name_index_find_exact(&version->columns->names, slice_of(column->name));

        if (column->default_value && at != NAME_UNKNOWN)
            walk->columns[at].initial = slice_of(column->default_value);
    }
    buffer_add_char(&walk->wanted, REMEMBERED_MARK);
    buffer_add_slice(&walk->wanted, buffer_slice(&view->subject));
    if (view->subject.size && definition_key_suffix_size(version->definition))
        buffer_add_char(&walk->wanted, '\0');
    return buffer_status(&walk->wanted);
}

/* Gives the view's next entry that is not before `from`. Clears `*found` at the end. */
static int next_entry(struct view *view, struct slice from, struct entry *entry, bool *found)
{
    struct walk *walk = view->own;
    const struct block_index *blocks = view->version->blocks;

    for (;;) {
        while (block_next(&walk->block, entry)) {
            if (slice_compare(entry->key, from) >= 0) {
                *found =
                    slice_shared_size(entry->key, buffer_slice(&walk->wanted)) == walk->wanted.size;
                return 0;
            }
        }
        *found = false;
        if (walk->next_block >= block_index_count(blocks))
            return 0;

        int err = block_load(&walk->block, view->table->db, view->table->id,
                             block_index_at(blocks, walk->next_block++));
        if (err)
            return err;
    }
}

static void add_sequence(struct walk *walk, struct slice sequence, struct buffer *out)
{
    walk->room.size = 0;
    if (sequence.size)
        sequence_order_spell(&walk->order, sequence, ";", "", &walk->room);
    csv_add_field(out, buffer_slice(&walk->room));
    buffer_add_char(out, ',');
}

/* `end` is empty for a version that is current. */
static void close_version(struct walk *walk, struct slice end, struct buffer *out)
{
    if (!walk->is_open)
        return;
    walk->is_open = false;
    add_sequence(walk, buffer_slice(&walk->start), out);
    add_sequence(walk, end, out);
    buffer_add_slice(out, buffer_slice(&walk->shown));
    buffer_add_char(out, '\n');
}

/* Lays a version's cells over the last row. Returns whether that makes it another version. */
static bool resolve_row(struct walk *walk, size_t width, struct slice cells, bool inherits)
{
    struct slice last = buffer_slice(&walk->latest);
    struct buffer *row = &walk->room;
    bool differs = !walk->is_open;

    row->size = 0;
    for (size_t i = 0; i < width; i++) {
        const struct slice cell = csv_take_field(&cells);
        const struct slice old = csv_take_field(&last);

        buffer_add_string(row, i ? "," : "");

        const size_t start = row->size;
        if (cell.size || inherits)
            buffer_add_slice(row, cell.size ? cell_value(cell) : old);
        else
            csv_add_field(row, walk->columns[i].initial);
        differs |= walk->columns[i].is_compared &&
                   !slice_equal(slice_after(buffer_slice(row), start), old);
    }
    buffer_set(&walk->latest, buffer_slice(row));
    return differs;
}

static void start_row_key(struct view *view, struct slice key, struct buffer *out)
{
    const struct definition *definition = view->version->definition;
    struct walk *walk = view->own;
    struct slice rest;

    close_version(walk, (struct slice){0}, out);
    definition_split_version_key(definition, key, &rest);
    walk->row_key_size = key.size - rest.size;
    walk->position = (struct position){.key_size = min(key.size, sizeof walk->position.key)};
    memcpy(walk->position.key, key.data, walk->position.key_size);
}

static void take_entry(struct view *view, const struct entry *entry, struct buffer *out)
{
    struct walk *walk = view->own;
    const struct slice row_key = {walk->position.key, walk->row_key_size};
    const struct remembered version = remembered_unpack(entry->sequence);

    if (!row_key.size || slice_shared_size(entry->key, row_key) < row_key.size)
        start_row_key(view, entry->key, out);
    walk->position.item++;
    /* A restore leaves the entry of a version that it takes back empty. */
    if (!version.head.size)
        return;

    const struct slice sequence = slice_after(entry->key, walk->row_key_size);
    if (version.head.data[0] == VERSION_DELETE) {
        close_version(walk, sequence, out);
    } else if (resolve_row(walk, view->version->columns->count, version.cells,
                           walk->is_open && version.head.data[0] == VERSION_ROW)) {
        close_version(walk, sequence, out);
        walk->is_open = true;
        buffer_set(&walk->shown, buffer_slice(&walk->latest));
        buffer_set(&walk->start, sequence);
    }
}

/* Starts a walk, and brings it to a position. */
static int resume(struct view *view, const struct position *position)
{
    struct buffer passed = {0};
    struct entry entry;
    bool found = true;

    release_walk(view);
    int err = start_walk(view);
    if (err)
        return err;

    struct walk *walk = view->own;
    const struct slice from = position->key_size ? (struct slice){position->key, position->key_size}
                                                 : buffer_slice(&walk->wanted);
    walk->next_block = view->version->blocks ? block_index_find(view->version->blocks, from) : 0;
    for (uint64_t i = 0; i < position->item && found && !err; i++, passed.size = 0) {
        err = next_entry(view, from, &entry, &found);
        if (!err && found)
            take_entry(view, &entry, &passed);
    }
    buffer_release(&passed);
    return err;
}

static bool is_at(const struct walk *walk, const struct position *position)
{
    return walk && walk->position.item == position->item &&
           slice_equal((struct slice){walk->position.key, walk->position.key_size},
                       (struct slice){position->key, position->key_size});
}

/* The position's `batch` becomes 1 at the end. */
static int render_versions(struct view *view, struct position *position, struct buffer *out,
                           bool *more)
{
    const size_t start = out->size;
    struct entry entry;
    bool found = true;

    *more = position->batch == 0;
    if (!*more)
        return 0;

    int err = is_at(view->own, position) ? 0 : resume(view, position);
    struct walk *walk = view->own;
    while (!err && found && !out->failed && !seek_index_piece_is_full(out, start)) {
        err = next_entry(view, buffer_slice(&walk->wanted), &entry, &found);
        if (!err && found)
            take_entry(view, &entry, out);
        else if (!err)
            close_version(walk, (struct slice){0}, out);
    }
    if (!err) {
        *position = walk->position;
        position->batch = !found;
        if (walk->room.failed || walk->latest.failed || walk->shown.failed || walk->start.failed)
            err = error_plain(ENOMEM);
    }
    if (err || !found)
        release_walk(view);
    return err;
}

static int prepare_versions(struct view *view)
{
    const struct schema *schema = version_schema(view->version);

    view->stamp = view->changed_in_batch = version_state(view->version)->view_versions.versions;
    return schema && schema->versions ? 0 : error_plain(ENOENT);
}

static int fill_versions(struct view *view)
{
    buffer_add_string(&view->head, "_start,_end");
    buffer_add_char(&view->head, view->version->columns->count ? ',' : '\n');
    column_set_add_header(view->version->columns, &view->head);
    return view_measure(view, &view->body_size);
}

const struct view_type versions_view = {
    VIEW_FIXED,           prepare_versions,       .fill = fill_versions, .render = render_versions,
    .trim = release_walk, .release = release_walk};
