#include "expr/decimal.h"

#include <gmp.h>
#include <stdlib.h>

#include "value/digits.h"
#include "value/number.h"

#define TOO_LONG "a number has more than 1000 digits"
#define BY_ZERO "division by zero"

enum {
    SCALE_MAX = NUMBER_SAFE_DIGITS
};

static const int64_t powers[SCALE_MAX + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

const char *decimal_read(struct expr_arena *arena, struct slice text, struct decimal *number)
{
    const size_t sign = text.data[0] == '-';

    if (text.size - sign > NUMBER_SAFE_DIGITS) {
        char *copy = expr_arena_take(arena, text.size + 1);

        if (!copy)
            return EXPR_TOO_MUCH;
        *slice_put(copy, text) = '\0';
        *number = (struct decimal){.text = copy, DECIMAL_WIDE};
        return NULL;
    }

    text = slice_after(text, sign);

    const size_t point = digits_last_stray(text);
    const size_t scale = point ? text.size - point : 0;
    int64_t digits =
        (int64_t)digits_value((struct slice){text.data, point ? point - 1 : text.size});
    if (point)
        digits = digits * powers[scale] + (int64_t)digits_value(slice_after(text, point));
    *number = (struct decimal){{sign ? -digits : digits}, (int)scale};
    return NULL;
}

/* A number of any size: `digits` divided by ten to the power of `scale`, which may be negative. */
struct wide {
    mpz_t digits;
    long scale;
};

static void wide_init(struct wide *wide, struct decimal number)
{
    char digits[VALUE_MAX];
    size_t count = 0;

    wide->scale = number.scale == DECIMAL_WIDE ? 0 : number.scale;
    if (number.scale != DECIMAL_WIDE) {
        mpz_init_set_si(wide->digits, number.digits);
        return;
    }
    for (const char *at = number.text; *at; at++) {
        if (*at == '.')
            wide->scale = (long)strlen(at + 1);
        else
            digits[count++] = *at;
    }
    digits[count] = '\0';
    mpz_init_set_str(wide->digits, digits, 10);
}

static void multiply_by_power(mpz_t number, long exponent)
{
    mpz_t power;

    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)exponent);
    mpz_mul(number, number, power);
    mpz_clear(power);
}

/* Gives both the same scale. */
static void wide_init_pair(struct wide *x, struct wide *y, struct decimal a, struct decimal b)
{
    wide_init(x, a);
    wide_init(y, b);
    multiply_by_power((x->scale < y->scale ? x : y)->digits, labs(x->scale - y->scale));
    x->scale = y->scale = x->scale < y->scale ? y->scale : x->scale;
}

/* Releases `wide`. */
static const char *wide_finish(struct expr_arena *arena, struct wide *wide, struct decimal *result)
{
    char digits[4 * VALUE_MAX];
    char spelled[VALUE_MAX];
    const bool fits = mpz_sizeinbase(wide->digits, 10) + 2 <= sizeof digits;
    struct exact_digits exact = {mpz_sgn(wide->digits) < 0};

    if (fits)
        mpz_get_str(digits, 10, wide->digits);
    mpz_clear(wide->digits);
    if (!fits)
        return TOO_LONG;
    exact.digits = digits + exact.negative;
    exact.count = (long)strlen(exact.digits);
    exact.point = exact.count - wide->scale;
    while (exact.count && exact.digits[exact.count - 1] == '0')
        exact.count--;
    if (!exact.count) {
        *result = decimal_of(0);
        return NULL;
    }
    if ((exact.point > exact.count ? exact.point : exact.count) -
            (exact.point < 0 ? exact.point : 0) >
        DECIMAL_PRECISION_MAX)
        return TOO_LONG;
    return decimal_read(arena, number_spell(&exact, 0, spelled), result);
}

/* Divides, with halves going away from zero. */
static void divide_rounding(mpz_t number, mpz_t divisor)
{
    mpz_t remainder;
    const int sign = mpz_sgn(number) * mpz_sgn(divisor);

    mpz_init(remainder);
    mpz_tdiv_qr(number, remainder, number, divisor);
    mpz_mul_2exp(remainder, remainder, 1);
    if (mpz_cmpabs(remainder, divisor) >= 0)
        (sign < 0 ? mpz_sub_ui : mpz_add_ui)(number, number, 1);
    mpz_clear(remainder);
}

