#include "suggest/column_survey.h"

#include <stdio.h>

#include "value/key.h"
#include "value/number.h"
#include "value/value.h"

enum {
    /* A spreadsheet keeps no more, and a longer number is more likely an identifier. */
    WHOLE_DIGITS_MAX = 15,
    USUAL_PRECISION = 18,
    USUAL_SCALE_MAX = 6,
    KEY_PARTS = 3,
    NUMBERS = FIT_BIGINT | FIT_POINT | FIT_COMMA,
    DATES = FIT_DMY | FIT_MDY,
};

/* Without the currency sign, if it is the column's one. */
static struct slice bare_amount(struct column_survey *survey, struct slice text,
                                char room[static VALUE_MAX])
{
    struct slice number;
    struct slice sign;

    if (!currency_split(text, room, &sign, &number))
        return text;
    if (!survey->currency[0])
        snprintf(survey->currency, sizeof survey->currency, "%.*s", (int)sign.size, sign.data);
    return slice_equal(sign, slice_of(survey->currency)) ? number : text;
}

/* As written, so 1.50 has two. */
static unsigned count_places(struct slice text, char mark)
{
    const char *at = memchr(text.data, mark, text.size);

    return at ? (unsigned)digits_count(slice_after(text, (size_t)(at + 1 - text.data))) : 0;
}

static void add_number(struct column_survey *survey, struct slice text, bool is_typed)
{
    const struct slice digits = slice_after(text, text.data[0] == '-');
    char room[VALUE_MAX];
    char scratch[2][VALUE_MAX];
    struct slice clean[2] = {{0}};

    survey->has_leading_zero |=
        digits.size > 1 && digits.data[0] == '0' && digits_count(digits) == digits.size;
    if (!digits.size || !number_is_natural(digits) || slice_equal(text, slice_of("-0")) ||
        digits.size > WHOLE_DIGITS_MAX)
        survey->misfits |= FIT_BIGINT;
    /* Postcodes, telephone numbers, and codes like 12E3. */
    if ((digits.size > 1 && digits.data[0] == '0' && char_is_digit(digits.data[1])) ||
        text.data[0] == '+' ||
        (!is_typed && (memchr(text.data, 'E', text.size) || memchr(text.data, 'e', text.size)) &&
         !memchr(text.data, '.', text.size)))
        survey->misfits |= NUMBERS;

    text = bare_amount(survey, text, room);
    for (unsigned i = 0; i < 2; i++) {
        const char mark = i && !is_typed ? ',' : '.';
        struct plain_number parts;

        if (number_clean((struct type){.kind = TYPE_DECIMAL}, mark, text, scratch[i], &clean[i]) ||
            !number_split_plain(clean[i], &parts) || parts.whole.size > WHOLE_DIGITS_MAX ||
            (!is_typed && !survey->currency[0] && memchr(text.data, ' ', text.size) &&
             !memchr(text.data, mark, text.size))) {
            survey->misfits |= FIT_POINT << i;
            continue;
        }
        survey->scales[i] =
            (unsigned)max(survey->scales[i], max(parts.fraction.size, count_places(text, mark)));
    }
    survey->needs_mark |= !is_typed && number_clean((struct type){.kind = TYPE_DECIMAL}, 0, text,
                                                    scratch[0], &clean[0]);
}

static void add_date(struct column_survey *survey, struct slice text)
{
    static const struct type timestamp = {.kind = TYPE_TIMESTAMP};
    struct value_options options = {0};
    char scratch[VALUE_MAX];
    struct slice clean;

    survey->needs_order |= value_clean(timestamp, &options, text, scratch, &clean) != NULL;
    for (unsigned i = 0; i < 2; i++) {
        options.date_order = i ? DATE_ORDER_MDY : DATE_ORDER_DMY;
        if (digits_count(text) == text.size ||
            value_clean(timestamp, &options, text, scratch, &clean))
            survey->misfits |= FIT_DMY << i;
        else
            survey->has_time |=
                memchr(text.data, ':', text.size) ||
                value_clean((struct type){.kind = TYPE_DATE}, &options, text, scratch, &clean);
    }
}

