/* Checks a stored program, so that evaluating it cannot read outside it. */
#ifndef EXPR_VERIFY_H
#define EXPR_VERIFY_H

#include "expr/program.h"

/* How many of each thing a node's `index` can refer to. */
struct expr_bounds {
    size_t inputs;
    size_t outputs;
    size_t lookups;
    size_t source_size;
};

bool expr_program_is_sound(const struct expr_program *program, struct expr_bounds bounds);

#endif
