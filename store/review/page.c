#include "review/page.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/phrase.h"

static const char style[] =
    ":root{color-scheme:light "
    "dark;--paper:#fff;--ink:#1b1f24;--faint:#59636e;--rule:#d5dae0;--tint:#f4f6f8;\n"
    "--inserted:#1a7f37;--updated:#2f6fd0;--deleted:#c9302c;--rejected:#b26a00;--alert:#fff6e0}\n"
    "@media screen and "
    "(prefers-color-scheme:dark){:root{--paper:#14171b;--ink:#e6e9ed;--faint:#9aa4b0;\n"
    "--rule:#343b44;--tint:#1d2228;--inserted:#4cbb6c;--updated:#6ba4f5;--deleted:#f2726d;--"
    "rejected:#e5a73c;--alert:#2e2612}}\n"
    "*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
    "body{margin:0 auto;max-width:66rem;padding:1.2rem 1.6rem;font:15px/1.4 system-ui,sans-serif;\n"
    "background:var(--paper);color:var(--ink);overflow-wrap:anywhere}\n"
    "h1{font-size:1.45rem;margin:0}h2{font-size:1.05rem;margin:1.3rem 0 "
    ".4rem;break-after:avoid}p{margin:.3rem 0}\n"
    ".faint,th{color:var(--faint)}\n"
    "code{font:13px/1.4 ui-monospace,monospace;white-space:pre-wrap;unicode-bidi:isolate}\n"
    ".verdict{margin:.7rem 0;padding:.5rem .9rem;background:var(--tint);border-left:5px solid "
    "var(--updated)}\n"
    ".verdict.applied{border-color:var(--inserted)}.verdict.held{border-color:var(--deleted)}\n"
    ".findings{margin:0;padding:.4rem "
    ".9rem;list-style:none;background:var(--alert);border-left:5px solid var(--rejected)}\n"
    ".findings "
    "li{display:flex;flex-wrap:wrap;justify-content:space-between;align-items:baseline;gap:0 "
    "1.5rem;padding:.2rem 0}\n"
    ".counts{display:flex;flex-wrap:wrap;gap:.3rem 2rem;margin:0 0 .5rem}.counts "
    "b{font-size:1.35rem}\n"
    "i{display:inline-block;width:.7em;height:.7em;margin-right:.35em;background:currentColor}\n"
    ".inserted{color:var(--inserted)}.updated{color:var(--updated)}.deleted{color:var(--deleted)}."
    "rejected{color:var(--rejected)}\n"
    "svg{display:block;width:100%;break-inside:avoid}rect{fill:currentColor}text{font-size:11px;"
    "fill:var(--faint);text-anchor:middle}\n"
    "text.this{fill:var(--ink);font-weight:700}text.scale{text-anchor:end}line{stroke:var(--rule)}"
    "\n"
    "table{width:100%;border-collapse:collapse}tr,li{break-inside:avoid}\n"
    "th{font-size:.85rem;font-weight:500;text-align:left;white-space:nowrap}\n"
    "td,th{padding:.22rem .8rem .22rem 0;vertical-align:baseline}td{border-top:1px solid "
    "var(--rule)}\n"
    "tr.update code:empty::before{content:'(empty)';color:var(--faint)}\n"
    "td.same{border:0}td:first-child{min-width:7rem}td.word{white-space:nowrap}\n"
    ".number{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    ".bar{display:flex;width:9rem;height:.7rem}.bar span{background:currentColor;min-width:2px}\n"
    "@media print{body{padding:0;font-size:12px}code{font-size:10px}.bar{width:5rem}}\n";

enum {
    COLUMNS_SHOWN = 25,
    CHART_WIDTH = 1000,
    CHART_HEIGHT = 90,
    CHART_LEFT = 70,
    CHART_TOP = 16,
    CHART_STEP = 30,
    BAR_WIDTH = 22,
};

/* The only way by which text that is not ours gets into the page. */
static void add_text(struct buffer *out, const char *text)
{
    for (struct slice rest = slice_of(text); rest.size;) {
        char spelled[8];

        rest = slice_after(rest, slice_escape_character(rest, spelled));
        for (const char *at = spelled; *at; at++) {
            if (strchr("<>&\"'", *at))
                buffer_printf(out, "&#%d;", *at);
            else
                buffer_add_char(out, *at);
        }
    }
}

