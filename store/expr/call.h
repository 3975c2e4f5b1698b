/* Values while an expression is evaluated, and the form that its functions have. */
#ifndef EXPR_CALL_H
#define EXPR_CALL_H

#include "expr/decimal.h"
#include "expr/program.h"

/* The node's type says which member it is. Dates and timestamps are text, in their stored spelling.
 */
union datum {
    struct slice text;
    struct decimal number;
    bool truth;
};

/* One row's call of one function. */
struct call {
    const struct expr_program *program;
    const struct expr_node *node;
    const struct value_options *options;
    struct expr_arena *arena;
    struct regex *regex; /* if the node has one */

    union datum arguments[EXPR_ARGUMENTS_MAX];
    union datum *result;
    bool is_null;          /* the function sets this instead of the result */
    struct slice at_fault; /* and this, if the cause that it returns is about a value */
};

/* Returns NULL, or a constant that says why the row cannot be computed. */
typedef const char *function_fn(struct call *call);

static inline struct type call_argument_type(const struct call *call, size_t place)
{
    return expr_argument(call->program, call->node, place)->type;
}

/* For a count or a position, which no text is long enough to tell from a larger one. */
static inline const char *call_integer(const struct call *call, size_t place, int64_t *integer)
{
    if (!decimal_to_integer(call->arguments[place].number, integer) || *integer < INT32_MIN ||
        *integer > INT32_MAX)
        return "a count or position is not a whole number of up to nine digits";
    return NULL;
}

/* Makes the result text of this size, and returns where to write it; or NULL for EXPR_TOO_MUCH. */
static inline char *call_make_text(struct call *call, size_t size)
{
    char *text = size <= EXPR_TEXT_MAX ? expr_arena_take(call->arena, size) : NULL;

    call->result->text = (struct slice){text, size};
    return text;
}

#endif
