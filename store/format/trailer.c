#include "format/trailer.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "value/currency.h"
#include "value/number.h"
#include "value/overpunch.h"

enum {
    PLACEHOLDERS_MAX = 16,
    LINE_SIZE_MAX = 64 << 10,
    NUMBER_SIZE_MAX = 64,
    /* A run of more digits than this may be a count and a date with nothing between them. */
    LONE_NUMBER_DIGITS = 9,
};

enum part_kind {
    PART_END,
    PART_BYTE,
    PART_ROWS,
    PART_SUM,
    PART_ANY,
    PART_FAULT,
};

/* Takes one byte or placeholder off a pattern. `*text` is that byte, or a sum's column. */
static enum part_kind take_part(struct slice *pattern, struct slice *text)
{
    if (pattern->size == 0)
        return PART_END;

    const char *end = pattern->data[0] == '{' ? memchr(pattern->data, '}', pattern->size) : NULL;
    *text = (struct slice){pattern->data, end ? (size_t)(end - pattern->data) + 1 : 1};
    *pattern = slice_after(*pattern, text->size);
    if (text->data[0] != '{')
        return PART_BYTE;
    if (slice_equal(*text, slice_of("{rows}")))
        return PART_ROWS;
    if (slice_equal(*text, slice_of("{any}")))
        return PART_ANY;
    if (!slice_starts_with(*text, "{sum:"))
        return PART_FAULT;
    *text = slice_trim((struct slice){text->data + strlen("{sum:"), text->size - strlen("{sum:}")});
    return text->size ? PART_SUM : PART_FAULT;
}

bool trailer_is_valid(const char *pattern)
{
    size_t counts[PART_FAULT + 1] = {0};
    struct slice text;

    for (struct slice rest = slice_of(pattern); rest.size;)
        counts[take_part(&rest, &text)]++;
    return !counts[PART_FAULT] && counts[PART_ROWS] <= 1 && counts[PART_SUM] <= TRAILER_SUMS_MAX &&
           counts[PART_ROWS] + counts[PART_SUM] + counts[PART_ANY] <= PLACEHOLDERS_MAX &&
           !strpbrk(pattern, "\r\n");
}

size_t trailer_list_sums(const char *pattern, struct slice columns[static TRAILER_SUMS_MAX])
{
    size_t count = 0;
    struct slice text;

    for (struct slice rest = slice_of(pattern); rest.size && count < TRAILER_SUMS_MAX;)
        if (take_part(&rest, &text) == PART_SUM)
            columns[count++] = text;
    return count;
}

/* One attempt to fit a line to a pattern, by backtracking. */
struct match {
    struct slice line;
    const struct trailer_facts *facts;
    size_t checked;     /* how many facts must be right: the count of rows, then each sum */
    uint16_t *failures; /* for each place in the line, the placeholders that have failed there */
    struct slice numbers[1 + TRAILER_SUMS_MAX]; /* as the line gives those facts */
};

/* What is left of the pattern. */
struct pattern_cursor {
    struct slice rest;
    size_t placeholders; /* how many have been passed */
    size_t sums;
    enum part_kind previous;
};

static bool is_sum(const struct match *match, size_t index, struct slice text)
{
    const struct trailer_facts *facts = match->facts;
    char plain[VALUE_MAX];
    char scratch[VALUE_MAX];
    struct slice sign;
    struct slice clean;
    bool negative;

    const int last_digit = overpunch_read(text.data[text.size - 1], &negative);
    if (last_digit >= 0 && text.size > 1 && digits_count(text) == text.size - 1) {
        plain[0] = negative ? '-' : '+';
        slice_put(plain + 1, text)[-1] = (char)('0' + last_digit);
        text = (struct slice){plain, text.size + 1};
    } else {
        currency_split(text, plain, &sign, &text);
    }
    if (index + 1 >= match->checked)
        return !number_clean((struct type){.kind = TYPE_DECIMAL}, '.', text, scratch, &clean) ||
               !number_clean((struct type){.kind = TYPE_DECIMAL}, ',', text, scratch, &clean);
    if (number_clean((struct type){.kind = TYPE_DECIMAL}, facts->decimal_mark, text, scratch,
                     &clean))
        return false;

    const struct trailer_sum *sum = &facts->sums[index];
    if (slice_equal(clean, sum->total))
        return true;
    if (memchr(text.data, facts->decimal_mark == ',' ? ',' : '.', text.size))
        return false;
    return slice_equal(number_shift(clean, -(long)sum->scale, plain), sum->total);
}

static bool is_count(const struct match *match, struct slice text)
{
    uint64_t count;

    return slice_to_number(text, &count) && (!match->checked || count == match->facts->rows);
}

/* A number beside {any} has all of its run of digits, unless the run is long enough for two. */
static bool may_split_at(struct slice line, size_t at)
{
    size_t digits = digits_count(slice_after(line, at));
    size_t before = 0;

    while (before < at && before <= LONE_NUMBER_DIGITS && char_is_digit(line.data[at - before - 1]))
        before++;
    return !before || !digits || before + digits > LONE_NUMBER_DIGITS;
}

/* NOLINTBEGIN(misc-no-recursion): it goes one level deeper for each placeholder. */
static bool fits_from(struct match *match, struct pattern_cursor cursor, size_t at);