static const char *spell_wide(struct expr_arena *arena, struct slice wide, unsigned places,
                              struct slice *text)
{
    const char *point = memchr(wide.data, '.', wide.size);
    size_t present = point ? (size_t)(wide.data + wide.size - point - 1) : 0;

    for (; present > places && wide.data[wide.size - 1] == '0'; present--)
        wide.size--;
    wide.size -= point && !present;

    const size_t zeros =
        min(places - min(places, present), VALUE_MAX - 2 - min(wide.size, VALUE_MAX - 2));
    char *start = expr_arena_take(arena, wide.size + zeros + 1);
    if (!start)
        return EXPR_TOO_MUCH;

    char *at = slice_put(start, wide);
    if (zeros && !present)
        *at++ = '.';
    memset(at, '0', zeros);
    *text = (struct slice){start, (size_t)(at - start) + zeros};
    return NULL;
}

const char *decimal_spell(struct expr_arena *arena, struct decimal number, unsigned places,
                          struct slice *text)
{
    enum {
        SIZE = sizeof "-0." + SCALE_MAX + 1
    };

    if (number.scale == DECIMAL_WIDE)
        return spell_wide(arena, slice_of(number.text), places, text);

    char *end = expr_arena_take(arena, SIZE);
    if (!end)
        return EXPR_TOO_MUCH;

    char *at = end += SIZE;
    uint64_t rest = (uint64_t)llabs(number.digits);
    unsigned scale = (unsigned)number.scale;
    for (; scale > places && rest % 10 == 0; scale--)
        rest /= 10;
    for (unsigned done = 0; rest || done <= scale; done++, rest /= 10) {
        if (done == scale && scale)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (number.digits < 0)
        *--at = '-';
    *text = (struct slice){at, (size_t)(end - at)};
    return scale < places ? spell_wide(arena, *text, places, text) : NULL;
}

bool decimal_to_integer(struct decimal number, int64_t *integer)
{
    if (number.scale != DECIMAL_WIDE) {
        *integer = number.digits / powers[number.scale];
        return number.digits % powers[number.scale] == 0;
    }

    struct wide wide;
    struct wide one;
    wide_init_pair(&wide, &one, number, decimal_of(1));

    bool fits = mpz_divisible_p(wide.digits, one.digits);
    mpz_tdiv_q(wide.digits, wide.digits, one.digits);
    fits = fits && mpz_fits_slong_p(wide.digits);
    *integer = mpz_get_si(wide.digits);
    mpz_clears(wide.digits, one.digits, NULL);
    return fits;
}

/* Gives both the same scale. False if that takes more than a word. */
static ALWAYS_INLINE bool align(struct decimal *a, struct decimal *b)
{
    struct decimal *coarser = a->scale < b->scale ? a : b;
    const int scale = a->scale < b->scale ? b->scale : a->scale;
    int64_t digits;

    if (coarser->scale == DECIMAL_WIDE ||
        __builtin_mul_overflow(coarser->digits, powers[scale - coarser->scale], &digits))
        return false;
    *coarser = (struct decimal){{digits}, scale};
    return true;
}

int decimal_compare(struct decimal a, struct decimal b)
{
    struct wide x;
    struct wide y;

    if (align(&a, &b))
        return (a.digits > b.digits) - (a.digits < b.digits);
    wide_init_pair(&x, &y, a, b);

    const int order = mpz_cmp(x.digits, y.digits);
    mpz_clears(x.digits, y.digits, NULL);
    return order;
}

typedef void wide_operator(mpz_ptr result, mpz_srcptr a, mpz_srcptr b);

static NOINLINE const char *combine_aligned(struct expr_arena *arena, wide_operator *operator,
                                            struct decimal a, struct decimal b,
                                            struct decimal *result)
{
    struct wide x;
    struct wide y;