static void add_markup(struct buffer *out, const json_t *object, const char *markup)
{
    json_fill_in(out, object, markup, add_text);
}

static void add_if_set(struct buffer *out, const json_t *object, const char *key,
                       const char *markup)
{
    if (json_string_at(object, key)[0] || json_number_at(object, key))
        add_markup(out, object, markup);
}

static void add_findings(struct buffer *out, const json_t *findings)
{
    if (!json_array_size(findings))
        return;
    buffer_add_string(out, "<h2>Worth a look</h2>\n<ul class=findings>\n");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        buffer_add_string(out, "<li><span>");
        add_if_set(out, finding, "column", "<b><bdi>{column}</bdi></b>: ");
        add_markup(out, finding, "{text}</span> <code>{example}</code></li>\n");
    }
    buffer_add_string(out, "</ul>\n");
}

/* The counts that the chart stacks. Each is also the name of its colour. */
static const char *const charted[] = {"inserted", "updated", "deleted", "rejected"};

static uint64_t count_of(const json_t *batch, const char *name)
{
    const json_t *counts = json_object_get(batch, "counts");

    return json_number_at(counts, name) +
           (strcmp(name, "deleted") == 0 ? json_number_at(counts, "snapshot_deletes") : 0);
}

static uint64_t count_charted(const json_t *batch)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < COUNT_OF(charted); i++)
        sum += count_of(batch, charted[i]);
    return sum;
}

