/* Each type has a fast path for the spellings that programs write, then a general parser. */
#include "value/value.h"

#include "value/date.h"
#include "value/datetime.h"
#include "value/number.h"

void type_add_name(struct buffer *out, struct type type)
{
    static const char *const names[] = {
        [TYPE_TEXT] = "text",           [TYPE_BIGINT] = "bigint",   [TYPE_DECIMAL] = "decimal",
        [TYPE_DOUBLE] = "double",       [TYPE_BOOLEAN] = "boolean", [TYPE_DATE] = "date",
        [TYPE_TIMESTAMP] = "timestamp",
    };

    buffer_add_string(out, names[type.kind]);
    if (type.precision)
        buffer_printf(out, "(%u,%u)", type.precision, type.scale);
}

/* Compares ignoring case. `word` must be in lower case. */
static inline bool is_word(struct slice raw, const char *word)
{
    if (raw.size != strlen(word))
        return false;
    for (size_t i = 0; i < raw.size; i++) {
        if (char_lower(raw.data[i]) != word[i])
            return false;
    }
    return true;
}

bool value_read_flag(struct slice raw, bool *flag)
{
    if (raw.size == 1 && (raw.data[0] == '0' || raw.data[0] == '1'))
        *flag = raw.data[0] == '1';
    else if (is_word(raw, "false") || is_word(raw, "f") || is_word(raw, "no") || is_word(raw, "n"))
        *flag = false;
    else if (is_word(raw, "true") || is_word(raw, "t") || is_word(raw, "yes") || is_word(raw, "y"))
        *flag = true;
    else
        return false;
    return true;
}

static NOINLINE const char *clean_boolean(struct slice raw, struct slice *clean)
{
    bool flag = false;

    /* pandas writes 1.0 and 0.0 in a column that has gaps. */
    if (!value_read_flag(raw, &flag)) {
        flag = is_word(raw, "on") || is_word(raw, "1.0");
        if (!flag && !is_word(raw, "off") && !is_word(raw, "0.0"))
            return "is not a boolean like true, false, yes, no, 1 or 0";
    }
    *clean = flag ? slice_of("true") : slice_of("false");
    return NULL;
}

/* Whether `raw` is already in its stored spelling. It may miss rare cases, such as long numbers. */
static ALWAYS_INLINE bool is_stored_number(struct type type, char decimal_mark, struct slice raw)
{
    struct plain_number number;

    if (!number_split_plain(raw, &number) || number.whole.size > NUMBER_SAFE_DIGITS ||
        (number.negative && number.whole.data[0] == '0'))
        return false;
    if (number.fraction.size && (type.kind == TYPE_BIGINT || decimal_mark == ','))
        return false;
    if (type.precision)
        return number.fraction.size == type.scale &&
               number.whole.size <= type.precision - type.scale;
    return number.fraction.size == 0 ||
           (raw.data[raw.size - 1] != '0' && raw.size <= DECIMAL_PRECISION_MAX);
}

/* Cleans 2026-03-05, and 2026-03-05 10:00 with a space or a T in the middle. */
static bool clean_short_timestamp(struct slice raw, char *scratch, struct slice *clean)
{
    static const char midnight[] = " 00:00:00";

    if ((raw.size != DATETIME_DATE_SIZE && raw.size != DATETIME_MINUTES_SIZE) ||
        !datetime_is_stored_date(raw.data))
        return false;
    memcpy(scratch, raw.data, DATETIME_DATE_SIZE);
    memcpy(scratch + DATETIME_DATE_SIZE, midnight, sizeof midnight);
    *clean = (struct slice){scratch, DATETIME_SECONDS_SIZE};
    if (raw.size == DATETIME_DATE_SIZE)
        return true;
    memcpy(scratch + DATETIME_DATE_SIZE + 1, raw.data + DATETIME_DATE_SIZE + 1, sizeof "10:00" - 1);
    return (datetime_has_shape(raw.data + 8, "00 00:00", "99 29:59") ||
            datetime_has_shape(raw.data + 8, "00T00:00", "99T29:59")) &&
           datetime_two_digits(raw.data + DATETIME_DATE_SIZE + 1) < 24;
}

