#include "report.h"

#include <errno.h>

#include "format/csv/writer.h"
#include "records.h"

struct report_builder {
    struct client client;
    json_t *tables;
    size_t needing_attention;
};

/* JSON cannot carry a name that is not UTF-8, so that is spelled as in messages. */
static json_t *json_of_text(const char *text)
{
    struct buffer shown = {0};
    json_t *string = json_string(text);

    if (!string) {
        buffer_add_escaped(&shown, slice_of(text));
        string = json_string(buffer_string(&shown));
        buffer_release(&shown);
    }
    return string;
}

static int status_of(int json_result)
{
    return json_result == 0 ? 0 : error_plain(ENOMEM);
}

static json_t *json_of_audit_column(struct records *audit, const char *column)
{
    static const char *const text_columns[] = {"time", "status", "file", "user", "message", NULL};

    for (const char *const *name = text_columns; *name; name++) {
        if (strcmp(*name, column) == 0)
            return json_of_text(records_value(audit, column));
    }
    return json_integer((json_int_t)records_number(audit, column));
}

static int add_audit_line(json_t *table, struct records *audit)
{
    json_t *batch = json_object();
    int code = status_of(json_object_set_new(table, "last_batch", batch));

    for (struct slice names = buffer_slice(&audit->header); !code && names.size > 0;) {
        struct escaped column = slice_escape(csv_take_field(&names));

        code = status_of(
            json_object_set_new(batch, column.string, json_of_audit_column(audit, column.string)));
    }
    return code;
}

/* A proposed or held batch shows the rows that the table would have, so those are passed over. */
static int add_row_count(json_t *table, struct records *audit)
{
    bool is_applied = strcmp(records_value(audit, "status"), "applied") == 0;
    int code = 0;

    while (!code && !is_applied && records_remain(audit)) {
        code = records_read_last(audit);
        is_applied = !code && strcmp(records_value(audit, "status"), "applied") == 0;
    }
    if (is_applied)
        code = status_of(json_object_set_new(
            table, "rows", json_integer((json_int_t)records_number(audit, "table_rows"))));
    return code;
}

static int add_batches(struct report_builder *builder, const char *name, json_t *table)
{
    struct records audit;
    int code = records_open(&audit, &builder->client, name, "audit.csv");

    if (!code && records_remain(&audit)) {
        code = records_read_last(&audit);
        if (!code)
            code = add_audit_line(table, &audit);
        if (!code)
            code = add_row_count(table, &audit);
    }
    return records_close(&audit, code);
}

static int add_waiting_file(void *files, const struct waiting_file *file)
{
    return status_of(json_array_append_new(
        files,
        json_pack("{s:o, s:s, s:I, s:o}", "file", json_of_text(file->path), "status", file->status,
                  "batch", (json_int_t)file->batch, "message", json_of_text(file->message))));
}

static bool needs_attention(const json_t *file)
{
    return strcmp(json_string_value(json_object_get(file, "status")), "proposed") != 0;
}

static int add_waiting_files(struct report_builder *builder, const char *name, json_t *files)
{
    struct table *table = NULL;
    int code = table_find(builder->client.store, name, &table);

    if (code)
        return code;
    code = table_list_waiting(table, add_waiting_file, files);
    table_release(table);
    for (size_t i = 0; i < json_array_size(files); i++)
        builder->needing_attention += needs_attention(json_array_get(files, i));
    return code;
}

static int add_table(struct report_builder *builder, const char *name)
{
    json_t *table = json_pack("{s:o, s:i, s:n, s:[]}", "name", json_of_text(name), "rows", 0,
                              "last_batch", "waiting");
    int code = status_of(json_array_append_new(builder->tables, table));

    if (!code)
        code = add_batches(builder, name, table);
    return code ? code : add_waiting_files(builder, name, json_object_get(table, "waiting"));
}

/* Puts a name among the sorted ones, which are held as strings of any bytes. */
static int add_name(void *names, const char *name, mode_t type, uint64_t id)
{
    size_t place = json_array_size(names);

    (void)type;
    (void)id;
    while (place > 0 && strcmp(json_string_value(json_array_get(names, place - 1)), name) > 0)
        place--;
    return status_of(json_array_insert_new(names, place, json_string_nocheck(name)));
}

int report_new(json_t **report, const char *store)
{
    struct report_builder builder = {.tables = json_array()};
    json_t *names = json_array();
    struct error outcome;
    int code = client_open(&builder.client, store, CLIENT_OBSERVE);

    if (!code)
        code = store_list(builder.client.store, add_name, names);
    for (size_t i = 0; !code && i < json_array_size(names); i++)
        code = add_table(&builder, json_string_value(json_array_get(names, i)));
    if (!code) {
        const char *mountpoint = builder.client.mountpoint;

        *report =
            json_pack("{s:o, s:o, s:I, s:O}", "store", json_of_text(store), "mountpoint",
                      mountpoint[0] ? json_of_text(mountpoint) : json_null(), "held_or_failed",
                      (json_int_t)builder.needing_attention, "tables", builder.tables);
        code = status_of(!*report);
    }
    error_save(&outcome, code);
    json_decref(names);
    json_decref(builder.tables);
    client_close(&builder.client);
    return error_restore(&outcome);
}
