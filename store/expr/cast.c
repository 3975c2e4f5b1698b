#include "expr/cast.h"

#include "value/datetime.h"
#include "value/value.h"

bool cast_is_possible(struct type from, struct type to)
{
    return from.kind == TYPE_TEXT || to.kind == TYPE_TEXT ||
           type_has_date(from) == type_has_date(to);
}

/* Rounds a number as the type demands, and checks that it fits. */
static const char *fit_number(struct call *call, struct decimal number)
{
    const struct type type = call->node->type;
    struct decimal *result = &call->result->number;
    char scratch[VALUE_MAX];
    struct slice text;
    int64_t integer;

    *result = number;
    if (type.kind != TYPE_BIGINT && !type.precision)
        return NULL;

    const char *cause = decimal_round(call->arena, number, type.scale, result);
    if (cause || (type.kind == TYPE_BIGINT && decimal_to_integer(*result, &integer)))
        return cause;
    cause = decimal_spell(call->arena, *result, 0, &text);
    if (cause)
        return cause;
    call->at_fault = text;
    return value_clean(type, &(struct value_options){.decimal_mark = '.'}, text, scratch, &text);
}

static const char *fit_date(struct call *call, struct slice text)
{
    static const char midnight[] = " 00:00:00";
    const bool is_date = call->node->type.kind == TYPE_DATE;
    const size_t size = is_date ? DATETIME_DATE_SIZE : max(text.size, DATETIME_SECONDS_SIZE);
    char *copy = call_make_text(call, size);

    if (!copy)
        return EXPR_TOO_MUCH;
    memcpy(copy, text.data, min(size, text.size));
    if (size > text.size)
        memcpy(copy + text.size, midnight, size - text.size);
    return NULL;
}

/* By the rules for values, but for the widest type of its kind, from which it may then be rounded.
 */
static const char *read_text(struct call *call, struct slice text)
{
    const struct type type = call->node->type;
    const struct type widest = {type_has_date(type) ? TYPE_TIMESTAMP : type.kind};
    char scratch[VALUE_MAX];
    struct decimal number;

    call->at_fault = text = slice_trim(text);
    call->is_null = value_is_null_text(text);
    if (call->is_null)
        return NULL;

    const char *cause = value_clean(widest, call->options, text, scratch, &text);
    if (cause || type.kind == TYPE_BOOLEAN)
        return cause ? cause : datum_read(call->arena, type, text, call->result);
    if (type_has_date(type))
        return fit_date(call, text);
    cause = decimal_read(call->arena, text, &number);
    return cause ? cause : fit_number(call, number);
}

bool expr_put_decimal_mark(struct expr_arena *arena, const struct value_options *options,
                           struct slice *number)
{
    const char *point = memchr(number->data, '.', number->size);

    if (!point || options->decimal_mark != ',')
        return true;

    char *copy = expr_arena_take(arena, number->size);
    if (!copy)
        return false;
    memcpy(copy, number->data, number->size);
    copy[point - number->data] = ',';
    number->data = copy;
    return true;
}

static const char *spell(struct call *call, struct type from, union datum value)
{
    const char *cause = datum_spell(call->arena, from, value, &call->result->text);

    if (cause || !call->node->takes_decimal_mark || !type_is_number(from))
        return cause;
    return expr_put_decimal_mark(call->arena, call->options, &call->result->text) ? NULL
                                                                                  : EXPR_TOO_MUCH;
}

const char *expr_cast(struct call *call)
{
    const struct type from = call_argument_type(call, 0);
    const struct type to = call->node->type;
    const union datum value = call->arguments[0];

    if (to.kind == TYPE_TEXT)
        return spell(call, from, value);
    if (from.kind == TYPE_TEXT)
        return read_text(call, value.text);
    if (type_has_date(to))
        return fit_date(call, value.text);
    if (type_is_number(to))
        return fit_number(call, from.kind == TYPE_BOOLEAN ? decimal_of(value.truth) : value.number);
    call->result->truth =
        from.kind == TYPE_BOOLEAN ? value.truth : decimal_compare(value.number, decimal_of(0)) != 0;
    return NULL;
}
