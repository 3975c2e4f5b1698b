#include "value/detect.h"

#include "base/memory.h"
#include "value/currency.h"
#include "value/value.h"

static bool fits(enum type_kind kind, struct slice raw)
{
    static const struct value_options no_options;
    char scratch[VALUE_MAX];
    struct slice clean;

    return !value_clean((struct type){.kind = kind}, &no_options, raw, scratch, &clean);
}

/* A leading zero or plus suggests a code or phone number, which a numeric type would alter. */
static bool looks_like_code(struct slice raw)
{
    return raw.data[0] == '+' || (raw.size > 1 && raw.data[0] == '0' && char_is_digit(raw.data[1]));
}

static NOINLINE unsigned detect_unusual(struct slice raw)
{
    bool flag = false;

    raw = slice_trim(raw);
    if (raw.size == 0 || slice_equal(raw, slice_of("NULL")) || slice_equal(raw, slice_of("\\N")))
        return DETECTED_NOTHING;
    if (!char_is_digit(raw.data[0]) && value_read_flag(raw, &flag))
        return DETECTED_BOOLEAN;
    if (!looks_like_code(raw) && fits(TYPE_DECIMAL, raw)) {
        if (memchr(raw.data, 'e', raw.size) || memchr(raw.data, 'E', raw.size))
            return fits(TYPE_DOUBLE, raw) ? DETECTED_DOUBLE : DETECTED_TEXT;
        if (!memchr(raw.data, '.', raw.size) && fits(TYPE_BIGINT, raw))
            return DETECTED_BIGINT;
        return DETECTED_DECIMAL;
    }
    if (digits_count(raw) == raw.size || !fits(TYPE_TIMESTAMP, raw))
        return DETECTED_TEXT;
    return !memchr(raw.data, ':', raw.size) && fits(TYPE_DATE, raw) ? DETECTED_DATE
                                                                    : DETECTED_TIMESTAMP;
}

unsigned detect_value(struct slice raw)
{
    struct plain_number number;

    if (number_is_natural(raw))
        return DETECTED_BIGINT;
    if (raw.size == DATETIME_DATE_SIZE && datetime_is_stored_date(raw.data))
        return DETECTED_DATE;
    if (raw.size >= DATETIME_MINUTES_SIZE && raw.data[sizeof "2026-03-05 10" - 1] == ':' &&
        fits(TYPE_TIMESTAMP, raw))
        return DETECTED_TIMESTAMP;
    if (number_split_plain(raw, &number) && number.whole.size <= NUMBER_SAFE_DIGITS &&
        raw.size <= DECIMAL_PRECISION_MAX)
        return number.fraction.size ? DETECTED_DECIMAL : DETECTED_BIGINT;
    return detect_unusual(raw);
}

struct type detect_type(unsigned type_mask)
{
    static const struct {
        enum type_kind kind;
        unsigned holds;
    } narrowest_first[] = {
        {TYPE_BIGINT, DETECTED_BIGINT},
        {TYPE_DECIMAL, DETECTED_BIGINT | DETECTED_DECIMAL},
        {TYPE_DOUBLE, DETECTED_BIGINT | DETECTED_DECIMAL | DETECTED_DOUBLE},
        {TYPE_BOOLEAN, DETECTED_BOOLEAN},
        {TYPE_DATE, DETECTED_DATE},
        {TYPE_TIMESTAMP, DETECTED_DATE | DETECTED_TIMESTAMP},
    };

    for (size_t i = 0; type_mask && i < COUNT_OF(narrowest_first); i++) {
        if ((type_mask & ~narrowest_first[i].holds) == 0)
            return (struct type){.kind = narrowest_first[i].kind};
    }
    return (struct type){.kind = TYPE_TEXT};
}

enum value_shape detect_shape(struct slice field)
{
    static const struct value_options customs[] = {{DATE_ORDER_DMY, ',', 1950},
                                                   {DATE_ORDER_MDY, '.', 1950}};
    char amount[VALUE_MAX];
    char scratch[VALUE_MAX];
    struct slice sign;
    struct slice clean;

    field = slice_trim(field);
    if (field.size == 0)
        return SHAPE_EMPTY;

    /* Many a number of eight digits is a date of some century. */
    const bool may_be_date =
        !digits_only(field) || slice_starts_with(field, "19") || slice_starts_with(field, "20");
    for (size_t i = 0; may_be_date && i < COUNT_OF(customs); i++)
        if (!value_clean((struct type){.kind = TYPE_TIMESTAMP}, &customs[i], field, scratch,
                         &clean))
            return SHAPE_DATE;
    currency_split(field, amount, &sign, &field);
    for (size_t i = 0; i < COUNT_OF(customs); i++)
        if (!value_clean((struct type){.kind = TYPE_DECIMAL}, &customs[i], field, scratch, &clean))
            return SHAPE_NUMBER;
    return SHAPE_TEXT;
}
