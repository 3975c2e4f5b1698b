#include "outcome.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "command.h"
#include "records.h"

enum {
    REJECTS_SHOWN = 5
};

static const struct {
    const char *column;
    const char *one;
    const char *many;
} counts[] = {
    {"inserted", "inserted", "inserted"},
    {"updated", "updated", "updated"},
    {"unchanged", "unchanged", "unchanged"},
    {"deleted", "deleted", "deleted"},
    {"delete_noops", "delete of no row", "deletes of no row"},
    {"late", "late", "late"},
    {"duplicates", "duplicate", "duplicates"},
    {"rejected", "rejected", "rejected"},
    {"snapshot_deletes", "deleted by omission", "deleted by omission"},
};

int outcome_prepare(struct delivery *delivery)
{
    struct records audit;
    int code = records_open(&audit, delivery->client, delivery->table, "audit.csv");

    if (!code && records_remain(&audit))
        code = records_read_last(&audit);
    delivery->batch_before = code ? 0 : records_number(&audit, "batch");
    return records_close(&audit, code);
}

/* Others may have delivered meanwhile, so the last line need not be this delivery's. */
static int find_batch(const struct delivery *delivery, struct records *audit)
{
    while (records_remain(audit)) {
        int code = records_read_last(audit);

        if (code)
            return code;
        if (records_number(audit, "batch") <= delivery->batch_before)
            break;
        if (strcmp(records_value(audit, "file"), delivery->path) == 0)
            return 0;
    }
    return error_plain(ENODATA);
}

static void print_counts(struct records *audit)
{
    bool is_applied = strcmp(records_value(audit, "status"), "applied") == 0;
    const char *separator = ": ";

    printf(": %s", phrase_count(records_number(audit, "rows"), "row", "rows").string);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint64_t count = records_number(audit, counts[i].column);

        if (count > 0) {
            printf("%s%s", separator, phrase_count(count, counts[i].one, counts[i].many).string);
            separator = ", ";
        }
    }
    printf(is_applied ? "; %s in the table" : "; would leave %s in the table",
           phrase_count(records_number(audit, "table_rows"), "row", "rows").string);
}

static void print_batch(const struct delivery *delivery, struct records *audit)
{
    print_escaped(stdout, slice_of(delivery->label));
    printf(": batch %" PRIu64, records_number(audit, "batch"));
    printf(" %s", records_value(audit, "status"));
    if (strcmp(delivery->path, "schema.sql") != 0)
        print_counts(audit);
    putchar('\n');
}

static void print_message(struct records *records)
{
    print_escaped(stdout, slice_of(records_value(records, "message")));
    putchar('\n');
}

static void print_reject(struct records *rejects, struct records *audit)
{
    const struct slice part =
        slice_after(slice_of(records_value(rejects, "file")), strlen(records_value(audit, "file")));

    printf("  ");
    if (part.size)
        printf("%s ", slice_escape(slice_after(part, 1)).string);
    printf("line %" PRIu64 ": ", records_number(rejects, "line"));
    if (records_value(rejects, "column")[0])
        printf("%s: ", slice_escape(slice_of(records_value(rejects, "column"))).string);
    printf("%s: ", records_value(rejects, "error"));
    print_message(rejects);
}

static int print_rejects(const struct delivery *delivery, struct records *audit, uint64_t count)
{
    const uint64_t batch = records_number(audit, "batch");
    struct records rejects;
    char view[64];

    snprintf(view, sizeof view, "batches/%" PRIu64 "/rejects.csv", batch);
    int code = records_open(&rejects, delivery->client, delivery->table, view);
    for (int i = 0; !code && i < REJECTS_SHOWN && records_remain(&rejects); i++) {
        code = records_read_first(&rejects);
        if (!code)
            print_reject(&rejects, audit);
    }
    if (!code && count > REJECTS_SHOWN)
        printf("  and %s more, in %s\n", phrase_number(count - REJECTS_SHOWN).string, view);
    return records_close(&rejects, code);
}

static int refuse(const struct delivery *delivery, struct records *audit, const char *status)
{
    uint64_t batch = records_number(audit, "batch");

    return error_set(EBADMSG, "%s: batch %" PRIu64 " %s: %s", delivery->label, batch, status,
                     records_value(audit, "message"));
}

static int report_batch(const struct delivery *delivery, struct records *audit)
{
    bool is_held = strcmp(records_value(audit, "status"), "held") == 0;
    uint64_t rejected = records_number(audit, "rejected");
    int code = 0;

    if (strcmp(records_value(audit, "status"), "failed") == 0)
        return refuse(delivery, audit, "failed");
    print_batch(delivery, audit);
    if (!is_held && records_value(audit, "message")[0]) {
        fputs("  ", stdout);
        print_message(audit);
    }
    if (rejected > 0)
        code = print_rejects(delivery, audit, rejected);
    return !code && is_held ? refuse(delivery, audit, "held") : code;
}

int outcome_report(const struct delivery *delivery)
{
    struct records audit;
    int code = records_open(&audit, delivery->client, delivery->table, "audit.csv");

    if (!code)
        code = find_batch(delivery, &audit);
    if (!code)
        code = report_batch(delivery, &audit);
    fflush(stdout);
    return records_close(&audit, code);
}
