/* upsertfs plan: a batch's report, with what is most worth a look on the first screen. */
#include <errno.h>
#include <inttypes.h>

#include "base/json.h"
#include "base/memory.h"
#include "client.h"
#include "command.h"
#include "terminal.h"

enum {
    OPTION_JSON
};

enum {
    COLUMNS_SHOWN = 12,
    NAME_WIDTH = 22,
    BAR_WIDTH = 18,
};

/* `template` is as for json_fill_in. */
static void say(const char *style, int indent, const json_t *object, const char *template)
{
    struct buffer text = {0};

    json_fill_in(&text, object, template, buffer_add_string);
    print_wrapped(style, indent, indent ? indent + 2 : 0, buffer_string(&text));
    buffer_release(&text);
}

static void print_heading(const char *heading)
{
    putchar('\n');
    print_wrapped(BOLD, 0, 0, heading);
}

static void print_counts(const json_t *counts)
{
    static const char *const words[][2] = {
        {"inserted", "inserted"},
        {"updated", "updated"},
        {"deleted", "deleted"},
        {"snapshot_deletes", "deleted for being absent"},
        {"rejected", "rejected"},
        {"late", "late"},
        {"unchanged", "unchanged"},
        {"duplicates", "duplicate"},
        {"delete_noops", "deleted already"},
    };
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (json_number_at(counts, words[i][0]))
            buffer_printf(&text, "%s%s %s", text.size ? ", " : "Rows: ",
                          phrase_number(json_number_at(counts, words[i][0])).string, words[i][1]);
    print_wrapped(NULL, 0, 2, buffer_string(&text));
    buffer_release(&text);
}

static void print_head(const json_t *report)
{
    const char *status = json_string_at(report, "status");
    struct buffer title = {0};

    buffer_printf(&title, "%s, batch %" PRIu64 ": %s, from %s, %.10s",
                  json_string_at(report, "table"), json_number_at(report, "batch"),
                  json_string_at(report, "file"), json_string_at(report, "user"),
                  json_string_at(report, "time"));
    print_wrapped(BOLD, 0, 2, buffer_string(&title));
    buffer_release(&title);
    say(strcmp(status, "applied") == 0 ? GREEN
        : strcmp(status, "held") == 0  ? RED
                                       : YELLOW,
        0, report, "{verdict}");
    print_counts(json_object_get(report, "counts"));
    if (json_string_at(report, "message")[0])
        say(NULL, 0, report, "Note: {message}");
}

static void print_finding(const json_t *finding)
{
    say(YELLOW, 2, finding, json_string_at(finding, "column")[0] ? "{column}: {text}" : "{text}");
    say(NULL, 6, finding, "{example}");
}

static void print_column(const json_t *column, uint64_t most)
{
    const uint64_t changed = json_number_at(column, "changed");
    char bar[BAR_WIDTH + 1] = "";

    memset(bar, '#', changed ? (changed * BAR_WIDTH + most - 1) / most : 0);
    fputs("  ", stdout);
    print_cell(NULL, json_string_at(column, "column"), NAME_WIDTH);
    printf(" %11s %11s %11s%s%s\n", phrase_number(changed).string,
           phrase_number(json_number_at(column, "emptied")).string,
           phrase_number(json_number_at(column, "filled")).string, changed ? "  " : "", bar);
    if (!json_equal(json_object_get(column, "sum_before"), json_object_get(column, "sum_after")))
        say(FAINT, 6, column, "sum over the rows that change: {sum_before} -> {sum_after}");
    say(FAINT, 6, column, "{example}");
}

static void print_columns(const json_t *columns)
{
    const uint64_t most = json_number_at(json_array_get(columns, 0), "changed");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);

        if (!json_number_at(column, "changed") &&
            json_equal(json_object_get(column, "sum_before"), json_object_get(column, "sum_after")))
            continue;
        if (count++ == 0)
            print_heading("Columns of updated rows      changed     emptied      filled");
        if (count <= COLUMNS_SHOWN)
            print_column(column, most);
    }
    if (count > COLUMNS_SHOWN)
        printf("  and %s, which summary.csv has\n",
               phrase_count(count - COLUMNS_SHOWN, "more column", "more columns").string);
}

