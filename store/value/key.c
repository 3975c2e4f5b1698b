/*
 * The bytes of a part. The empty value is the byte 0, which starts no other part. Numbers of
 * several bytes are big-endian.
 *
 *   text       its bytes, then 0
 *   boolean    1 for false, 2 for true
 *   bigint     0x80 + N, then the value in N bytes, as few as hold it. Below zero: 0x7F - N, then
 *              the low N bytes of its two's complement, as few as leave only ones above them
 *   date       3 bytes: DAY = 65536 + (year * 12 + month - 1) * 31 + day - 1
 *   timestamp  5 bytes: DAY << 18 | second of the day << 1 | F; then, if F, 4 bytes of nanoseconds
 *   decimal    0x80 for zero. Any other magnitude is 0.PAIRS times 100 to the power of E, where
 *   and double neither the first nor the last pair of digits is 00:
 *                E from -59 to 63   0xBE + E
 *                a lower E          0x81, then 0x8000 + E in 2 bytes
 *                a higher E         0xFE, then 0x8000 + E in 2 bytes
 *              then a byte for each pair: twice its value, plus 1 if another follows.
 *              Below zero, every bit of all this is inverted.
 */
#include "value/key.h"

#include "value/datetime.h"
#include "value/number.h"

enum {
    KEY_FALSE = 1,
    KEY_TRUE = 2,
    KEY_ZERO = 0x80,

    DAY_BIAS = 65536,
    DATE_BYTES = 3,
    TIMESTAMP_BYTES = 5,
    NANOSECOND_BYTES = 4,
    DAY_SHIFT = 18,

    EXPONENT_LOW = 0x81,
    EXPONENT_HIGH = 0xFE,
    EXPONENT_BIAS = 0xBE,
    EXPONENT_SHORT_MIN = -59,
    EXPONENT_SHORT_MAX = 63,
    EXPONENT_LONG_BIAS = 0x8000,
    /* No value has more than this many pairs of digits on either side of the point. */
    PAIRS_MAX = DECIMAL_PRECISION_MAX / 2,
};

/* Writes up to 8 bytes as one whole word, which KEY_PART_OVERHEAD leaves room for. */
static inline char *write_bytes(char *at, uint64_t number, unsigned count)
{
    uint64_t word = htobe64(number << (64 - 8 * count) % 64);

    memcpy(at, &word, sizeof word);
    return at + count;
}

static inline char *write_byte(char *at, unsigned byte)
{
    *at = (char)byte;
    return at + 1;
}

/* Takes a big-endian number of `count` bytes. Bytes past the end of the key read as zero. */
static uint64_t take_bytes(struct slice *key, unsigned count)
{
    uint64_t number = 0;

    while (count--) {
        number <<= 8;
        if (key->size) {
            number |= (unsigned char)key->data[0];
            *key = slice_after(*key, 1);
        }
    }
    return number;
}

static NOINLINE char *write_bigint(char *at, struct slice clean)
{
    bool negative = clean.data[0] == '-';
    uint64_t magnitude = digits_value(slice_after(clean, negative)) - negative;
    unsigned count = magnitude ? (unsigned)(71 - __builtin_clzll(magnitude)) / 8 : 0;

    *at++ = (char)(negative ? KEY_ZERO - 1 - count : KEY_ZERO + count);
    return write_bytes(at, negative ? ~magnitude : magnitude, count);
}

static struct slice take_bigint(struct slice *key, char *scratch)
{
    unsigned first = (unsigned)take_bytes(key, 1);
    bool negative = first < KEY_ZERO;
    unsigned count = negative ? KEY_ZERO - 1 - first : first - KEY_ZERO;
    uint64_t magnitude = 0;
    char *end = scratch + VALUE_MAX;
    char *at = end;

