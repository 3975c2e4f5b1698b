/* The functions and operators whose arguments have fixed types. */
#ifndef SCHEMA_SQL_SIGNATURE_H
#define SCHEMA_SQL_SIGNATURE_H

#include "expr/program.h"

struct signature {
    const char *names; /* with | between; "" for an operator */
    enum expr_op op;
    enum type_kind result;

    /*
     * A letter for each argument: t text, n number, b boolean, s timestamp, a any as text, and k a
     * constant in quotes. Those in capitals may be left out. A last * repeats the one before it.
     * NULL if the arguments only have to agree with one another.
     */
    const char *arguments;
};

/* Both return NULL if there is none. */
const struct signature *signature_of_name(struct slice name);
const struct signature *signature_of_op(enum expr_op op);

/* The name of a function that is spelled nearly so; or nothing. */
struct slice signature_suggest(struct slice name);

#endif
