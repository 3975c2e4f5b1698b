/* status.txt: a table at a glance, for people. Users' text in it is made safe for a terminal. */
#include <inttypes.h>

#include "base/hash.h"
#include "storage/table/catalog.h"
#include "storage/table/freshness.h"
#include "storage/table/role.h"
#include "view/unapplied.h"
#include "view/view.h"

enum {
    FILES_SHOWN = 200,
    RESTORES_SHOWN = 10,
};

static void add_counts(const struct counts *counts, struct buffer *out)
{
    const struct {
        uint64_t count;
        const char *words;
    } parts[] = {
        {counts->inserted, "inserted"},
        {counts->updated, "updated"},
        {counts->unchanged, "unchanged"},
        {counts->deleted + counts->snapshot_deletes, "deleted"},
        {counts->delete_noops, "deleted already"},
        {counts->late, "late"},
        {counts->duplicates, "duplicate"},
        {counts->rejected, "rejected"},
    };
    const char *lead = "    ";

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (!parts[i].count)
            continue;
        buffer_printf(out, "%s%" PRIu64 " %s", lead, parts[i].count, parts[i].words);
        lead = ", ";
    }
    if (*lead == ',')
        buffer_add_char(out, '\n');
}

static void add_batch(const struct batch *batch, struct slice name, struct buffer *out)
{
    buffer_add_string(out, "  ");
    buffer_add_escaped(out, name);
    buffer_printf(out, ": %s, batch %" PRIu64 ", %s\n", batch_status_name(batch->meta.status),
                  batch->meta.number, clock_format(batch->meta.time).string);
    add_counts(&batch->meta.counts, out);
    if (batch->message.size) {
        buffer_add_string(out, "    ");
        buffer_add_escaped(out, batch->message);
        buffer_add_char(out, '\n');
    }
}

struct sections {
    struct table *table;
    const struct version *version;
    struct buffer review;
    struct buffer staging;
    struct buffer being_written;
    struct buffer old_lines; /* these two are as `changed_lines` in struct view_cache */
    struct buffer new_lines;
};

/* Finding it takes a walk through the plan, so the line is remembered, with its batch's number. */
static int add_most_changed(struct sections *sections, const struct batch_meta *meta,
                            struct buffer *out)
{
    const size_t start = out->size;
    bool is_known = meta->number < version_state(sections->version)->first_batch;
    int err = 0;

    for (struct unpack in = unpack_of(buffer_slice(&sections->old_lines));
         !is_known && unpack_has_more(&in);) {
        is_known = unpack_number(&in) == meta->number;

        const struct slice line = unpack_slice(&in);
        if (is_known)
            buffer_add_slice(out, line);
    }
    if (!is_known)
        err = view_add_most_changed(sections->version, meta, out);
    if (!err && !out->failed) {
        pack_number(&sections->new_lines, meta->number);
        pack_slice(&sections->new_lines, slice_after(buffer_slice(out), start));
    }
    return err;
}

static void add_file(struct slice path, struct slice reason, struct buffer *out)
{
    buffer_add_string(out, "  ");
    buffer_add_escaped(out, path);
    buffer_add_string(out, ": ");
    buffer_add_slice(out, reason);
    buffer_add_char(out, '\n');
}

static int add_being_written(void *lines, const char *path, const char *reason)
{
    add_file(slice_of(path), slice_of(reason), lines);
    return 0;
}

static int add_unapplied(void *context, const char *path, const struct batch *batch)
{
    struct sections *sections = context;
    struct buffer *out =
        path_area(slice_of(path)) == AREA_REVIEW ? &sections->review : &sections->staging;
    struct buffer reason = {0};

    if (batch) {
        add_batch(batch, slice_of(path), out);
        return add_most_changed(sections, &batch->meta, out);
    }
    unapplied_explain(sections->table, path, &reason);
    if (reason.size)
        add_file(slice_of(path), buffer_slice(&reason), out);
    out->failed |= reason.failed;
    buffer_release(&reason);
    return 0;
}

static void add_section(const char *title, const struct buffer *lines, struct buffer *out)
{
    if (lines->size)
        buffer_printf(out, "\n%s\n", title);
    buffer_add_slice(out, buffer_slice(lines));
    out->failed |= lines->failed;
}

/* Adds the leader's newest restores and undos that came after this table had begun to follow it. */
static int add_restores(const struct follow_cursor *follow_cursor, const struct version *leader,
                        struct buffer *out)
{
    const struct table *table = leader->table;
    uint64_t number = version_state(leader)->last_restore;
    uint64_t floor = follow_cursor->cursor_at_attach
                         ? min(follow_cursor->attached, follow_cursor->cursor_at_attach)
                         : follow_cursor->attached;
    struct batch restore = {0};
    int err = 0;