static bool fits_number(struct match *match, struct pattern_cursor cursor, size_t at,
                        bool after_any)
{
    const struct slice line = match->line;
    const bool before_any = slice_starts_with(cursor.rest, "{any}");
    const size_t fact = cursor.previous == PART_SUM ? cursor.sums : 0;

    if (after_any && (!may_split_at(line, at) || (at && line.data[at - 1] == '-' && fact)))
        return false;
    while (at < line.size && (line.data[at] == ' ' || line.data[at] == '\t') && !after_any)
        at++;
    for (size_t size = min(line.size - at, NUMBER_SIZE_MAX); size; size--) {
        match->numbers[fact] = (struct slice){line.data + at, size};
        if ((fact ? is_sum(match, fact - 1, match->numbers[fact])
                  : is_count(match, match->numbers[fact])) &&
            (!before_any || may_split_at(line, at + size)) && fits_from(match, cursor, at + size))
            return true;
    }
    return false;
}

static bool fits_from(struct match *match, struct pattern_cursor cursor, size_t at)
{
    bool after_any = cursor.previous == PART_ANY;
    struct slice text;

    for (; (cursor.previous = take_part(&cursor.rest, &text)) == PART_BYTE; at++) {
        if (at == match->line.size || match->line.data[at] != text.data[0])
            return false;
        after_any = false;
    }
    if (cursor.previous == PART_END || cursor.placeholders == PLACEHOLDERS_MAX)
        return at == match->line.size;

    const uint16_t bit = (uint16_t)(1U << cursor.placeholders++);
    cursor.sums += cursor.previous == PART_SUM;
    for (; at <= match->line.size && !(match->failures[at] & bit); at++) {
        if (cursor.previous == PART_ANY ? fits_from(match, cursor, at)
                                        : fits_number(match, cursor, at, after_any))
            return true;
        match->failures[at] |= bit;
        if (cursor.previous != PART_ANY)
            break;
    }
    return false;
}
/* NOLINTEND(misc-no-recursion) */

/* Without the spaces and separators that pad a trailer to the width of a row. */
static struct slice unpadded(struct slice line, char padding)
{
    line = slice_trim(line);
    while (line.size && line.data[line.size - 1] == padding)
        line = slice_trim((struct slice){line.data, line.size - 1});
    return line;
}

static bool fits(struct match *match, const char *pattern, const struct trailer_line *last)
{
    const struct slice spellings[] = {last->text, last->unquoted};
    const struct pattern_cursor start = {unpadded(slice_of(pattern), last->padding)};

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        /* An {any} at the end may be empty, and then the separator before it is no padding. */
        for (size_t trims = 0; trims < 2 && spellings[i].size; trims++) {
            match->line = trims ? spellings[i] : unpadded(spellings[i], last->padding);
            if (match->line.size > LINE_SIZE_MAX)
                continue;
            memset(match->failures, 0, (match->line.size + 1) * sizeof *match->failures);
            if (fits_from(match, start, 0))
                return true;
        }
    }
    return false;
}

/* `said` is what the line gives for the first fact that it has wrong. */
static int refuse_fact(const struct match *match, const char *pattern, uint64_t line,
                       struct slice said)
{
    struct slice columns[TRAILER_SUMS_MAX] = {0};
    uint64_t count = 0;

    if (match->checked == 1) {
        slice_to_number(said, &count);
        return error_at_line(line,
                             "the trailer counts %" PRIu64 " rows, but the file has "
                             "%" PRIu64 "; deliver the whole file again",
                             count, match->facts->rows);
    }
    trailer_list_sums(pattern, columns);
    return error_at_line(line,
                         "the trailer gives %s as the sum of \"%s\", but the rows add up to %s; "
                         "deliver the whole file again",
                         slice_escape(said).string,
                         slice_escape(columns[match->checked - 2]).string,
                         slice_escape(match->facts->sums[match->checked - 2].total).string);
}

int trailer_check(const char *pattern, const struct trailer_line *last,
                  const struct trailer_facts *facts)
{
    struct slice columns[TRAILER_SUMS_MAX] = {0};
    const size_t fact_count = 1 + (facts->sums ? trailer_list_sums(pattern, columns) : 0);
    struct match match = {.facts = facts};
    struct slice said = {0};
    int error = 0;

    if (!last->line)
        return error_set(EBADMSG,
                         "the file ends without the trailer \"%s\"; deliver the whole file again",
                         slice_escape(slice_of(pattern)).string);
    match.failures = memory_new((LINE_SIZE_MAX + 1) * sizeof *match.failures);
    if (!match.failures)
        return ENOMEM;

    /* Ask for one more fact each time, to find which is wrong. */
    for (; match.checked <= fact_count && fits(&match, pattern, last); match.checked++)
        said = match.numbers[min(match.checked, TRAILER_SUMS_MAX)];
    if (match.checked == 0)
        error =
            error_at_line(last->line,
                          "the last line is \"%s\", not the trailer \"%s\"; "
                          "the file may be cut short, so deliver it again",
                          slice_escape(last->text).string, slice_escape(slice_of(pattern)).string);
    else if (match.checked <= fact_count)
        error = refuse_fact(&match, pattern, last->line, said);
    memory_free(match.failures);
    return error;
}