void column_survey_add(struct column_survey *survey, struct slice field, bool is_typed)
{
    const struct slice text = slice_trim(field);

    if (value_is_null_text(text)) {
        survey->is_unfit_for_key = true;
        return;
    }
    survey->values++;
    survey->is_unfit_for_key |= text.size > KEY_TEXT_MAX / KEY_PARTS;
    if (!slice_equal_any_case(text, slice_of("true")) &&
        !slice_equal_any_case(text, slice_of("false")))
        survey->misfits |= FIT_BOOLEAN;
    if ((survey->misfits & NUMBERS) != NUMBERS)
        add_number(survey, text, is_typed);
    if ((survey->misfits & DATES) != DATES)
        add_date(survey, text);
}

static bool fits(const struct column_survey *survey, unsigned wanted)
{
    return survey->values && !(survey->misfits & wanted);
}

static struct type decimal_type(unsigned scale)
{
    return scale && scale <= USUAL_SCALE_MAX
               ? (struct type){TYPE_DECIMAL,
                               (unsigned)max(USUAL_PRECISION, WHOLE_DIGITS_MAX + scale), scale}
               : (struct type){.kind = TYPE_DECIMAL};
}

struct type column_survey_type(const struct column_survey *survey,
                               const struct value_options *options, const char **doubt)
{
    const bool is_comma = options->decimal_mark == ',';
    const bool is_number = fits(survey, is_comma ? FIT_COMMA : FIT_POINT);
    const bool is_date = fits(survey, options->date_order == DATE_ORDER_MDY ? FIT_MDY : FIT_DMY);

    *doubt = NULL;
    if (fits(survey, FIT_BIGINT))
        return (struct type){.kind = TYPE_BIGINT};
    if (fits(survey, FIT_BOOLEAN))
        return (struct type){.kind = TYPE_BOOLEAN};
    if (is_number && (options->decimal_mark || !survey->needs_mark))
        return decimal_type(survey->scales[is_comma]);
    if (is_date && (options->date_order || !survey->needs_order))
        return (struct type){.kind = survey->has_time ? TYPE_TIMESTAMP : TYPE_DATE};

    if (!survey->values)
        *doubt = "always empty";
    else if (survey->has_leading_zero)
        *doubt = "a number would lose its leading zeros";
    else if (fits(survey, FIT_POINT) || fits(survey, FIT_COMMA))
        *doubt = "to make it a decimal, set decimal_mark";
    else if (fits(survey, FIT_DMY) || fits(survey, FIT_MDY))
        *doubt = "to make it a date, set date_order";
    return (struct type){.kind = TYPE_TEXT};
}

struct value_options column_survey_options(const struct column_survey *surveys, size_t count)
{
    struct value_options options = {0};
    unsigned only = 0; /* what some column fits, when it does not fit the other choice */
    bool needs_mark = false;

    for (size_t i = 0; i < count; i++) {
        const struct column_survey *survey = &surveys[i];

        if (fits(survey, FIT_POINT) != fits(survey, FIT_COMMA))
            only |= fits(survey, FIT_POINT) ? FIT_POINT : FIT_COMMA;
        if (fits(survey, FIT_DMY) != fits(survey, FIT_MDY))
            only |= fits(survey, FIT_DMY) ? FIT_DMY : FIT_MDY;
        needs_mark |= survey->needs_mark && (fits(survey, FIT_POINT) || fits(survey, FIT_COMMA));
    }
    if (needs_mark && !(only & FIT_POINT) != !(only & FIT_COMMA))
        options.decimal_mark = only & FIT_POINT ? '.' : ',';
    if (!(only & FIT_DMY) != !(only & FIT_MDY))
        options.date_order = only & FIT_DMY ? DATE_ORDER_DMY : DATE_ORDER_MDY;
    return options;
}
