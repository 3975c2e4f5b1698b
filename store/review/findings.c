#include "review/findings.h"

#include <errno.h>

#include "base/memory.h"
#include "base/phrase.h"

enum {
    BATCHES_SEARCHED = 2000,
    KEYS_READ_MAX = 20000000, /* of earlier plans, so that a review of a large table stays quick */
    BATCHES_FOR_A_NORM = 2,
    ROWS_FOR_A_SURPRISE = 10,
    TIMES_AS_OFTEN = 8,
    FINDINGS_MAX = 12,
};

int recent_batches_load(struct recent_batches *recent, const struct table *table, uint64_t before)
{
    int err = 0;

    recent->count = 0;
    for (uint64_t number = before; number-- > 1 && before - number <= BATCHES_SEARCHED &&
                                   recent->count < RECENT_MAX && !err;) {
        err = batch_load_meta(&recent->items[recent->count], table->db, table->id, number);
        recent->count += !err && batch_is_applied_delivery(&recent->items[recent->count]);
    }
    return err;
}

/* How one column changed in the earlier batches that met stored rows, and had the column. */
struct norm {
    uint64_t batches;
    uint64_t rows; /* that they met */
    uint64_t changed;
    uint64_t counts[PATTERN_COUNT];
};

static uint64_t count_met(const struct counts *counts)
{
    return counts->updated + counts->unchanged;
}

static int add_to_norms(struct norm *norms, const struct planned_batch *now,
                        const struct batch_meta *meta)
{
    struct planned_batch then;
    struct summary summary = {0};

    int err = planned_batch_open(&then, now->version, meta);
    if (!err)
        err = summary_make(&summary, &then, SUMMARY_COUNTS);
    for (size_t i = 0; i < summary.count && !err; i++) {
        const size_t at = name_index_find_exact(&now->columns->names, then.columns->items[i].name);

        if (at == NAME_UNKNOWN)
            continue;
        norms[at].batches++;
        norms[at].rows += count_met(&meta->counts);
        norms[at].changed += summary.columns[i].changed;
        for (size_t pattern = 0; pattern < PATTERN_COUNT; pattern++)
            norms[at].counts[pattern] += summary.columns[i].counts[pattern];
    }
    summary_release(&summary);
    planned_batch_release(&then);
    return err;
}

static int find_norms(struct norm *norms, const struct planned_batch *now,
                      const struct recent_batches *recent)
{
    uint64_t read = 0;
    int err = 0;

    for (size_t i = 0; i < recent->count && read < KEYS_READ_MAX && !err; i++) {
        const struct batch_meta *meta = &recent->items[i];

        if (meta->number < version_state(now->version)->first_batch || !count_met(&meta->counts))
            continue;
        read += meta->counts.updated ? meta->counts.rows : 0;
        err = add_to_norms(norms, now, meta);
    }
    return err;
}

static bool is_more_often(uint64_t count, uint64_t rows, uint64_t usual_count, uint64_t usual_rows)
{
    return !usual_count ||
           (double)count * (double)usual_rows > TIMES_AS_OFTEN * (double)usual_count * (double)rows;
}

struct finding_list {
    json_t *findings;
    size_t first_of_rank; /* those before it outrank any that are still to come */
    struct buffer text;
    int error;
};

/* Adds the text in hand, in its place by `rows`. */
static void add_finding(struct finding_list *list, struct slice column, uint64_t rows,
                        struct slice example)
{
    size_t at = list->first_of_rank;

    while (json_number_at(json_array_get(list->findings, at), "rows") >= rows)
        at++;
    if (list->text.failed ||
        (at < FINDINGS_MAX &&
         json_array_insert_new(list->findings, at,
                               json_pack("{s:o, s:I, s:o, s:o}", "column", json_of_slice(column),
                                         "rows", (json_int_t)rows, "text",
                                         json_of_slice(buffer_slice(&list->text)), "example",
                                         json_of_slice(example)))))
        list->error = ENOMEM;
    json_array_remove(list->findings, FINDINGS_MAX);
    list->text.size = 0;
}

static bool is_finding(const struct summary *summary, size_t column, const struct norm *norm,
                       enum pattern pattern)
{
    const struct column_summary *now = &summary->columns[column];

    /* One earlier batch may have had the same accident. */
    return pattern_stands_out(pattern, now->counts[pattern], now->changed) &&
           (norm->batches < BATCHES_FOR_A_NORM ||
            is_more_often(now->counts[pattern], count_met(&summary->planned->meta.counts),
                          norm->counts[pattern], norm->rows));
}

