/*
 * Exact decimal arithmetic. Most numbers fit a machine word; the others are kept as text and go
 * through GMP. A function that can fail returns NULL, or a constant that says why.
 */
#ifndef EXPR_DECIMAL_H
#define EXPR_DECIMAL_H

#include "expr/arena.h"

#define EXPR_TOO_MUCH "the row computes more than 16 MiB of text"

enum {
    DECIMAL_DIVISION_DIGITS = 38,
    DECIMAL_WIDE = -1,
};

struct decimal {
    union {
        int64_t digits;   /* the value, times ten to the power of `scale`; never INT64_MIN */
        const char *text; /* if it is wide: its stored spelling, as a string */
    };
    int scale; /* from 0 to 18, or DECIMAL_WIDE */
};

static inline struct decimal decimal_of(int64_t number)
{
    return (struct decimal){{number}, 0};
}

/* `text` is in its stored spelling. */
const char *decimal_read(struct expr_arena *arena, struct slice text, struct decimal *number);

/* The stored spelling, with at least `places` decimal places. */
const char *decimal_spell(struct expr_arena *arena, struct decimal number, unsigned places,
                          struct slice *text);

/* False unless it is a whole number that fits. */
bool decimal_to_integer(struct decimal number, int64_t *integer);

int decimal_compare(struct decimal a, struct decimal b);

typedef const char *decimal_operator(struct expr_arena *arena, struct decimal a, struct decimal b,
                                     struct decimal *result);

decimal_operator decimal_add;
decimal_operator decimal_subtract;
decimal_operator decimal_multiply;
decimal_operator
    decimal_divide; /* to 38 significant digits, or to a whole number if that has more */
decimal_operator decimal_remainder; /* with the sign of `a` */

/* Halves go away from zero. `places` may be negative. */
const char *decimal_round(struct expr_arena *arena, struct decimal number, int64_t places,
                          struct decimal *result);

#endif