/* Cleans 2026-03-05 10:00:00, optionally with a T, a fraction and a final Z. */
static inline bool clean_usual_timestamp(struct slice raw, char *scratch, struct slice *clean)
{
    if (raw.size < DATETIME_SECONDS_SIZE)
        return clean_short_timestamp(raw, scratch, clean);
    if (!datetime_is_usual((struct slice){raw.data, DATETIME_SECONDS_SIZE}))
        return false;
    raw.size -= raw.data[raw.size - 1] == 'Z';
    if (raw.size > DATETIME_SECONDS_SIZE) {
        struct slice fraction = slice_after(raw, DATETIME_SECONDS_SIZE + 1);

        if (raw.data[DATETIME_SECONDS_SIZE] != '.' || fraction.size == 0 ||
            raw.size > DATETIME_SIZE_MAX || digits_count(fraction) != fraction.size)
            return false;
        while (raw.data[raw.size - 1] == '0')
            raw.size--;
        raw.size -= raw.data[raw.size - 1] == '.';
    }
    if (raw.data[DATETIME_DATE_SIZE] == 'T') {
        /* Two copies of a fixed size, which overlap, cost less than one call to memcpy. */
        size_t tail = raw.size - 16;

        memcpy(scratch, raw.data, 16);
        memcpy(scratch + tail, raw.data + tail, 16);
        scratch[DATETIME_DATE_SIZE] = ' ';
        raw.data = scratch;
    }
    *clean = raw;
    return true;
}

static NOINLINE const char *clean_number(struct type type, char decimal_mark, struct slice raw,
                                         char *scratch, struct slice *clean)
{
    if (!is_stored_number(type, decimal_mark, raw))
        return number_clean(type, decimal_mark, raw, scratch, clean);
    *clean = raw;
    return NULL;
}

static NOINLINE const char *clean_date(const struct value_options *options, struct slice raw,
                                       char *scratch, struct slice *clean)
{
    if (raw.size != DATETIME_DATE_SIZE || !datetime_is_stored_date(raw.data))
        return date_clean(TYPE_DATE, options, raw, scratch, clean);
    *clean = raw;
    return NULL;
}

static NOINLINE const char *clean_timestamp(const struct value_options *options, struct slice raw,
                                            char *scratch, struct slice *clean)
{
    if (clean_usual_timestamp(raw, scratch, clean))
        return NULL;
    return date_clean(TYPE_TIMESTAMP, options, raw, scratch, clean);
}

const char *value_clean(struct type type, const struct value_options *options, struct slice raw,
                        char scratch[static VALUE_MAX], struct slice *clean)
{
    if (type.kind == TYPE_TEXT || (type.kind == TYPE_BIGINT && number_is_natural(raw))) {
        *clean = raw;
        return NULL;
    }
    if (type.kind == TYPE_TIMESTAMP)
        return clean_timestamp(options, raw, scratch, clean);
    if (type.kind == TYPE_DATE)
        return clean_date(options, raw, scratch, clean);
    if (type.kind == TYPE_BOOLEAN)
        return clean_boolean(raw, clean);
    return clean_number(type, options->decimal_mark, raw, scratch, clean);
}

static bool starts_as_iso_date(struct slice raw)
{
    return raw.size >= DATETIME_DATE_SIZE && datetime_has_shape(raw.data, "0000-00-", "9999-99-");
}

static NOINLINE bool clean_sequence_number(struct slice raw, char *scratch, struct slice *clean)
{
    if (!is_stored_number((struct type){.kind = TYPE_DECIMAL}, '.', raw))
        return number_clean_bare(raw, scratch, clean);
    *clean = raw;
    return true;
}

const char *value_clean_sequence(enum type_kind *kind, struct slice raw,
                                 char scratch[static VALUE_MAX], struct slice *clean)
{
    if (*kind == TYPE_DECIMAL && number_is_natural(raw)) {
        *clean = raw;
        return NULL;
    }
    if (*kind != TYPE_DECIMAL && starts_as_iso_date(raw)) {
        if (clean_timestamp(&(struct value_options){0}, raw, scratch, clean))
            return "is not a valid ISO date or timestamp; correct it, or declare the column's type";
        *kind = TYPE_TIMESTAMP;
        return NULL;
    }
    if (*kind == TYPE_TIMESTAMP)
        return "is not an ISO date or timestamp, as the column's first value was; declare the "
               "column's type";
    if (clean_sequence_number(raw, scratch, clean)) {
        *kind = TYPE_DECIMAL;
        return NULL;
    }
    if (*kind == TYPE_DECIMAL)
        return "is not a plain number, as the column's first value was; declare the column's type";
    return "is neither a plain number nor an ISO date or timestamp; declare the column's type";
}