static void add_patterns(struct finding_list *list, const struct summary *summary, size_t column,
                         const struct norm *norm, enum pattern from, enum pattern to)
{
    const struct column_summary *now = &summary->columns[column];

    for (enum pattern pattern = from; pattern < to; pattern++) {
        const uint64_t count = now->counts[pattern];

        if (!is_finding(summary, column, norm, pattern))
            continue;
        buffer_printf(&list->text, "%s %s", phrase_count(count, "value", "values").string,
                      pattern_describe(pattern, count == 1));
        add_finding(list, summary->planned->columns->items[column].name, count,
                    buffer_slice(&now->examples[pattern]));
    }
}

static void add_seldom_changed(struct finding_list *list, const struct summary *summary,
                               size_t column, const struct norm *norm)
{
    const struct column_summary *now = &summary->columns[column];
    const uint64_t met = count_met(&summary->planned->meta.counts);
    uint64_t unexplained = now->changed;

    for (enum pattern pattern = 0; pattern < PATTERN_OTHER; pattern++)
        unexplained -= is_finding(summary, column, norm, pattern) ? now->counts[pattern] : 0;
    if (norm->batches < BATCHES_FOR_A_NORM || unexplained < ROWS_FOR_A_SURPRISE ||
        !is_more_often(unexplained, met, max(norm->changed, 1), norm->rows))
        return;
    buffer_printf(&list->text, "seldom changes, and now does in %s; in the last %s together, in %s",
                  phrase_count(now->changed, "row", "rows").string,
                  phrase_count(norm->batches, "batch", "batches").string,
                  norm->changed ? phrase_number(norm->changed).string : "none");
    add_finding(
        list, summary->planned->columns->items[column].name, now->changed,
        buffer_slice(&now->examples[now->counts[PATTERN_OTHER] ? PATTERN_OTHER : PATTERN_FILLED]));
}

static void add_unusual_counts(struct finding_list *list, const struct batch_meta *meta,
                               const struct recent_batches *recent)
{
    static const char *const words[] = {"inserted", "deleted", "late", "rejected"};
    uint64_t most[COUNT_OF(words)] = {0};
    uint64_t now[COUNT_OF(words)];
    size_t batches = 0;

    for (size_t i = 0; i <= recent->count; i++) {
        const struct counts *of = i < recent->count ? &recent->items[i].counts : &meta->counts;
        const uint64_t counts[] = {of->inserted, of->deleted + of->snapshot_deletes, of->late,
                                   of->rejected};

        /* A table's first load is like no other. */
        if (i < recent->count && of->inserted == of->table_rows)
            continue;
        batches += i < recent->count;
        for (size_t kind = 0; kind < COUNT_OF(words); kind++) {
            now[kind] = counts[kind];
            most[kind] = i < recent->count ? max(most[kind], counts[kind]) : most[kind];
        }
    }
    for (size_t kind = 0; batches >= BATCHES_FOR_A_NORM && kind < COUNT_OF(words); kind++) {
        if (now[kind] < ROWS_FOR_A_SURPRISE || now[kind] <= TIMES_AS_OFTEN * most[kind])
            continue;
        buffer_printf(&list->text, "%s are %s; the most in the last %s was %s",
                      phrase_count(now[kind], "row", "rows").string, words[kind],
                      phrase_count(batches, "batch", "batches").string,
                      phrase_number(most[kind]).string);
        add_finding(list, slice_of(""), now[kind], slice_of(""));
    }
}

int findings_add(json_t *findings, const struct summary *summary,
                 const struct recent_batches *recent)
{
    const struct planned_batch *planned = summary->planned;
    struct norm *norms = memory_zeroed(summary->count, sizeof *norms);
    struct finding_list list = {findings};

    if (!norms)
        return ENOMEM;

    const int err = planned->meta.counts.updated ? find_norms(norms, planned, recent) : 0;
    for (size_t i = 0; i < summary->count; i++)
        add_patterns(&list, summary, i, &norms[i], 0, PATTERN_SPACES);
    list.first_of_rank = json_array_size(findings);
    if (planned->meta.kind == BATCH_DELIVERY)
        add_unusual_counts(&list, &planned->meta, recent);
    for (size_t i = 0; i < summary->count; i++) {
        add_patterns(&list, summary, i, &norms[i], PATTERN_SPACES, PATTERN_OTHER);
        add_seldom_changed(&list, summary, i, &norms[i]);
    }
    buffer_release(&list.text);
    memory_free(norms);
    return err ? err : list.error ? error_plain(list.error) : 0;
}
