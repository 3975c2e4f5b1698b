#include "value/collation.h"

#include <inttypes.h>
#include <stdio.h>

#define FIXED_DAY "2000-01-02 "

enum {
    TIME_SIZE_MAX = 64,
    LSN_HALF_DIGITS = 8,
    UUID_DIGITS = 32,
};

/* Returns -1 if `c` is not a hexadecimal digit. */
static int hex_value(char c)
{
    c = char_lower(c);
    if (char_is_digit(c))
        return c - '0';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

struct type collation_type(enum collation collation)
{
    return (struct type){.kind = collation == COLLATION_TIME ? TYPE_TIMESTAMP : TYPE_DECIMAL};
}

static bool clean_time(struct slice raw, char *scratch, struct slice *clean)
{
    static const struct value_options options;
    char stamp[sizeof FIXED_DAY + TIME_SIZE_MAX];

    if (raw.size > TIME_SIZE_MAX)
        return false;

    char *end = slice_put(slice_put(stamp, slice_of(FIXED_DAY)), raw);
    struct slice whole = {stamp, (size_t)(end - stamp)};
    if (value_clean(collation_type(COLLATION_TIME), &options, whole, scratch, clean))
        return false;
    clean->data = memmove(scratch, clean->data, clean->size);
    return true;
}

static bool take_lsn_half(struct slice *rest, uint64_t *position)
{
    size_t digits = 0;
    uint64_t half = 0;

    for (; digits < rest->size && hex_value(rest->data[digits]) >= 0; digits++)
        half = half << 4 | (uint64_t)hex_value(rest->data[digits]);
    *rest = slice_after(*rest, digits);
    *position = *position << 32 | half;
    return digits > 0 && digits <= LSN_HALF_DIGITS;
}

static bool clean_lsn(struct slice raw, char *scratch, struct slice *clean)
{
    uint64_t position = 0;

    if (!take_lsn_half(&raw, &position) || !slice_starts_with(raw, "/"))
        return false;
    raw = slice_after(raw, 1);
    if (!take_lsn_half(&raw, &position) || raw.size)
        return false;
    snprintf(scratch, VALUE_MAX, "%" PRIu64, position);
    *clean = slice_of(scratch);
    return true;
}

const char *collation_clean(enum collation collation, struct slice raw,
                            char scratch[static VALUE_MAX], struct slice *clean)
{
    if (collation == COLLATION_TIME)
        return clean_time(raw, scratch, clean) ? NULL
                                               : "is not a time of day like 9:05 or 21:05:00";
    return clean_lsn(raw, scratch, clean) ? NULL : "is not a pg_lsn like 16/B374D848";
}

void collation_describe(enum collation collation, struct slice clean, struct buffer *out)
{
    uint64_t position = 0;

    if (collation == COLLATION_TIME) {
        buffer_add_slice(out, slice_after(clean, min(clean.size, strlen(FIXED_DAY))));
        return;
    }
    slice_to_number(clean, &position);
    buffer_printf(out, "%" PRIX64 "/%" PRIX64, position >> 32, position & UINT32_MAX);
}

bool collation_is_uuid(struct slice value)
{
    size_t digits = 0;

    for (size_t i = 0; i < value.size; i++) {
        char c = value.data[i];

        if (hex_value(c) >= 0)
            digits++;
        else if (c != '-' && c != '{' && c != '}')
            return false;
    }
    return digits == UUID_DIGITS;
}
