/* A pattern, a NUL, and text to match: the pattern as a trailer's, and as a column's FORMAT. */
#include <errno.h>
#include <stdlib.h>

#include "format/trailer.h"
#include "value/currency.h"
#include "value/date_format.h"
#include "value/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void match_trailer(const char *pattern, struct slice text)
{
    struct trailer_sum sums[TRAILER_SUMS_MAX];

    for (size_t i = 0; i < TRAILER_SUMS_MAX; i++)
        sums[i] = (struct trailer_sum){slice_of("-12.5"), 2};

    const int error = trailer_check(pattern, &(struct trailer_line){1, text, .padding = ','},
                                    &(struct trailer_facts){2, sums});
    if (error && error != EBADMSG)
        abort();
}

/* What comes out must be a stored spelling. */
static void match_date(const char *format, struct slice text)
{
    static const struct value_options options = {.century_from = 1950};
    static const struct type timestamp = {.kind = TYPE_TIMESTAMP};
    char scratch[2][VALUE_MAX];
    struct slice clean[2];

    if (!date_format_clean(TYPE_TIMESTAMP, format, &options, text, scratch[0], &clean[0]) &&
        (value_clean(timestamp, &options, clean[0], scratch[1], &clean[1]) ||
         !slice_equal(clean[0], clean[1])))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = {(const char *)data, size};
    struct buffer pattern = {0};
    char scratch[VALUE_MAX];
    struct slice sign;
    struct slice number;

    if (!size)
        return 0;
    buffer_add_slice(&pattern, slice_take_item(&text, '\0'));
    text = slice_trim(text);
    if (text.size && trailer_is_valid(buffer_string(&pattern)))
        match_trailer(buffer_string(&pattern), text);
    if (text.size && !date_format_check(buffer_string(&pattern)))
        match_date(buffer_string(&pattern), text);
    if (text.size && currency_split(text, scratch, &sign, &number) &&
        (sign.size >= CURRENCY_SIZE || !number.size))
        abort();
    buffer_release(&pattern);
    return 0;
}
