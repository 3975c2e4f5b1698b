/* Conversions between types, and between a value and its stored spelling. */
#ifndef EXPR_CAST_H
#define EXPR_CAST_H

#include "expr/call.h"

/* `text` is in its stored spelling, and is empty only if the type is text. */
static inline const char *datum_read(struct expr_arena *arena, struct type type, struct slice text,
                                     union datum *datum)
{
    if (type_is_number(type))
        return decimal_read(arena, text, &datum->number);
    if (type.kind == TYPE_BOOLEAN)
        datum->truth = text.data[0] == 't';
    else
        datum->text = text;
    return NULL;
}

static inline const char *datum_spell(struct expr_arena *arena, struct type type, union datum datum,
                                      struct slice *text)
{
    if (type_is_number(type))
        return decimal_spell(arena, datum.number, type.scale, text);
    *text = type.kind == TYPE_BOOLEAN ? slice_of(datum.truth ? "true" : "false") : datum.text;
    return NULL;
}

static inline int datum_compare(struct type type, union datum a, union datum b)
{
    if (type_is_number(type))
        return decimal_compare(a.number, b.number);
    return type.kind == TYPE_BOOLEAN ? a.truth - b.truth : slice_compare(a.text, b.text);
}

bool cast_is_possible(struct type from, struct type to);

function_fn expr_cast;

/* Respells a number that has a point with the table's mark. False if the arena has no room. */
bool expr_put_decimal_mark(struct expr_arena *arena, const struct value_options *options,
                           struct slice *number);

#endif