    for (unsigned i = 0; i < count; i++)
        magnitude = magnitude << 8 | (take_bytes(key, 1) ^ (negative ? 0xFF : 0));
    magnitude += negative;
    do {
        *--at = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (negative)
        *--at = '-';
    return (struct slice){at, (size_t)(end - at)};
}

static char *write_exponent(char *at, long exponent)
{
    if (exponent >= EXPONENT_SHORT_MIN && exponent <= EXPONENT_SHORT_MAX)
        return write_byte(at, (unsigned)(EXPONENT_BIAS + exponent));
    *at++ = (char)(exponent < 0 ? EXPONENT_LOW : EXPONENT_HIGH);
    return write_bytes(at, (uint64_t)(EXPONENT_LONG_BIAS + exponent), 2);
}

/* The byte for a pair of digits that is not the last. */
static inline char pair_byte(char tens, char ones)
{
    return (char)(((tens - '0') * 10 + (ones - '0')) * 2 + 1);
}

static char *write_magnitude(char *at, struct slice whole, struct slice fraction)
{
    long exponent = (long)(whole.size + 1) / 2;

    if (whole.data[0] == '0') {
        whole.size = 0;
        for (exponent = 0; fraction.size > 1 && !memcmp(fraction.data, "00", 2); exponent--)
            fraction = slice_after(fraction, 2);
    }
    at = write_exponent(at, exponent);
    if (whole.size % 2)
        *at++ = pair_byte('0', whole.data[0]);
    for (size_t i = whole.size % 2; i < whole.size; i += 2)
        *at++ = pair_byte(whole.data[i], whole.data[i + 1]);
    for (size_t i = 0; i + 1 < fraction.size; i += 2)
        *at++ = pair_byte(fraction.data[i], fraction.data[i + 1]);
    if (fraction.size % 2)
        *at++ = pair_byte(fraction.data[fraction.size - 1], '0');
    while (at[-1] == pair_byte('0', '0'))
        at--;
    at[-1] &= ~1;
    return at;
}

/* The four pairs of a word of digits, a byte each, with the first pair highest. */
static inline uint64_t pack_pairs(uint64_t word)
{
    uint64_t pairs = digits_pairs(word);

    pairs = (pairs << 8 | pairs >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return (pairs << 16 | pairs >> 32) & UINT32_MAX;
}

/* What write_magnitude writes for a whole number of up to 16 digits, without a loop. */
static NOINLINE char *write_short_integer(char *at, struct slice digits)
{
    size_t low = digits.size < DIGITS_PER_WORD ? digits.size : DIGITS_PER_WORD;
    uint64_t pairs = pack_pairs(digits_load(digits.data + digits.size - low, low));
    unsigned exponent = (unsigned)(digits.size + 1) / 2;

    if (digits.size > low)
        pairs |= pack_pairs(digits_load(digits.data, digits.size - low)) << 32;
    if (pairs == 0)
        return write_byte(at, KEY_ZERO);

    unsigned zero_pairs = (unsigned)__builtin_ctzll(pairs) / 8;

    return write_bytes(write_byte(at, EXPONENT_BIAS + exponent),
                       (pairs >> 8 * zero_pairs) * 2 + EACH_BYTE - 1, exponent - zero_pairs);
}

static NOINLINE char *write_decimal(char *at, struct slice clean)
{
    bool negative = clean.data[0] == '-';
    struct slice digits = slice_after(clean, negative);
    struct slice whole = {digits.data, digits_count(digits)};
    struct slice fraction = slice_after(digits, whole.size + (whole.size < digits.size));

    while (fraction.size && fraction.data[fraction.size - 1] == '0')
        fraction.size--;
    if (whole.data[0] == '0' && fraction.size == 0)
        return write_byte(at, KEY_ZERO);

    char *end = write_magnitude(at, whole, fraction);

    for (; negative && at < end; at++)
        *at = (char)~*at;
    return end;
}

/* Decodes the pairs of a magnitude into `digits`, and returns the number of digits. */
static long take_pairs(struct slice *key, unsigned invert, char digits[static 2 * PAIRS_MAX + 2])
{
    long count = 0;
    bool more = true;

    while (more && key->size && count <= 2L * PAIRS_MAX) {
        unsigned byte = (unsigned)take_bytes(key, 1) ^ invert;

        digits[count++] = (char)('0' + byte / 20 % 10);
        digits[count++] = (char)('0' + byte / 2 % 10);
        more = byte & 1;
    }
    return count;
}

static struct slice take_decimal(struct slice *key, unsigned scale, char *scratch)
{
    char digits[2 * PAIRS_MAX + 2];
    unsigned first = (unsigned)take_bytes(key, 1);
    unsigned invert = first < KEY_ZERO ? 0xFF : 0;
    long exponent = 0;
    struct exact_digits number = {.negative = invert != 0, .digits = digits};

    first ^= invert;
    if (first == EXPONENT_LOW || first == EXPONENT_HIGH)
        exponent = (long)(take_bytes(key, 2) ^ (invert << 8 | invert)) - EXPONENT_LONG_BIAS;
    else if (first != KEY_ZERO)
        exponent = (long)first - EXPONENT_BIAS;
    if (first != KEY_ZERO)
        number.count = take_pairs(key, invert, digits);
    number.point = 2 * exponent;
    if (number.count && digits[number.count - 1] == '0')
        number.count--;
    if (number.count && digits[0] == '0') {
        number.digits++;
        number.count--;
        number.point--;
    }
    return number_spell(&number, scale, scratch);
}

static inline uint64_t day_number(struct slice clean)
{
    struct datetime date = datetime_of_date(clean.data);

    return DAY_BIAS + (date.year * 12 + date.month - 1) * 31 + date.day - 1;
}

static struct datetime datetime_of_day_number(uint64_t number)
{
    unsigned days = (unsigned)number - DAY_BIAS;

    return (struct datetime){
        .year = days / 31 / 12, .month = days / 31 % 12 + 1, .day = days % 31 + 1};
}

static char *write_timestamp(char *at, struct slice clean)
{
    unsigned second = 0;
    unsigned nanosecond = 0;

    if (clean.size >= DATETIME_SECONDS_SIZE)
        second = datetime_two_digits(clean.data + 11) * 3600 +
                 datetime_two_digits(clean.data + 14) * 60 + datetime_two_digits(clean.data + 17);
    if (clean.size > DATETIME_SECONDS_SIZE)
        nanosecond = datetime_read_fraction(slice_after(clean, DATETIME_SECONDS_SIZE + 1));
    at = write_bytes(at, day_number(clean) << DAY_SHIFT | second << 1 | (nanosecond != 0),
                     TIMESTAMP_BYTES);
    return nanosecond ? write_bytes(at, nanosecond, NANOSECOND_BYTES) : at;
}

static struct slice take_timestamp(struct slice *key, char *scratch)
{
    uint64_t number = take_bytes(key, TIMESTAMP_BYTES);
    struct datetime datetime = datetime_of_day_number(number >> DAY_SHIFT);

    datetime.second = (unsigned)(number % (1 << DAY_SHIFT)) >> 1;
    if (number & 1)
        datetime.nanosecond = (unsigned)take_bytes(key, NANOSECOND_BYTES);
    return datetime_spell(&datetime, scratch);
}

static struct slice take_date(struct slice *key, char *scratch)
{
    struct datetime date = datetime_of_day_number(take_bytes(key, DATE_BYTES));

    return datetime_spell_date(&date, scratch);
}

static struct slice take_text(struct slice *key)
{
    struct slice text = {key->data, strnlen(key->data, key->size)};

    *key = slice_after(*key, text.size + (text.size < key->size));
    return text;
}

char *key_write_typed_part(char *at, struct type type, struct slice clean)
{
    switch (type.kind) {
    case TYPE_BIGINT:
        return write_bigint(at, clean);
    case TYPE_DECIMAL:
    case TYPE_DOUBLE:
        if (clean.size <= 2 * DIGITS_PER_WORD && digits_only(clean))
            return write_short_integer(at, clean);
        return write_decimal(at, clean);
    case TYPE_BOOLEAN:
        return write_byte(at, clean.data[0] == 't' ? KEY_TRUE : KEY_FALSE);
    case TYPE_DATE:
        return write_bytes(at, day_number(clean), DATE_BYTES);
    default:
        return write_timestamp(at, clean);
    }
}

struct slice key_take_part(struct slice *key, struct type type, char scratch[static VALUE_MAX])
{
    if (key->size == 0 || key->data[0] == 0) {
        take_bytes(key, 1);
        return slice_of("");
    }
    switch (type.kind) {
    case TYPE_BIGINT:
        return take_bigint(key, scratch);
    case TYPE_DECIMAL:
    case TYPE_DOUBLE:
        return take_decimal(key, type.scale, scratch);
    case TYPE_BOOLEAN:
        return slice_of(take_bytes(key, 1) == KEY_TRUE ? "true" : "false");
    case TYPE_DATE:
        return take_date(key, scratch);
    case TYPE_TIMESTAMP:
        return take_timestamp(key, scratch);
    case TYPE_TEXT:
        break;
    }
    return take_text(key);
}
