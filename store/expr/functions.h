/* The code for each operation that needs all of its arguments. */
#ifndef EXPR_FUNCTIONS_H
#define EXPR_FUNCTIONS_H

#include "expr/call.h"

/* NULL for one that the evaluator carries out itself. */
function_fn *expr_function(enum expr_op op);

#endif
