#include "schema/copybook/picture.h"

#include "format/fixed/number.h"
#include "value/digits.h"

#define TOO_LONG "is longer than a record can be, which is 1 MiB"
#define TOO_PRECISE                                                                                \
    "has more than 38 digits; give the item a picture of X, and a type in the column list"

/* Takes a symbol, in lower case, with any count in brackets after it. The count is 0 if it is bad.
 */
static char take_symbol(struct slice *picture, uint64_t *count)
{
    const char symbol = char_lower(picture->data[0]);

    *count = 1;
    *picture = slice_after(*picture, 1);
    if (slice_starts_with(*picture, "(")) {
        const struct slice digits = {picture->data + 1, digits_count(slice_after(*picture, 1))};

        *picture = slice_after(*picture, 1 + digits.size);
        if (!slice_starts_with(*picture, ")") || !slice_to_number(digits, count))
            *count = 0;
        *picture = slice_after(*picture, min(picture->size, 1));
    }
    return symbol;
}

/* How many times a picture has each ASCII symbol. */
struct tally {
    uint64_t counts[128];
    uint64_t total;
};

static const char *tally_symbols(struct slice picture, struct tally *tally)
{
    while (picture.size) {
        uint64_t count;
        const char symbol = take_symbol(&picture, &count);

        if (!count)
            return "has a bad count; write one like X(20)";
        if (strchr("ngu", symbol))
            return "is of national or double-byte characters, which cannot be read; to pass over "
                   "the item, make it a FILLER with a picture of X and its size in bytes";
        if (!strchr("ax9svpz*+-$,.b0/crd", symbol))
            return "has a symbol that cannot be read; to read the item as text, give it a picture "
                   "of X";
        if (count > FIXED_SIZE_MAX - tally->total)
            return TOO_LONG;
        tally->counts[(unsigned char)symbol] += count;
        tally->total += count;
    }
    return NULL;
}

static uint64_t count_of(const struct tally *tally, const char *symbols)
{
    uint64_t count = 0;

    for (; *symbols; symbols++)
        count += tally->counts[(unsigned char)*symbols];
    return count;
}

/* A sign or currency sign that comes more than once floats, and all but its first place hold
 * digits. */
static bool floats(const struct tally *tally, char symbol)
{
    return strchr("+-$", symbol) && tally->counts[(unsigned char)symbol] > 1;
}

static const char *read_number(struct slice picture, char point, const struct tally *tally,
                               struct fixed_field *field, struct buffer *mask)
{
    bool is_in_fraction = false;
    bool has_floated = false;
    char previous = 0;

    while (picture.size) {
        uint64_t count;
        const char symbol = take_symbol(&picture, &count);
        const bool is_digit = strchr("9z*", symbol) || floats(tally, symbol);

        /* As in 9999-99-99, which some compilers accept. */
        if (floats(tally, symbol) && previous == '9')
            return "has a sign among its digits; to read the item as text, give it a picture of X";
        /* P stands for zeros that are not stored: after the point in PP99, before it in 99PP. */
        is_in_fraction |= symbol == 'v' || symbol == point || (symbol == 'p' && !field->digits);
        if (is_in_fraction && (is_digit || symbol == 'p'))
            field->scale += (int32_t)count;
        else if (symbol == 'p')
            field->scale -= (int32_t)count;
        field->digits += is_digit ? (uint32_t)count - (floats(tally, symbol) && !has_floated) : 0;
        has_floated |= floats(tally, symbol);
        if (is_digit || (symbol == 'b' && previous != 'd'))
            buffer_add_repeated(mask, is_digit ? '9' : ' ', count);
        else if (!strchr("svp", symbol))
            buffer_add_repeated(mask, (char)(strchr("crdb", symbol) ? symbol - 'a' + 'A' : symbol),
                                count);
        previous = symbol;
    }
    if (count_of(tally, "9z*p+-$") > FIXED_DIGITS_MAX)
        return TOO_PRECISE;
    return field->digits ? NULL : "has no place for a digit";
}

const char *picture_read(struct slice picture, char point, struct fixed_field *field,
                         struct buffer *mask)
{
    struct tally tally = {0};

    const char *cause = tally_symbols(picture, &tally);
    if (cause)
        return cause;
    field->size = (uint32_t)(tally.total - count_of(&tally, "svp"));
    if (count_of(&tally, "ax")) {
        field->usage = USAGE_TEXT;
        return count_of(&tally, "svp") ? "mixes text with S, V or P" : NULL;
    }
    if (count_of(&tally, (char[]){'v', point, 0}) > 1)
        return "has two decimal points; if a comma is the point, set decimal_mark = ','";
    field->usage = count_of(&tally, "9svp") == tally.total ? USAGE_ZONED : USAGE_EDITED;
    field->is_signed = count_of(&tally, "s+-cd") != 0;
    if (count_of(&tally, "s") > (field->usage == USAGE_ZONED && char_lower(picture.data[0]) == 's'))
        return "can have an S only at its start, and only with 9, V and P";
    return read_number(picture, point, &tally, field, mask);
}
