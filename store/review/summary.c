#include "review/summary.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "review/excerpt.h"

enum {
    KEY_SHOWN_MAX = 40,
    VALUE_SHOWN_MAX = 48,
    ARENA_SIZE = 1 << 20,
    LEAPS_COMPARED = 100000, /* in each column; reading more numbers would slow a large summary */
};

static void sum_add(struct summary *summary, struct sum *sum, struct slice field)
{
    struct decimal number;
    struct decimal total;

    if (!field.size || sum->is_lost)
        return;
    sum->is_lost = !(char_is_digit(field.data[field.size - 1])) ||
                   decimal_read(&summary->arena, field, &number) ||
                   decimal_add(&summary->arena, sum->value, number, &total);
    if (sum->is_lost)
        return;
    if (total.scale == DECIMAL_WIDE && total.text != sum->wide.data) {
        buffer_set(&sum->wide, slice_of(total.text));
        total.text = buffer_string(&sum->wide);
        sum->is_lost = sum->wide.failed;
    }
    sum->value = total;
    if (total.scale == DECIMAL_WIDE || number.scale == DECIMAL_WIDE)
        expr_arena_reset(&summary->arena, ARENA_SIZE);
}

static void add_to_sums(struct summary *summary, struct slice row, bool is_after)
{
    for (size_t i = 0; i < summary->summed_count && row.size; i++) {
        struct column_summary *column = &summary->columns[i];
        const struct slice field = csv_take_field(&row);

        if (column->has_sums)
            sum_add(summary, is_after ? &column->after : &column->before, field);
    }
}

static double read_double(struct slice field)
{
    char text[48];
    char *end;

    snprintf(text, sizeof text, "%.*s", (int)min(field.size, sizeof text), field.data);

    const double number = strtod(text, &end);
    return *end ? NAN : number;
}

/* How far apart two values are, from 0 to 2, if both are numbers; else not a number. */
static double measure_leap(const struct difference *difference)
{
    const double before = read_double(difference->before);
    const double after = isnan(before) ? NAN : read_double(difference->after);

    return fabs(after - before) / fmax(fabs(before), fabs(after));
}

static void set_example(const struct summary *summary, const struct decision *decision,
                        const struct difference *difference, struct buffer *example)
{
    const struct name_list *key = &summary->planned->definition->schema->key;

    example->size = 0;
    if (key->count == 1)
        buffer_printf(example, "%s ", key->items[0]);

    const size_t start = example->size;
    planned_batch_add_key(summary->planned, decision, example);
    if (example->size > start) {
        example->size =
            start + slice_clip((struct slice){example->data + start, example->size - start - 1},
                               KEY_SHOWN_MAX)
                        .size;
        buffer_add_string(example, ": ");
    }
    excerpt_add_change(example, difference->before, difference->after, VALUE_SHOWN_MAX);
}

static void count_difference(struct summary *summary, const struct decision *decision,
                             const struct difference *difference)
{
    struct column_summary *column = &summary->columns[difference->column];
    const enum pattern pattern = pattern_of(difference->before, difference->after);
    bool is_best = column->counts[pattern]++ == 0;

    column->changed++;
    if (summary->detail == SUMMARY_COUNTS)
        return;
    if (pattern == PATTERN_OTHER && column->counts[pattern] <= LEAPS_COMPARED) {
        const double leap = measure_leap(difference);

        is_best |= leap > column->largest_leap;
        column->largest_leap = fmax(column->largest_leap, leap);
    }
    if (is_best)
        set_example(summary, decision, difference, &column->examples[pattern]);
}

static int count_change(void *context, const struct decision *decision)
{
    struct summary *summary = context;
    struct row before;
    struct row after;

    if (decision->action != ACTION_UPDATE && !summary->summed_count)
        return 0;

    const int err = planned_batch_rows(summary->planned, decision, &before, &after);
    if (err)
        return err;
    add_to_sums(summary, before.text, false);
    add_to_sums(summary, after.text, true);

    struct differences rest = {before.text, after.text};
    for (struct difference difference; decision->action == ACTION_UPDATE &&
                                       differences_next(&rest, &difference) &&
                                       difference.column < summary->count;)
        count_difference(summary, decision, &difference);
    return 0;
}

int summary_make(struct summary *summary, struct planned_batch *planned, enum summary_detail detail)
{
    const struct column_set *columns = planned->columns;

    *summary = (struct summary){memory_zeroed(columns->count, sizeof *summary->columns), 0, planned,
                                detail};
    if (!summary->columns)
        return ENOMEM;
    summary->count = columns->count;
    expr_arena_reset(&summary->arena, ARENA_SIZE);
    for (size_t i = 0; i < columns->count; i++) {
        struct column_summary *column = &summary->columns[i];

        column->is_key = planned_batch_is_key(planned, i);
        column->has_sums =
            detail == SUMMARY_ALL && !column->is_key && type_is_number(columns->items[i].type);
        if (column->has_sums)
            summary->summed_count = i + 1;
    }

    const int err = planned->meta.counts.updated || summary->summed_count
                        ? planned_batch_walk(planned, count_change, summary)
                        : 0;
    return !err && summary->arena.failed ? error_plain(ENOMEM) : err;
}

void summary_release(struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        buffer_release(&summary->columns[i].before.wide);
        buffer_release(&summary->columns[i].after.wide);
        for (size_t pattern = 0; pattern < PATTERN_COUNT; pattern++)
            buffer_release(&summary->columns[i].examples[pattern]);
    }
    memory_free(summary->columns);
    expr_arena_release(&summary->arena);
}

void summary_add_sum(struct summary *summary, size_t column, const struct sum *sum,
                     struct buffer *out)
{
    struct slice text;

    expr_arena_reset(&summary->arena, ARENA_SIZE);
    if (summary->columns[column].has_sums && !sum->is_lost &&
        !decimal_spell(&summary->arena, sum->value,
                       summary->planned->columns->items[column].type.scale, &text))
        buffer_add_slice(out, text);
}

struct slice column_summary_example(const struct column_summary *column)
{
    for (enum pattern pattern = 0; pattern < PATTERN_OTHER; pattern++)
        if (pattern_stands_out(pattern, column->counts[pattern], column->changed))
            return buffer_slice(&column->examples[pattern]);
    for (size_t i = 0; i < PATTERN_COUNT; i++)
        if (column->counts[(PATTERN_OTHER + i) % PATTERN_COUNT])
            return buffer_slice(&column->examples[(PATTERN_OTHER + i) % PATTERN_COUNT]);
    return slice_of("");
}

size_t summary_rank(const struct summary *summary, size_t *order, size_t limit)
{
    size_t count = 0;

    for (size_t i = 0; i < summary->count; i++) {
        const uint64_t changed = summary->columns[i].changed;
        size_t at = count;

        if (!changed)
            continue;
        for (; at && summary->columns[order[at - 1]].changed < changed; at--)
            if (at < limit)
                order[at] = order[at - 1];
        if (at < limit)
            order[at] = i;
        count = min(count + 1, limit);
    }
    return count;
}
