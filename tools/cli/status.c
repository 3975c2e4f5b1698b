/* The status verb, and its report as people read it. */
#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "command.h"
#include "metrics.h"
#include "status_report.h"
#include "terminal.h"

enum {
    OPTION_JSON,
    OPTION_PROMETHEUS,
};

enum {
    FILES_SHOWN = 20 /* of each of a table's lists of names */
};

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

/* Starts a line about a table, or about its file if `path` is not NULL. */
static void print_subject(const json_t *table, const char *path)
{
    print_escaped(stdout, slice_of(json_string_at(table, "name")));
    if (path) {
        putchar('/');
        print_escaped(stdout, slice_of(path));
    }
    fputs(": ", stdout);
}

static void print_waiting_file(const json_t *table, const json_t *file)
{
    print_subject(table, json_string_at(file, "file"));
    printf("batch %ju ", (uintmax_t)json_number_at(file, "batch"));
    print_styled(style_of_status(json_string_at(file, "status")), json_string_at(file, "status"));
    fputs(json_string_at(file, "message")[0] ? ": " : "", stdout);
    print_escaped(stdout, slice_of(json_string_at(file, "message")));
    putchar('\n');
}

static void print_files(const json_t *table, const char *key, const char *state)
{
    const json_t *paths = json_object_get(table, key);
    const size_t count = json_array_size(paths);

    for (size_t i = 0; i < count && i < FILES_SHOWN; i++) {
        const char *path = json_string_value(json_array_get(paths, i));

        print_subject(table, path);
        printf("%s: ", state);
        print_escaped(stdout, slice_of(json_string_at(json_object_get(table, "reasons"), path)));
        putchar('\n');
    }
    if (count > FILES_SHOWN) {
        print_subject(table, NULL);
        printf("%s %s; --json lists them all\n",
               phrase_count(count - FILES_SHOWN, "more file is", "more files are").string, state);
    }
}

static bool has_notes(const json_t *table)
{
    return json_is_true(json_object_get(table, "overdue")) ||
           json_array_size(json_object_get(table, "waiting")) > 0 ||
           json_object_size(json_object_get(table, "reasons")) > 0;
}

static void print_notes(const json_t *table)
{
    const json_t *waiting = json_object_get(table, "waiting");

    if (json_is_true(json_object_get(table, "overdue"))) {
        print_subject(table, NULL);
        print_styled(RED, "overdue");
        fputs(": ", stdout);
        print_escaped(stdout, slice_of(json_string_at(table, "overdue_message")));
        putchar('\n');
    }
    for (size_t i = 0; i < json_array_size(waiting); i++)
        print_waiting_file(table, json_array_get(waiting, i));
    print_files(table, "not_loaded", "not loaded");
    print_files(table, "being_written", "being written");
}

static void print_for_people(const json_t *report)
{
    const json_t *tables = json_object_get(report, "tables");
    const char *mountpoint = json_string_at(report, "mountpoint");
    const char *gap = "\n";

    print_escaped(stdout, slice_of(json_string_at(report, "store")));
    fputs(mountpoint[0] ? " is mounted on " : " is not mounted", stdout);
    print_escaped(stdout, slice_of(mountpoint));
    if (json_is_null(tables)) {
        puts(", and its tables cannot be read");
        return;
    }
    puts(json_array_size(tables) > 0 ? "\n" : ", and has no tables");
    if (json_array_size(tables) > 0)
        print_tables(tables);

    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);

        if (has_notes(table)) {
            fputs(gap, stdout);
            gap = "";
            print_notes(table);
        }
    }
}

static enum exit_status judge(const json_t *report)
{
    const char *dead = json_string_at(report, "dead_mountpoint");

    if (dead[0] && json_string_at(report, "mountpoint")[0])
        return conclude(error_set(
            ENOTCONN, "the daemon of the mount on %s has died; clear it with: upsertfs unmount %s",
            dead, dead));
    if (dead[0])
        return conclude(error_set(ENOTCONN,
                                  "the daemon of the mount on %s has died; restart its service, or "
                                  "mount it again with its options: upsertfs mount %s %s",
                                  dead, json_string_at(report, "store"), dead));
    return json_number_at(report, "held_or_failed") > 0 || json_number_at(report, "overdue") > 0
               ? EXIT_REFUSED
               : EXIT_DONE;
}

static enum exit_status run(const struct invocation *invocation)
{
    json_t *report = NULL;

    if (invocation->options[OPTION_JSON] && invocation->options[OPTION_PROMETHEUS]) {
        error_format("status: give --json or --prometheus, not both; see upsertfs status --help");
        return complain(EXIT_USAGE);
    }
    if (status_report_new(&report, invocation->operands[0]))
        return complain(EXIT_REFUSED);
    if (invocation->options[OPTION_JSON]) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (invocation->options[OPTION_PROMETHEUS]) {
        metrics_print(report);
    } else {
        print_for_people(report);
    }

    const enum exit_status status = judge(report);
    json_decref(report);
    return status;
}

const struct verb status_verb = {
    .name = "status",
    .operands = {"STORE"},
    .summary = "show all tables at a glance",
    .details = "Shows each table's rows, its newest batch, and the files that wait in review/,\n"
               "are not loaded or are being written, whether the store is mounted or not.\n"
               "STORE may be a mountpoint, which needs only the right to read the tables.\n\n"
               "Exits with 1 if a held or failed file waits, if a table is overdue by its\n"
               "expect_every option, or if the mount's daemon has died.",
    .example = "upsertfs status ~/tables > /dev/null || echo 'something needs attention'",
    .options =
        {
            [OPTION_JSON] = {.name = "json", .help = "print JSON, for programs"},
            [OPTION_PROMETHEUS] = {.name = "prometheus", .help = "print metrics for Prometheus"},
        },
    .run = run,
};
