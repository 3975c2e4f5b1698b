#include "metrics.h"

#include <time.h>

#include "base/memory.h"
#include "mounts.h"
#include "status_report.h"

/* Gives false if the table has no such value, and so no sample. */
typedef bool measure_fn(const json_t *value, uint64_t *measure);

static bool measure_number(const json_t *value, uint64_t *measure)
{
    *measure = (uint64_t)json_integer_value(value);
    return json_is_integer(value);
}

static bool measure_flag(const json_t *value, uint64_t *measure)
{
    *measure = json_is_true(value);
    return true;
}

static bool measure_list(const json_t *value, uint64_t *measure)
{
    *measure = json_array_size(value);
    return true;
}

static bool measure_time(const json_t *value, uint64_t *measure)
{
    struct tm parts = {0};

    if (!json_is_string(value) || !strptime(json_string_value(value), "%Y-%m-%dT%T", &parts))
        return false;
    *measure = (uint64_t)timegm(&parts);
    return true;
}

static bool measure_batch_number(const json_t *batch, uint64_t *measure)
{
    *measure = json_number_at(batch, "batch");
    return true;
}

static bool measure_batch_time(const json_t *batch, uint64_t *measure)
{
    return measure_time(json_object_get(batch, "time"), measure);
}

static const struct table_metric {
    const char *name;
    const char *key; /* of a table in the report */
    measure_fn *measure;
    const char *help;
} table_metrics[] = {
    {"upsertfs_table_rows", "rows", measure_number, "Rows in the table."},
    {"upsertfs_table_bytes", "bytes", measure_number, "Size of the table's rows as CSV."},
    {"upsertfs_table_batches_total", "last_batch", measure_batch_number,
     "Batches of any kind and status."},
    {"upsertfs_table_last_batch_timestamp_seconds", "last_batch", measure_batch_time,
     "When the newest batch was made."},
    {"upsertfs_table_last_delivery_timestamp_seconds", "last_delivery", measure_time,
     "When the newest applied delivery was made."},
    {"upsertfs_table_expect_every_seconds", "expect_every", measure_number,
     "The table's expect_every option."},
    {"upsertfs_table_overdue", "overdue", measure_flag,
     "Whether no delivery has been applied for as long as expect_every."},
    {"upsertfs_table_not_loaded_files", "not_loaded", measure_list,
     "Files that are stored and not loaded, for lack of a marker or a data file's name."},
    {"upsertfs_table_being_written_files", "being_written", measure_list,
     "Files that are being written."},
};

static void print_heading(const char *name, const char *help)
{
    printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name,
           slice_ends_with(slice_of(name), "_total") ? "counter" : "gauge");
}

/*
 * The format has escapes only for a backslash, a quote and a line feed. Any other character that is
 * unsafe to print is spelled as in messages, so the label's value has that spelling.
 */
static void print_label(const char *name, const char *value)
{
    printf("%s=\"", name);
    for (struct slice rest = slice_of(value); rest.size;) {
        const char first = rest.data[0];
        char spelled[8];

        rest = slice_after(rest, slice_escape_character(rest, spelled));
        if (first == '\n')
            fputs("\\n", stdout);
        else if (first == '\\' || first == '"')
            printf("\\%c", first);
        else
            printf("%s%s", spelled[0] == '\\' ? "\\" : "", spelled);
    }
    putchar('"');
}

/* `table` and `status` may be NULL. */
static void print_sample(const char *name, const char *store, const json_t *table,
                         const char *status, uint64_t value)
{
    printf("%s{", name);
    print_label("store", store);
    if (table) {
        putchar(',');
        print_label("table", json_string_at(table, "name"));
    }
    if (status) {
        putchar(',');
        print_label("status", status);
    }
    printf("} %ju\n", (uintmax_t)value);
}

static void print_store_metric(const char *name, const char *help, const char *store, bool value)
{
    print_heading(name, help);
    print_sample(name, store, NULL, NULL, value);
}

static void print_table_metric(const struct table_metric *metric, const char *store,
                               const json_t *tables)
{
    print_heading(metric->name, metric->help);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        uint64_t value = 0;

        if (metric->measure(json_object_get(table, metric->key), &value))
            print_sample(metric->name, store, table, NULL, value);
    }
}

static void print_review_files(const char *store, const json_t *tables)
{
    static const char name[] = "upsertfs_table_review_files";
    static const char *const statuses[] = {"proposed", "held", "failed"};

    print_heading(name, "Files that wait in review/, by the status of their batch.");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);

        for (size_t j = 0; j < COUNT_OF(statuses); j++)
            print_sample(name, store, table, statuses[j], status_count_waiting(table, statuses[j]));
    }
}

void metrics_print(const json_t *report)
{
    const json_t *tables = json_object_get(report, "tables");
    const char *store = json_string_at(report, "store");
    char resolved[PATH_MAX];

    /* A store has the same label however it was named. */
    if (path_resolve(store, resolved) == 0)
        store = resolved;
    print_store_metric("upsertfs_mounted", "Whether the store has a live mount.", store,
                       json_is_string(json_object_get(report, "mountpoint")));
    print_store_metric("upsertfs_mount_dead", "Whether it has a mount whose daemon has died.",
                       store, json_is_string(json_object_get(report, "dead_mountpoint")));
    if (json_array_size(tables) == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(table_metrics); i++)
        print_table_metric(&table_metrics[i], store, tables);
    print_review_files(store, tables);
}