    for (size_t shown = 0; number > floor && shown < RESTORES_SHOWN && !err;) {
        err = batch_load(&restore, table->db, table->id, number);

        /*
         * A restore from before the last attach counts only if it took back a file that this table
         * had already received.
         */
        if (!err && (number > follow_cursor->attached ||
                     restore.meta.restored < follow_cursor->cursor_at_attach)) {
            add_batch(&restore, restore.file, out);
            shown++;
        }
        if (!err)
            err = batch_load(&restore, table->db, table->id, number - 1);
        number = restore.meta.state.last_restore;
    }
    batch_release(&restore);
    return err;
}

static int add_leaders_restores(const struct version *version, struct buffer *out)
{
    struct table *leader = catalog_find(version->table->store, version_leader(version));
    struct buffer restores = {0};
    struct buffer title = {0};

    if (!leader)
        return 0;

    struct version *newest = version_published(leader);
    int err = add_restores(&version_state(version)->follow_cursor, newest, &restores);
    buffer_printf(
        &title,
        "Its leader, %s, was restored or undone after this table followed it. This table keeps\n"
        "those files' rows, unless the same is done here too. The batch numbers are the leader's:",
        slice_escape(slice_of(table_name(leader).string)).string);
    add_section(buffer_string(&title), &restores, out);
    out->failed |= title.failed;
    buffer_release(&title);
    buffer_release(&restores);
    version_release(newest);
    table_release(leader);
    return err;
}

static void add_summary(struct view *view, const struct freshness *freshness, struct buffer *out)
{
    const struct version *version = view->version;
    const struct table_state *state = version_state(version);
    size_t width = version->columns->count;

    buffer_add_escaped(out, slice_of(table_name(view->table).string));
    buffer_printf(out, ": %" PRIu64 " row%s, %zu column%s, %" PRIu64 " bytes of rows\n",
                  state->rows.rows, state->rows.rows == 1 ? "" : "s", width, width == 1 ? "" : "s",
                  csv_stats_size(state->rows, width));
    if (!version->definition)
        buffer_add_string(
            out, "It has no definition yet. Write one: echo 'PRIMARY KEY id' > schema.sql\n");
    if (freshness->is_overdue) {
        buffer_add_string(out, "It is overdue: ");
        freshness_explain(freshness, out);
        buffer_add_string(out, ".\n");
    }
    if (state->first_batch > 1)
        buffer_printf(out, "Batches before %" PRIu64 " have expired.\n", state->first_batch);
    if (state->undo_cursor.restore)
        buffer_printf(out, "The undo that batch %" PRIu64 " began is still under way.\n",
                      state->undo_cursor.restore);
    if (version_number(version)) {
        buffer_add_string(out, "\nNewest batch\n");
        add_batch(&version->batch, version->batch.file, out);
    }
}

static int prepare_status(struct view *view)
{
    struct view_cache *cache = view->table->view_cache;
    struct sections sections = {view->table, view->version};
    struct buffer *out = &view->head;
    struct freshness freshness;
    size_t left_out = 0;

    int err = freshness_find(view->version, &freshness);
    if (err)
        return err;

    mutex_lock(&view->table->lock, RANK_VERSIONS);
    buffer_set(&sections.old_lines, buffer_slice(&cache->changed_lines));
    mutex_unlock(&view->table->lock);
    add_summary(view, &freshness, out);
    err = view->table->store->hooks.list_being_written(view->table, add_being_written,
                                                       &sections.being_written);
    if (!err)
        err = unapplied_visit(view->table, FILES_SHOWN, add_unapplied, &sections, &left_out);
    if (!err && version_leader(view->version))
        err = add_leaders_restores(view->version, out);
    add_section("Waiting in review/ (to approve a planned file, move it to staging/)",
                &sections.review, out);
    add_section("Stored in staging/, and not loaded", &sections.staging, out);
    add_section("Being written", &sections.being_written, out);
    if (left_out)
        buffer_printf(out, "\n%zu older files that are not applied are left out.\n", left_out);
    buffer_release(&sections.review);
    buffer_release(&sections.staging);
    buffer_release(&sections.being_written);
    buffer_release(&sections.old_lines);
    if (err || sections.new_lines.failed)
        buffer_release(&sections.new_lines);
    if (err)
        return err;

    view->stamp = hash_slice(buffer_slice(out), 0);
    view->mtime = view->version->batch.meta.time;

    /* Files come and go without a batch, so the text can change after the newest batch's time. */
    mutex_lock(&view->table->lock, RANK_VERSIONS);
    if (cache->status_stamp == view->stamp)
        view->mtime = cache->status_mtime;
    else if (cache->status_stamp && view->mtime <= cache->status_mtime)
        view->mtime = clock_now();
    buffer_release(&cache->changed_lines);
    cache->changed_lines = sections.new_lines;
    cache->status_stamp = view->stamp;
    cache->status_mtime = view->mtime;
    mutex_unlock(&view->table->lock);
    view->stamp += view->mtime;
    return 0;
}

const struct view_type status_view = {.kind = VIEW_FIXED, .prepare = prepare_status};
