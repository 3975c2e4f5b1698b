/*
 * The state of a whole store. It is gathered as the JSON that --json prints, and the form for
 * people is drawn from that, so the two cannot disagree.
 */
#include <errno.h>

#include "base/clock.h"
#include "base/json.h"
#include "command.h"
#include "format/csv/writer.h"
#include "records.h"
#include "terminal.h"

enum {
    OPTION_JSON
};

struct report_builder {
    struct client client;
    json_t *tables;
    size_t needing_attention;
};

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

static int add_batches(struct report_builder *builder, const char *name, json_t *table)
{
    struct records audit;
    bool is_applied = false;
    int code = records_open(&audit, &builder->client, name, "audit.csv");

    /* A proposed or held batch shows the rows that the table would have, so those are passed over.
     */
    for (bool is_last = true; !code && !is_applied && records_remain(&audit); is_last = false) {
        code = records_read_last(&audit);
        if (!code && is_last)
            code = add_audit_line(table, &audit);
        is_applied = !code && strcmp(records_value(&audit, "status"), "applied") == 0;
    }
    if (is_applied)
        code = status_of(json_object_set_new(
            table, "rows", json_integer((json_int_t)records_number(&audit, "table_rows"))));
    return records_close(&audit, code);
}

static int add_waiting_file(void *files, const struct waiting_file *file)
{
    return status_of(json_array_append_new(
        files,
        json_pack("{s:o, s:s, s:I, s:o}", "file", json_of_text(file->path), "status", file->status,
                  "batch", (json_int_t)file->batch, "message", json_of_text(file->message))));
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
        builder->needing_attention +=
            strcmp(json_string_at(json_array_get(files, i), "status"), "proposed") != 0;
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

/* The caller owns the report, for json_decref. */
static int report_new(json_t **report, const char *store)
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

enum column {
    COLUMN_TABLE,
    COLUMN_ROWS,
    COLUMN_BATCH,
    COLUMN_STATUS,
    COLUMN_TIME,
    COLUMN_WAITING,
    COLUMN_COUNT,
};

struct line {
    struct escaped cells[COLUMN_COUNT];
    const char *styles[COLUMN_COUNT];
};

static const struct line heading = {
    {{"TABLE"}, {"ROWS"}, {"BATCH"}, {"STATUS"}, {"TIME (UTC)"}, {"IN REVIEW"}},
    {BOLD, BOLD, BOLD, BOLD, BOLD, BOLD},
};

static const char *style_of_status(const char *status)
{
    if (strcmp(status, "applied") == 0)
        return GREEN;
    return strcmp(status, "proposed") == 0 ? YELLOW : RED;
}

static void set_cell(struct line *line, enum column column, const char *text)
{
    line->cells[column] = slice_escape(slice_of(text[0] ? text : "-"));
}

static struct line line_of(const json_t *table)
{
    const json_t *batch = json_object_get(table, "last_batch");
    const json_t *waiting = json_object_get(table, "waiting");
    const char *time = json_string_at(batch, "time");
    char second[sizeof "2026-03-05 10:00:00"] = "";
    struct line line = {0};

    if (strlen(time) == CLOCK_TIME_SIZE)
        snprintf(second, sizeof second, "%.10s %.8s", time, time + CLOCK_DATE_SIZE + 1);
    set_cell(&line, COLUMN_TABLE, json_string_at(table, "name"));
    set_cell(&line, COLUMN_ROWS, phrase_number(json_number_at(table, "rows")).string);
    set_cell(&line, COLUMN_BATCH, phrase_number(json_number_at(batch, "batch")).string);
    set_cell(&line, COLUMN_STATUS, json_string_at(batch, "status"));
    set_cell(&line, COLUMN_TIME, second);
    set_cell(&line, COLUMN_WAITING, phrase_number(json_array_size(waiting)).string);
    if (json_is_object(batch))
        line.styles[COLUMN_STATUS] = style_of_status(json_string_at(batch, "status"));
    return line;
}

static void widen(int widths[static COLUMN_COUNT], const struct line *line)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (widths[i] < terminal_width(line->cells[i].string))
            widths[i] = terminal_width(line->cells[i].string);
    }
}

static void print_line(const int widths[static COLUMN_COUNT], const struct line *line)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        bool is_number = i == COLUMN_ROWS || i == COLUMN_BATCH || i == COLUMN_WAITING;
        int padding = widths[i] - terminal_width(line->cells[i].string);

        printf("%*s", (i > 0 ? 2 : 0) + (is_number ? padding : 0), "");
        print_styled(line->styles[i], line->cells[i].string);
        printf("%*s", is_number ? 0 : padding, "");
    }
    putchar('\n');
}

static void print_tables(const json_t *tables)
{
    int widths[COLUMN_COUNT] = {0};

    widen(widths, &heading);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        struct line line = line_of(json_array_get(tables, i));

        widen(widths, &line);
    }
    print_line(widths, &heading);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        struct line line = line_of(json_array_get(tables, i));

        print_line(widths, &line);
    }
}

static void print_waiting_file(const json_t *table, const json_t *file)
{
    print_escaped(stdout, slice_of(json_string_at(table, "name")));
    putchar('/');
    print_escaped(stdout, slice_of(json_string_at(file, "file")));
    printf(": batch %ju ", (uintmax_t)json_number_at(file, "batch"));
    print_styled(style_of_status(json_string_at(file, "status")), json_string_at(file, "status"));
    fputs(json_string_at(file, "message")[0] ? ": " : "", stdout);
    print_escaped(stdout, slice_of(json_string_at(file, "message")));
    putchar('\n');
}

static void print_for_people(const json_t *report)
{
    const json_t *tables = json_object_get(report, "tables");
    const char *mountpoint = json_string_at(report, "mountpoint");
    const char *gap = "\n";

    print_escaped(stdout, slice_of(json_string_at(report, "store")));
    fputs(mountpoint[0] ? " is mounted on " : " is not mounted", stdout);
    print_escaped(stdout, slice_of(mountpoint));
    puts(json_array_size(tables) > 0 ? "\n" : ", and has no tables");
    if (json_array_size(tables) > 0)
        print_tables(tables);

    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        const json_t *waiting = json_object_get(table, "waiting");

        for (size_t j = 0; j < json_array_size(waiting); j++) {
            fputs(gap, stdout);
            gap = "";
            print_waiting_file(table, json_array_get(waiting, j));
        }
    }
}

static enum exit_status run(const struct invocation *invocation)
{
    json_t *report = NULL;

    if (report_new(&report, invocation->operands[0]))
        return complain(EXIT_REFUSED);
    if (invocation->options[OPTION_JSON]) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_for_people(report);
    }

    bool needs_attention = json_number_at(report, "held_or_failed") > 0;
    json_decref(report);
    return needs_attention ? EXIT_REFUSED : EXIT_DONE;
}

const struct verb status_verb = {
    .name = "status",
    .operands = {"STORE"},
    .summary = "show all tables at a glance",
    .details = "Shows each table's rows, its newest batch, and the files that wait in its\n"
               "review/, whether the store is mounted or not. Exits with 1 if a held or failed\n"
               "file is among them.",
    .example = "upsertfs status ~/store > /dev/null || echo 'a file needs attention'",
    .options = {[OPTION_JSON] = {.name = "json", .help = "print JSON, for programs"}},
    .run = run,
};