static void print_cause(const json_t *cause)
{
    say(RED, 2, cause,
        json_string_at(cause, "column")[0] ? "{rows} for {error} in {column}"
                                           : "{rows} for {error}");
    say(NULL, 6, cause,
        json_string_at(cause, "part")[0] ? "{part} line {line}: {message}"
                                         : "line {line}: {message}");
}

static void print_sample(const json_t *sample)
{
    const json_t *changes = json_object_get(sample, "changes");
    const uint64_t more = json_number_at(sample, "columns") - json_array_size(changes);
    const char action = json_string_at(sample, "action")[0];

    say(action == 'i'   ? GREEN
        : action == 'u' ? YELLOW
                        : RED,
        2, sample,
        action == 'i'   ? "+ {key}"
        : action == 'u' ? "~ {key}"
                        : "- {key}");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const bool had = json_string_at(change, "before")[0];
        const bool has = json_string_at(change, "after")[0];

        say(NULL, 6, change,
            had && has      ? "{column}: {before} -> {after}"
            : action != 'u' ? "{column}: {before}{after}"
            : had           ? "{column}: {before} -> (empty)"
                            : "{column}: (empty) -> {after}");
    }
    if (more)
        printf("      and %s\n", phrase_count(more, "more column", "more columns").string);
}

static void print_section(const char *heading, const json_t *items,
                          void (*print)(const json_t *item))
{
    if (json_array_size(items))
        print_heading(heading);
    for (size_t i = 0; i < json_array_size(items); i++)
        print(json_array_get(items, i));
}

static void print_for_people(const json_t *report)
{
    print_head(report);
    print_section("Worth a look", json_object_get(report, "findings"), print_finding);
    print_columns(json_object_get(report, "columns"));
    print_section("Rejected rows, which to_fix.csv has", json_object_get(report, "rejects"),
                  print_cause);
    print_section("Sample changes; diff.csv has them all", json_object_get(report, "samples"),
                  print_sample);
    putchar('\n');
    say(NULL, 0, report, "{next_step}");
}

static int find_report(struct client *client, const char *name, uint64_t batch, json_t **report)
{
    struct table *table = NULL;

    int code = client_find_table(client, name);
    if (!code)
        code = table_find(client->store, name, &table);
    if (!code)
        code = table_report(table, batch, report);
    table_release(table);
    return code;
}

static enum exit_status run(const struct invocation *invocation)
{
    char *const *operands = invocation->operands;
    json_t *report = NULL;
    struct client client;
    uint64_t batch = 0;

    if (invocation->operand_count > 3 ||
        (invocation->operand_count == 3 &&
         (!slice_to_number(slice_of(operands[2]), &batch) || !batch))) {
        error_format(
            "plan: after the table comes at most a batch's number; see upsertfs plan --help");
        return complain(EXIT_USAGE);
    }

    int code = client_open(&client, operands[0], CLIENT_OBSERVE);
    if (!code)
        code = find_report(&client, operands[1], batch, &report);
    if (!code && invocation->options[OPTION_JSON]) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        putchar('\n');
    } else if (!code) {
        print_for_people(report);
    }

    const enum exit_status status = conclude(code);
    json_decref(report);
    client_close(&client);
    return status;
}

const struct verb plan_verb = {
    .name = "plan",
    .operands = {"STORE", "TABLE"},
    .more_operands = "[N]",
    .summary = "show what a batch does, and what stands out",
    .details = "Shows what batch N does or would do: its counts, likely accidents, the columns\n"
               "that change, rejected rows and sample changes. Without N it takes the newest\n"
               "file or undo. The store need not be mounted.",
    .example = "upsertfs plan ~/store customers",
    .options = {[OPTION_JSON] = {.name = "json", .help = "print JSON, for programs"}},
    .run = run,
};