static void add_counts(struct buffer *out, const json_t *report)
{
    static const char *const others[][2] = {{"unchanged", "unchanged"},
                                            {"late", "late"},
                                            {"duplicates", "duplicate"},
                                            {"delete_noops", "deleted already"}};

    buffer_add_string(out, "<h2>Rows</h2>\n<p class=counts>");
    for (size_t i = 0; i < COUNT_OF(charted); i++)
        buffer_printf(out, "<span><i class=%s></i><b>%s</b> %s</span> ", charted[i],
                      phrase_number(count_of(report, charted[i])).string, charted[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (count_of(report, others[i][0]))
            buffer_printf(out, "<span class=faint><b>%s</b> %s</span> ",
                          phrase_number(count_of(report, others[i][0])).string, others[i][1]);
    buffer_add_string(out, "</p>\n");
}

static void add_bar(struct buffer *out, const json_t *batch, size_t place, uint64_t scale,
                    bool is_this)
{
    const size_t left = CHART_LEFT + place * CHART_STEP;
    const uint64_t total = count_charted(batch);
    const uint64_t number = json_number_at(batch, "batch");
    double top = CHART_TOP + CHART_HEIGHT;

    buffer_printf(out, "<g><title>Batch %" PRIu64 ": %s</title>", number,
                  phrase_count(total, "row", "rows").string);
    for (size_t i = 0; i < COUNT_OF(charted); i++) {
        const uint64_t count = count_of(batch, charted[i]);
        const double height = (double)count * CHART_HEIGHT / (double)max(scale, total);

        top -= height;
        if (count)
            buffer_printf(out, "<rect class=%s x=%zu y=%.1f width=%d height=%.1f />", charted[i],
                          left, top - (height < 1), BAR_WIDTH, height + (height < 1));
    }
    if (total > scale)
        buffer_printf(out, "<text x=%zu y=%d>&#9650;</text>", left + BAR_WIDTH / 2, CHART_TOP - 3);
    buffer_printf(out, "<text%s x=%zu y=%d>", is_this ? " class=this" : "", left + BAR_WIDTH / 2,
                  CHART_TOP + CHART_HEIGHT + 14);
    if (is_this)
        buffer_add_string(out, "this");
    else if (number < 1000 || place % 3 == 0)
        buffer_add_number(out, number);
    buffer_add_string(out, "</text></g>\n");
}

static void add_chart(struct buffer *out, const json_t *report)
{
    const json_t *recent = json_object_get(report, "recent");
    const size_t count = json_array_size(recent);
    uint64_t scale = max(count_charted(report), 1);

    if (!count)
        return;
    /* A first load would dwarf the rest, so it may go off the scale. */
    for (size_t i = 0; i < count; i++) {
        const json_t *batch = json_array_get(recent, i);

        if (count_of(batch, "inserted") != count_of(batch, "table_rows"))
            scale = max(scale, count_charted(batch));
    }
    buffer_printf(out,
                  "<svg viewBox='0 0 %d %d' role=img aria-label='The counts of this batch and of "
                  "those before it'>\n",
                  CHART_WIDTH, CHART_TOP + CHART_HEIGHT + 18);
    for (int level = 0; level <= CHART_HEIGHT; level += CHART_HEIGHT)
        buffer_printf(
            out, "<line x1=%d x2=%d y1=%d y2=%d /><text class=scale x=%d y=%d>%s</text>\n",
            CHART_LEFT - 4, CHART_WIDTH, CHART_TOP + level, CHART_TOP + level, CHART_LEFT - 8,
            CHART_TOP + level + 4, phrase_number(level ? 0 : scale).string);
    for (size_t i = 0; i <= count; i++)
        add_bar(out, i < count ? json_array_get(recent, i) : report, i, scale, i == count);
    buffer_printf(out,
                  "</svg>\n<p class=faint>The rows that this batch changes or rejects, beside "
                  "those of the %s before it.</p>\n",
                  phrase_count(count, "applied batch", "applied batches").string);
}

static void add_column(struct buffer *out, const json_t *column, uint64_t most, bool has_sums)
{
    const uint64_t emptied = json_number_at(column, "emptied");
    const uint64_t filled = json_number_at(column, "filled");
    const struct {
        const char *colour;
        uint64_t count;
    } pieces[] = {{"deleted", emptied},
                  {"inserted", filled},
                  {"updated", json_number_at(column, "changed") - emptied - filled}};

    add_markup(out, column, "<tr><td><bdi>{column}</bdi><td><div class=bar>");
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        if (pieces[i].count)
            buffer_printf(out, "<span class=%s style='width:%.1f%%'></span>", pieces[i].colour,
                          100 * (double)pieces[i].count / (double)most);
    add_markup(out, column, "</div><td class=number>{changed}<td class=number>");
    add_if_set(out, column, "emptied", "<span class=deleted>{emptied}</span>");
    buffer_add_string(out, "<td class=number>");
    add_if_set(out, column, "filled", "<span class=inserted>{filled}</span>");
    if (has_sums)
        add_markup(out, column, "<td class=number>{sum_before}<td class=number>{sum_after}");
    add_markup(out, column, "<td><code>{example}</code></tr>\n");
}

static bool has_news(const json_t *column)
{
    return json_number_at(column, "changed") ||
           !json_equal(json_object_get(column, "sum_before"), json_object_get(column, "sum_after"));
}

static void add_columns(struct buffer *out, const json_t *columns)
{
    const uint64_t most = json_number_at(json_array_get(columns, 0), "changed");
    size_t changed = 0;
    bool has_sums = false;

    for (size_t i = 0; i < json_array_size(columns); i++)
        has_sums |= has_news(json_array_get(columns, i)) &&
                    json_string_at(json_array_get(columns, i), "sum_after")[0];
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (!has_news(json_array_get(columns, i)))
            continue;
        if (changed++ == 0)
            buffer_printf(out,
                          "<h2>Columns</h2>\n<table><thead><tr><th>Column<th>In updated rows<th "
                          "class=number>Changed<th class=number>Emptied<th "
                          "class=number>Filled%s<th>Example</thead>\n",
                          has_sums ? "<th class=number>Sum before<th class=number>Sum after" : "");
        if (changed <= COLUMNS_SHOWN)
            add_column(out, json_array_get(columns, i), most, has_sums);
    }
    if (!changed)
        return;
    buffer_add_string(out, "</table>\n<p class=faint>");
    if (changed > COLUMNS_SHOWN)
        buffer_printf(
            out, "%s less; summary.csv has them all. ",
            phrase_count(changed - COLUMNS_SHOWN, "more column changes", "more columns change")
                .string);
    if (changed < json_array_size(columns))
        buffer_printf(
            out, "%s not change in updated rows. ",
            phrase_count(json_array_size(columns) - changed, "column does", "columns do").string);
    buffer_printf(out, "%s</p>\n",
                  has_sums ? "Sums are over the rows that are inserted, updated or deleted." : "");
}

static void add_sample(struct buffer *out, const json_t *sample)
{
    const json_t *changes = json_object_get(sample, "changes");
    const uint64_t more = json_number_at(sample, "columns") - json_array_size(changes);
    const char *action = json_string_at(sample, "action");
    const char *word = action[0] == 'i' ? "inserted" : action[0] == 'u' ? "updated" : "deleted";

    for (size_t i = 0; i < max(json_array_size(changes), 1); i++) {
        add_markup(out, sample,
                   i ? "<tr class={action}><td class=same><td class=same>"
                     : "<tr class={action}><td><code>{key}</code>");
        if (!i)
            buffer_printf(out, "<td class='word %s'>%s", word, word);
        add_markup(
            out, json_array_get(changes, i),
            i ? "<td class=same><bdi>{column}</bdi><td class=same><code>{before}</code><td "
                "class=same><code>{after}</code></tr>\n"
              : "<td><bdi>{column}</bdi><td><code>{before}</code><td><code>{after}</code></tr>\n");
    }
    if (more)
        buffer_printf(
            out, "<tr><td class=same><td class=same><td class='same faint' colspan=3>and %s</tr>\n",
            phrase_count(more, "more column", "more columns").string);
}

static void add_samples(struct buffer *out, const json_t *samples)
{
    if (!json_array_size(samples))
        return;
    buffer_add_string(out, "<h2>Sample changes</h2>\n<table><thead><tr><th>Key<th>Row "
                           "is<th>Column<th>Before<th>After</thead>\n");
    for (size_t i = 0; i < json_array_size(samples); i++)
        add_sample(out, json_array_get(samples, i));
    buffer_add_string(
        out, "</table>\n<p class=faint>diff.csv, beside this page, has every change.</p>\n");
}

static void add_rejects(struct buffer *out, const json_t *rejects)
{
    if (!json_array_size(rejects))
        return;
    buffer_add_string(out, "<h2>Rejected rows</h2>\n<table><thead><tr><th>Cause<th>Column<th "
                           "class=number>Rows<th>The first</thead>\n");
    for (size_t i = 0; i < json_array_size(rejects); i++) {
        const json_t *cause = json_array_get(rejects, i);

        add_markup(out, cause,
                   "<tr><td class=word>{error}<td><bdi>{column}</bdi><td class=number>{rows}<td>");
        add_if_set(out, cause, "part", "<bdi>{part}</bdi> ");
        add_markup(out, cause, "line {line}: <code>{message}</code></tr>\n");
    }
    buffer_add_string(out,
                      "</table>\n<p class=faint>To send them again, mend a copy of to_fix.csv, "
                      "which is beside this page, and put it in the table's folder fixes.</p>\n");
}

void page_add(struct buffer *out, const json_t *report)
{
    const uint64_t batch = json_number_at(report, "batch");

    buffer_add_string(out, "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n<meta "
                           "name=viewport content='width=device-width'>\n"
                           "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                           "style-src 'unsafe-inline'\">\n");
    add_markup(out, report, "<title>{table}: {file}, {status}</title>\n");
    buffer_printf(out, "<style>\n%s</style>\n", style);
    add_markup(out, report, "<h1><bdi>{table}</bdi>");
    buffer_printf(out, ", batch %" PRIu64 "</h1>\n", batch);
    add_markup(out, report, "<p class=faint><bdi>{file}</bdi>, from <bdi>{user}</bdi>");
    buffer_printf(out, ", on %.10s at %.5s UTC</p>\n", json_string_at(report, "time"),
                  json_string_at(report, "time") + strlen("YYYY-MM-DDT"));
    add_markup(out, report, "<div class='verdict {status}'><p><b>{verdict}</b></p>\n");
    add_if_set(out, report, "message", "<p>Note: <bdi>{message}</bdi></p>\n");
    add_markup(out, report, "<p>{next_step}</p></div>\n");
    add_findings(out, json_object_get(report, "findings"));
    add_counts(out, report);
    add_chart(out, report);
    add_columns(out, json_object_get(report, "columns"));
    add_rejects(out, json_object_get(report, "rejects"));
    add_samples(out, json_object_get(report, "samples"));
    buffer_add_string(out, "</html>\n");
}
