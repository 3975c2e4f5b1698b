#include "load/clean/totals.h"

#include <inttypes.h>

#include "base/error.h"
#include "load/clean/field.h"
#include "value/currency.h"
#include "value/number.h"

enum {
    SUM_DIGITS = 39 /* that 128 bits can need */
};

static size_t find_field(const struct dialect *header, struct slice name)
{
    size_t loose = NO_FIELD;

    for (size_t i = 0; i < header->name_count; i++) {
        if (slice_equal(header->names[i], name))
            return i;
        if (name_matches_loosely(header->names[i], name))
            loose = i;
    }
    return loose;
}

int totals_start(struct totals *totals, const char *pattern, const struct binding *binding)
{
    struct slice names[TRAILER_SUMS_MAX] = {0};

    *totals =
        (struct totals){binding->schema, .count = pattern ? trailer_list_sums(pattern, names) : 0};
    for (size_t i = 0; i < totals->count; i++) {
        struct total *total = &totals->items[i];
        const size_t column = name_index_find(&binding->columns->names, names[i]);

        total->field = column < binding->columns->count ? binding->bound[column].field : NO_FIELD;
        if (total->field == NO_FIELD)
            total->field = find_field(binding->header, names[i]);
        if (total->field == NO_FIELD)
            return error_set(EBADMSG,
                             "the file lacks the column \"%s\", which the trailer is to sum; "
                             "correct the option trailer",
                             slice_escape(names[i]).string);
        for (size_t bound = 0; bound < binding->bound_count; bound++)
            if (binding->bound[bound].field == total->field &&
                (!total->column || binding->bound[bound].is_declared))
                total->column = &binding->bound[bound];
        total->scale = total->column ? total->column->type.scale : 0;
    }
    return 0;
}

/* Returns false on overflow. */
static bool add_scaled(struct total *total, __int128_t digits, unsigned scale)
{
    bool overflows = false;

    for (; scale < total->scale; scale++)
        overflows |= __builtin_mul_overflow(digits, 10, &digits);
    for (; total->scale < scale; total->scale++)
        overflows |= __builtin_mul_overflow(total->digits, 10, &total->digits);
    return !__builtin_add_overflow(total->digits, digits, &total->digits) && !overflows;
}

/* `clean` is a decimal in its stored spelling. Returns false on overflow. */
static bool add_number(struct total *total, struct slice clean)
{
    const bool negative = clean.data[0] == '-';
    __int128_t digits = 0;
    size_t scale = 0;

    for (size_t i = negative; i < clean.size; i++) {
        if (clean.data[i] == '.')
            scale = clean.size - i - 1;
        else if (__builtin_mul_overflow(digits, 10, &digits) ||
                 __builtin_add_overflow(digits, clean.data[i] - '0', &digits))
            return false;
    }
    return add_scaled(total, negative ? -digits : digits, (unsigned)scale);
}

static void add_field(struct totals *totals, struct total *total, const struct record_batch *batch,
                      size_t row)
{
    static const struct type decimal = {.kind = TYPE_DECIMAL};
    const struct slice text = slice_trim(record_batch_column(batch, total->field)[row]);
    const char mark =
        (char)(field_is_typed(batch, total->field, row) ? '.'
                                                        : totals->schema->values.decimal_mark);
    char unsigned_amount[VALUE_MAX];
    char scratch[VALUE_MAX];
    struct slice amount = text;
    struct slice sign;
    struct slice clean;

    if (field_is_strictly_null(totals->schema, text) ||
        (total->column && field_is_own_null_word(total->column->null_words, text)))
        return;
    if (!number_clean(decimal, mark, text, scratch, &clean) ||
        (currency_split(text, unsigned_amount, &sign, &amount) &&
         !number_clean(decimal, mark, amount, scratch, &clean)))
        totals->overflows |= !add_number(total, clean);
    else if (!totals->unread_line)
        totals->unread_line = batch->records[row].line;
}

void totals_add(struct totals *totals, const struct record_batch *batch)
{
    for (size_t row = 0; totals->count && row < batch->rows; row++)
        for (size_t i = 0; i < totals->count; i++)
            add_field(totals, &totals->items[i], batch, row);
}

struct totals totals_fork(const struct totals *parent)
{
    struct totals fork = *parent;

    for (size_t i = 0; i < fork.count; i++)
        fork.items[i].digits = 0;
    return fork;
}

void totals_join(struct totals *parent, const struct totals *fork)
{
    for (size_t i = 0; i < parent->count; i++)
        parent->overflows |=
            !add_scaled(&parent->items[i], fork->items[i].digits, fork->items[i].scale);
    parent->overflows |= fork->overflows;
    if (fork->unread_line && (!parent->unread_line || fork->unread_line < parent->unread_line))
        parent->unread_line = fork->unread_line;
}

static struct slice spell(const struct total *total, char out[static VALUE_MAX])
{
    __uint128_t rest =
        total->digits < 0 ? 0 - (__uint128_t)total->digits : (__uint128_t)total->digits;
    char text[SUM_DIGITS + 1];
    char *start = text + sizeof text;

    do
        *--start = (char)('0' + (int)(rest % 10));
    while (rest /= 10);
    if (total->digits < 0)
        *--start = '-';
    return number_shift((struct slice){start, (size_t)(text + sizeof text - start)},
                        -(long)total->scale, out);
}

int totals_check(const struct totals *totals, const char *pattern,
                 const struct reader_summary *summary)
{
    struct trailer_sum sums[TRAILER_SUMS_MAX];
    char spelled[TRAILER_SUMS_MAX][VALUE_MAX];

    if (!totals->count || !summary->trailer.line)
        return 0;
    if (totals->overflows)
        return error_set(EBADMSG,
                         "a sum for the trailer has over 38 digits; write {any} in its place");
    for (size_t i = 0; i < totals->count; i++)
        sums[i] =
            (struct trailer_sum){spell(&totals->items[i], spelled[i]), totals->items[i].scale};

    int err = trailer_check(
        pattern, &summary->trailer,
        &(struct trailer_facts){summary->data.records, sums, totals->schema->values.decimal_mark});
    if (err != EBADMSG || !totals->unread_line)
        return err;
    return error_at_line(totals->unread_line,
                         "a value that the trailer sums is not a number, and the "
                         "others do not give that sum; correct it, or set decimal_mark");
}
