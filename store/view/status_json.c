/* status.json: a table at a glance, for `upsertfs status`. docs/monitoring.md has its keys. */
#include <errno.h>

#include "base/hash.h"
#include "base/json.h"
#include "storage/table/freshness.h"
#include "storage/table/role.h"
#include "view/unapplied.h"
#include "view/view.h"

struct gathering {
    struct table *table;
    json_t *status;
};

static json_t *json_of_audit_field(const char *column, struct slice field)
{
    static const char *const text_columns[] = {"time", "status", "file", "user", "message", NULL};
    uint64_t number = 0;

    for (const char *const *name = text_columns; *name; name++) {
        if (strcmp(*name, column) == 0)
            return json_of_slice(field);
    }
    slice_to_number(field, &number);
    return json_integer((json_int_t)number);
}

/* This and the next give NULL if memory runs out. */
static json_t *json_of_batch(const struct batch *batch)
{
    if (!batch->meta.number)
        return json_null();

    json_t *object = json_object();
    struct buffer fields = {0};

    batch_add_audit_fields(batch, buffer_add_slice, '\0', &fields);
    struct slice rest = buffer_slice(&fields);
    bool has_failed = fields.failed;
    for (size_t i = 0; i < AUDIT_COLUMNS && !has_failed; i++) {
        json_t *value = json_of_audit_field(audit_names[i], slice_take_item(&rest, '\0'));

        has_failed = json_object_set_new(object, audit_names[i], value) != 0;
    }
    buffer_release(&fields);
    if (has_failed)
        json_decref(object);
    return has_failed ? NULL : object;
}

static json_t *json_of_table(const struct version *version, const struct freshness *freshness)
{
    const struct csv_stats rows = version_state(version)->rows;
    const struct clock_text delivered = clock_format(freshness->last_delivery);
    const json_int_t seconds = (json_int_t)(freshness->expect_every / CLOCK_SECOND);
    struct buffer message = {0};

    if (freshness->is_overdue)
        freshness_explain(freshness, &message);

    json_t *status =
        json_pack("{s:o, s:I, s:o, s:[], s:I, s:s?, s:o, s:b, s:s?, s:[], s:[], s:{}}", "name",
                  json_of_text(table_name(version->table).string), "rows", (json_int_t)rows.rows,
                  "last_batch", json_of_batch(&version->batch), "waiting", "bytes",
                  (json_int_t)csv_stats_size(rows, version->columns->count), "last_delivery",
                  freshness->last_delivery ? delivered.string : NULL, "expect_every",
                  seconds ? json_integer(seconds) : json_null(), "overdue", freshness->is_overdue,
                  "overdue_message", freshness->is_overdue ? buffer_string(&message) : NULL,
                  "not_loaded", "being_written", "reasons");
    buffer_release(&message);
    return status;
}

/* A file goes in only the first list that it is added to, so it has only one reason. */
static int add_file(json_t *status, const char *list, const char *path, const char *reason)
{
    json_t *reasons = json_object_get(status, "reasons");
    json_t *name = json_of_text(path);
    bool has_failed = !name;

    if (name && !json_object_get(reasons, json_string_value(name)))
        has_failed = json_object_set_new(reasons, json_string_value(name), json_of_text(reason)) ||
                     json_array_append(json_object_get(status, list), name);
    json_decref(name);
    return json_status(has_failed);
}

static int add_being_written(void *status, const char *path, const char *reason)
{
    return add_file(status, "being_written", path, reason);
}

static int add_waiting(json_t *status, const char *path, const struct batch *batch)
{
    return json_status(json_array_append_new(
        json_object_get(status, "waiting"),
        json_pack("{s:o, s:s, s:I, s:o}", "file", json_of_text(path), "status",
                  batch_status_name(batch->meta.status), "batch", (json_int_t)batch->meta.number,
                  "message", json_of_slice(batch->message))));
}

static int add_unapplied(void *context, const char *path, const struct batch *batch)
{
    const struct gathering *gathering = context;
    struct buffer reason = {0};

    if (batch)
        return add_waiting(gathering->status, path, batch);
    if (path_area(slice_of(path)) != AREA_REVIEW)
        unapplied_explain(gathering->table, path, &reason);

    int err = buffer_status(&reason);
    if (!err && reason.size)
        err = add_file(gathering->status, "not_loaded", path, buffer_string(&reason));
    buffer_release(&reason);
    return err;
}

static int add_to_buffer(const char *text, size_t size, void *buffer)
{
    buffer_add(buffer, text, size);
    return 0;
}

static int prepare_status_json(struct view *view)
{
    struct table *table = view->table;
    struct freshness freshness;
    size_t left_out;

    int err = freshness_find(view->version, &freshness);
    if (err)
        return err;

    json_t *status = json_of_table(view->version, &freshness);
    err = json_status(!status);
    if (!err)
        err = table->store->hooks.list_being_written(table, add_being_written, status);
    if (!err)
        err = unapplied_visit(table, SIZE_MAX, add_unapplied, &(struct gathering){table, status},
                              &left_out);
    if (!err)
        err = json_status(json_dump_callback(status, add_to_buffer, &view->head, JSON_INDENT(2)));
    json_decref(status);
    buffer_add_char(&view->head, '\n');
    view->stamp = hash_slice(buffer_slice(&view->head), 0);
    view->changed_in_batch = version_number(view->version);
    return err;
}

const struct view_type status_json_view = {.kind = VIEW_FIXED, .prepare = prepare_status_json};
