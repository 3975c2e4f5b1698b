/* Which view each path in a table's directory is. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "review/planned_batch.h"
#include "view/view.h"

enum {
    BATCHES_LISTED = 100
};

struct member {
    const char *name;
    const struct view_type *type;
};

static const struct view_type control_view = {.kind = VIEW_CONTROL};
static const struct view_type keys_view = {.kind = VIEW_DIRECTORY};
static const struct view_type times_view = {.kind = VIEW_DIRECTORY};
static const struct view_type starts_view = {.kind = VIEW_DIRECTORY};

static int prepare_latest(struct view *view)
{
    view->stamp = view->changed_in_batch = version_number(view->version);
    buffer_add_number(&view->head, view->stamp);
    return view->stamp ? 0 : error_plain(ENOENT);
}

static const struct view_type latest_view = {.kind = VIEW_LINK, .prepare = prepare_latest};

static int list_batches(struct view *view, struct version *version, list_fn *take, void *context)
{
    uint64_t last = version_number(version);
    uint64_t first = max(version_state(version)->first_batch, last - min(last, BATCHES_LISTED) + 1);
    int err = 0;

    (void)view;
    for (uint64_t number = first; number <= last && !err; number++) {
        char name[24];

        snprintf(name, sizeof name, "%" PRIu64, number);
        err = take(context, name, S_IFDIR, 0);
    }
    return err || !last ? err : take(context, "latest", S_IFLNK, 0);
}

static const struct view_type batches_view = {.kind = VIEW_DIRECTORY, .list = list_batches};

/* Each list ends with a NULL name. */
static const struct member table_members[] = {
    {"current.csv", &current_view},
    {"plan.csv", &plan_view},
    {"audit.csv", &audit_view},
    {"rejects.csv", &rejects_view},
    {"status.txt", &status_view},
    {"status.json", &status_json_view},
    {"columns.csv", &columns_view},
    {"events.csv", &events_view},
    {"changes.csv", &changes_view},
    {"history.csv", &history_view},
    {"batches", &batches_view},
    {"keys", &keys_view},
    {"partitions", &partitions_view},
    {"control", &control_view},
    {"at", &times_view},
    {"since", &starts_view},
    {"create.sql", &create_view},
    {"versions.csv", &versions_view},
    {NULL, NULL},
};
static const struct member batch_members[] = {
    {"plan.csv", &plan_view},       {"rejects.csv", &rejects_view},
    {"changes.csv", &changes_view}, {"current.csv", &earlier_view},
    {"source", &source_view},       {"summary.csv", &summary_view},
    {"diff.csv", &diff_view},       {"to_fix.csv", &to_fix_view},
    {"report.html", &report_view},  {NULL, NULL},
};
static const struct member start_members[] = {{"changes.csv", &since_view}, {NULL, NULL}};

static const struct member key_members[] = {
    {"current.csv", &key_current_view},
    {"history.csv", &key_history_view},
    {"plan.csv", &key_plan_view},
    {"versions.csv", &versions_view},
    {NULL, NULL},
};

static bool is_there(const struct view_type *type, const struct view *directory,
                     const struct version *version)
{
    /* It is for the command, which asks for it by name. */
    if (type == &status_json_view)
        return false;
    if (type == &create_view)
        return version->columns->count != 0;
    if (type == &versions_view)
        return version_schema(version) && version_schema(version)->versions;
    return (type->prepare != view_prepare_planned && type != &report_view) ||
           batch_has_planned_rows(&directory->batch.meta);
}

static int list_members(const struct member *member, const struct view *directory,
                        const struct version *version, list_fn *take, void *context)
{
    int err = 0;

    for (; member->name && !err; member++)
        if (is_there(member->type, directory, version))
            err = take(context, member->name,
                       member->type->kind == VIEW_DIRECTORY ? S_IFDIR : S_IFREG, 0);
    return err;
}

static int list_directory(struct view *view, struct version *version, list_fn *take, void *context)
{
    return list_members(view->type->members, view, version, take, context);
}

