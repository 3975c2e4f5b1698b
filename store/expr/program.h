/*
 * A definition's expressions, with every type settled and every conversion written out. They are
 * stored in this form, so the numbers of the enums must stay as they are, and so must their
 * meaning.
 */
#ifndef EXPR_PROGRAM_H
#define EXPR_PROGRAM_H

#include "value/type.h"

enum {
    EXPR_NODES_MAX = 20000,
    EXPR_ARGUMENTS_MAX = 100, /* of a function that needs all of its arguments */
    EXPR_TEXT_MAX = 16 << 20, /* of one value, and of all that one row computes */
};

enum expr_op {
    /* These have no arguments. */
    OP_NULL,
    OP_CONSTANT, /* `text`, in its stored spelling */
    OP_INPUT,    /* the file's column that is input number `index` */
    OP_OUTPUT,   /* the value that item number `index` of SELECT has been given */
    OP_MEASURE,  /* a count of the whole batch: `index` is an enum batch_measure, `text` any column
                  */

    /* These ask only for the arguments that they need. */
    OP_AND,
    OP_OR,
    OP_CASE, /* a condition and its result, any number of times; then the result of ELSE */
    OP_COALESCE,
    OP_IN, /* whether the first equals any other */
    OP_LEAST,
    OP_GREATEST,

    /* These are given a NULL argument. */
    OP_IS_NULL,
    OP_CONCAT_ANY,
    OP_BUCKET,

    /* These are NULL if any argument is. */
    OP_IN_TABLE, /* whether the table that is lookup number `index` has this key */
    OP_NOT,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_NOT_LESS,
    OP_GREATER,
    OP_NOT_GREATER,
    OP_CAST,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_NEGATE,
    OP_ABS,
    OP_ROUND,
    OP_CONCAT,
    OP_LOWER,
    OP_UPPER,
    OP_TRIM,
    OP_LTRIM,
    OP_RTRIM,
    OP_LENGTH,
    OP_SUBSTR,
    OP_LEFT,
    OP_RIGHT,
    OP_LPAD,
    OP_RPAD,
    OP_REPLACE,
    OP_SPLIT_PART,
    OP_LIKE,
    OP_MATCH,          /* `text` is the regular expression, and `index` its flags */
    OP_REGEXP_REPLACE, /* likewise; its arguments are the text and the replacement */
    OP_ADD_DAYS,
    OP_DAYS_BETWEEN,
    OP_DATE_TRUNC, /* `index` is an enum calendar_unit */
    OP_EXTRACT,    /* likewise */
    OP_COUNT,
};

/*
 * A node comes after the nodes below it, so a whole expression is the nodes from its root's `first`
 * to its root. A number of any kind is an exact decimal, whose `type.scale` is the least number of
 * places that it is spelled with.
 */
struct expr_node {
    enum expr_op op;
    struct type type;
    uint32_t first;
    uint32_t arguments; /* where they start in the program's list */
    uint32_t argument_count;
    uint32_t index;
    char *text;

    bool empty_is_null; /* for a text column */
    bool is_optional;   /* for an input within coalesce, which a file may lack */

    /* These are for an input or a CAST whose text is later read as a value. */
    bool heeds_null_text;    /* NULL and \N are empty, as in a typed column */
    bool takes_decimal_mark; /* a number is spelled with the table's, so that it reads back */

    /* Its place in the definition's text, for messages. */
    uint32_t source_offset;
    uint32_t source_size;
};

/* Node 0 is not used, so that 0 can mean no expression. */
struct expr_program {
    struct expr_node *nodes;
    size_t node_count;
    uint32_t *arguments;
    size_t argument_count;
};

static inline const struct expr_node *expr_argument(const struct expr_program *program,
                                                    const struct expr_node *node, size_t place)
{
    return &program->nodes[program->arguments[node->arguments + place]];
}

#endif