    wide_init_pair(&x, &y, a, b);
    operator(x.digits, x.digits, y.digits);
    x.scale *= operator== mpz_mul ? 2 : 1;
    mpz_clear(y.digits);
    return wide_finish(arena, &x, result);
}

const char *decimal_add(struct expr_arena *arena, struct decimal a, struct decimal b,
                        struct decimal *result)
{
    if (!align(&a, &b) || __builtin_add_overflow(a.digits, b.digits, &result->digits) ||
        result->digits == INT64_MIN)
        return combine_aligned(arena, mpz_add, a, b, result);
    result->scale = a.scale;
    return NULL;
}

const char *decimal_subtract(struct expr_arena *arena, struct decimal a, struct decimal b,
                             struct decimal *result)
{
    if (b.scale == DECIMAL_WIDE)
        return combine_aligned(arena, mpz_sub, a, b, result);
    b.digits = -b.digits;
    return decimal_add(arena, a, b, result);
}

const char *decimal_multiply(struct expr_arena *arena, struct decimal a, struct decimal b,
                             struct decimal *result)
{
    if (a.scale == DECIMAL_WIDE || b.scale == DECIMAL_WIDE || a.scale + b.scale > SCALE_MAX ||
        __builtin_mul_overflow(a.digits, b.digits, &result->digits) || result->digits == INT64_MIN)
        return combine_aligned(arena, mpz_mul, a, b, result);
    result->scale = a.scale + b.scale;
    return NULL;
}

static NOINLINE const char *divide_wide(struct expr_arena *arena, struct decimal a,
                                        struct decimal b, struct decimal *result)
{
    struct wide x;
    struct wide y;
    mpz_t least; /* the least dividend whose quotient has enough digits */

    wide_init_pair(&x, &y, a, b);
    mpz_init_set(least, y.digits);
    multiply_by_power(least, DECIMAL_DIVISION_DIGITS - 1);

    /* A size may be told as one too many, so this is never too much. */
    const long lacking = (long)mpz_sizeinbase(least, 10) - (long)mpz_sizeinbase(x.digits, 10) - 1;
    x.scale = lacking > 0 ? lacking : 0;
    multiply_by_power(x.digits, x.scale);
    for (; mpz_sgn(x.digits) && mpz_cmpabs(x.digits, least) < 0; x.scale++)
        mpz_mul_ui(x.digits, x.digits, 10);
    divide_rounding(x.digits, y.digits);
    mpz_clears(y.digits, least, NULL);
    return wide_finish(arena, &x, result);
}

const char *decimal_divide(struct expr_arena *arena, struct decimal a, struct decimal b,
                           struct decimal *result)
{
    enum {
        PLACES_TRIED = 6
    };
    int64_t scaled;

    if (decimal_compare(b, decimal_of(0)) == 0)
        return BY_ZERO;
    if (!align(&a, &b) || __builtin_mul_overflow(a.digits, powers[PLACES_TRIED], &scaled) ||
        scaled % b.digits)
        return divide_wide(arena, a, b, result);
    *result = (struct decimal){{scaled / b.digits}, PLACES_TRIED};
    return NULL;
}

const char *decimal_remainder(struct expr_arena *arena, struct decimal a, struct decimal b,
                              struct decimal *result)
{
    if (decimal_compare(b, decimal_of(0)) == 0)
        return BY_ZERO;
    if (!align(&a, &b))
        return combine_aligned(arena, mpz_tdiv_r, a, b, result);
    *result = (struct decimal){{a.digits % b.digits}, a.scale};
    return NULL;
}

static NOINLINE const char *round_wide(struct expr_arena *arena, struct decimal number,
                                       int64_t places, struct decimal *result)
{
    struct wide wide;
    mpz_t unit;

    wide_init(&wide, number);
    places = places < -VALUE_MAX ? -VALUE_MAX : places;
    if (places < wide.scale) {
        mpz_init_set_ui(unit, 1);
        multiply_by_power(unit, wide.scale - places);
        divide_rounding(wide.digits, unit);
        wide.scale = places;
        mpz_clear(unit);
    }
    return wide_finish(arena, &wide, result);
}

const char *decimal_round(struct expr_arena *arena, struct decimal number, int64_t places,
                          struct decimal *result)
{
    if (number.scale == DECIMAL_WIDE || places < 0)
        return round_wide(arena, number, places, result);
    *result = number;
    if (places >= number.scale)
        return NULL;

    const int64_t unit = powers[number.scale - places];
    const int64_t away = 2 * llabs(number.digits % unit) >= unit ? (number.digits < 0 ? -1 : 1) : 0;
    *result = (struct decimal){{number.digits / unit + away}, (int)places};
    return NULL;
}