static int list_key(struct view *view, struct version *version, list_fn *take, void *context)
{
    struct finder finder = {0};
    struct entry entry;

    int err = finder_find(&finder, view->table->db, view->table->id, version->blocks,
                          buffer_slice(&view->subject), &entry);
    finder_release(&finder);
    return err ? err
               : list_members(key_members + !row_is_live(&entry.row), view, version, take, context);
}

static const struct view_type table_view = {VIEW_DIRECTORY, .list = list_directory,
                                            .members = table_members};
static const struct view_type batch_view = {VIEW_DIRECTORY, .list = list_directory,
                                            .members = batch_members};
static const struct view_type start_view = {VIEW_DIRECTORY, .list = list_directory,
                                            .members = start_members};
static const struct view_type key_view = {VIEW_DIRECTORY, .list = list_key, .members = key_members};

/* An empty name is the directory itself. */
static int resolve_member(struct view *view, const struct view_type *directory, struct slice name)
{
    const struct member *member = directory->members;

    while (member->name && !slice_equal(name, slice_of(member->name)))
        member++;
    view->type = name.size ? member->type : directory;
    return view->type ? 0 : error_plain(ENOENT);
}

static int resolve_batch(struct view *view, struct slice path)
{
    const struct version *version = view->version;
    struct slice name = slice_take_item(&path, '/');
    uint64_t number = version_number(version);

    if (slice_equal(name, slice_of("latest")) && !path.size) {
        view->type = &latest_view;
        return 0;
    }
    if (!slice_equal(name, slice_of("latest")) &&
        (!slice_to_number(name, &number) || name.data[0] == '0'))
        return error_plain(ENOENT);
    if (number < version_state(version)->first_batch || number > version_number(version))
        return error_plain(ENOENT);

    int err = batch_load(&view->batch, view->table->db, view->table->id, number);
    if (!err)
        err = resolve_member(view, &batch_view, path);
    if (view->type == &earlier_view && view->batch.meta.state.view_versions.current ==
                                           version_state(version)->view_versions.current)
        view->type = &current_view;
    return err;
}

static int resolve_start(struct view *view, struct slice path)
{
    const struct slice name = slice_take_item(&path, '/');

    if (!slice_to_number(name, &view->since) || (name.data[0] == '0' && name.size > 1) ||
        !view_reaches_back_to(view->version, view->since))
        return error_plain(ENOENT);
    return resolve_member(view, &start_view, path);
}

static int resolve(struct view *view, struct slice path)
{
    int err = resolve_member(view, &table_view, slice_take_item(&path, '/'));

    if (err || !path.size)
        return err;
    if (view->type == &batches_view)
        return resolve_batch(view, path);
    if (view->type == &starts_view)
        return resolve_start(view, path);
    if (view->type == &times_view) {
        view->type = &at_link_view;
        buffer_set(&view->subject, path);
        return buffer_status(&view->subject);
    }
    if (view->type == &partitions_view)
        return view_resolve_partition(view, path);
    if (view->type != &keys_view)
        return error_plain(ENOENT);
    err = view_resolve_key(view, slice_take_item(&path, '/'));
    return err ? err : resolve_member(view, &key_view, path);
}

int view_new(struct table *table, const char *path, struct view **opened)
{
    if (table->is_dropped)
        return error_plain(ENOENT);

    struct view *view = memory_zeroed(1, sizeof *view);
    if (!view)
        return ENOMEM;
    view->table = table_retain(table);
    view->version = version_published(table);
    history_init(&view->history, table->db, view->version);

    int err = resolve(view, slice_of(path));
    if (!err)
        err = view_prepare(view);
    if (err) {
        view_close(view);
        return err;
    }
    if (view_kind(view) != VIEW_FIXED && view_kind(view) != VIEW_GROWING) {
        history_release(&view->history);
        version_release(view->version);
        view->version = NULL;
    }
    view->keeps_only_rows = view->type->shows_only_rows;
    if (view->keeps_only_rows)
        version_keep_only_rows(view->version, true);
    *opened = view;
    return 0;
}
