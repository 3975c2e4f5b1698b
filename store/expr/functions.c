#include "expr/functions.h"

#include "expr/calendar.h"
#include "expr/cast.h"
#include "expr/regex.h"
#include "expr/text.h"

static const char *negate_truth(struct call *call)
{
    call->result->truth = !call->arguments[0].truth;
    return NULL;
}

static const char *compare(struct call *call)
{
    /* For each operator, a bit for less, for equal and for greater. */
    static const unsigned char accepted[] = {
        [OP_EQUAL] = 2,    [OP_NOT_EQUAL] = 5, [OP_LESS] = 1,
        [OP_NOT_LESS] = 6, [OP_GREATER] = 4,   [OP_NOT_GREATER] = 3,
    };
    const int order =
        datum_compare(call_argument_type(call, 0), call->arguments[0], call->arguments[1]);

    call->result->truth = accepted[call->node->op] >> (1 + (order > 0) - (order < 0)) & 1;
    return NULL;
}

static const char *calculate(struct call *call)
{
    static decimal_operator *const operators[] = {
        [OP_ADD] = decimal_add,
        [OP_SUBTRACT] = decimal_subtract,
        [OP_MULTIPLY] = decimal_multiply,
        [OP_DIVIDE] = decimal_divide,
        [OP_REMAINDER] = decimal_remainder,
    };

    return operators[call->node->op](call->arena, call->arguments[0].number,
                                     call->arguments[1].number, &call->result->number);
}

static const char *change_sign(struct call *call)
{
    const struct decimal number = call->result->number = call->arguments[0].number;

    if (call->node->op == OP_ABS && decimal_compare(number, decimal_of(0)) >= 0)
        return NULL;
    return decimal_subtract(call->arena, decimal_of(0), number, &call->result->number);
}

static const char *round_number(struct call *call)
{
    int64_t places = 0;
    const char *cause = call->node->argument_count > 1 ? call_integer(call, 1, &places) : NULL;

    return cause ? cause
                 : decimal_round(call->arena, call->arguments[0].number, places,
                                 &call->result->number);
}

function_fn *expr_function(enum expr_op op)
{
    static function_fn *const functions[OP_COUNT] = {
        [OP_CONCAT_ANY] = expr_concat,
        [OP_BUCKET] = expr_bucket,
        [OP_NOT] = negate_truth,
        [OP_EQUAL] = compare,
        [OP_NOT_EQUAL] = compare,
        [OP_LESS] = compare,
        [OP_NOT_LESS] = compare,
        [OP_GREATER] = compare,
        [OP_NOT_GREATER] = compare,
        [OP_CAST] = expr_cast,
        [OP_ADD] = calculate,
        [OP_SUBTRACT] = calculate,
        [OP_MULTIPLY] = calculate,
        [OP_DIVIDE] = calculate,
        [OP_REMAINDER] = calculate,
        [OP_NEGATE] = change_sign,
        [OP_ABS] = change_sign,
        [OP_ROUND] = round_number,
        [OP_CONCAT] = expr_concat,
        [OP_LOWER] = expr_change_case,
        [OP_UPPER] = expr_change_case,
        [OP_TRIM] = expr_trim,
        [OP_LTRIM] = expr_trim,
        [OP_RTRIM] = expr_trim,
        [OP_LENGTH] = expr_length,
        [OP_SUBSTR] = expr_substr,
        [OP_LEFT] = expr_left_or_right,
        [OP_RIGHT] = expr_left_or_right,
        [OP_LPAD] = expr_pad,
        [OP_RPAD] = expr_pad,
        [OP_REPLACE] = expr_replace,
        [OP_SPLIT_PART] = expr_split_part,
        [OP_LIKE] = expr_like,
        [OP_MATCH] = expr_match,
        [OP_REGEXP_REPLACE] = expr_regexp_replace,
        [OP_ADD_DAYS] = expr_add_days,
        [OP_DAYS_BETWEEN] = expr_days_between,
        [OP_DATE_TRUNC] = expr_date_trunc,
        [OP_EXTRACT] = expr_extract,
    };

    return functions[op];
}
