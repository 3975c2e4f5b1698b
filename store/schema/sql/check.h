/* Gives an expression its types, and adds it to the definition's program. */
#ifndef SCHEMA_SQL_CHECK_H
#define SCHEMA_SQL_CHECK_H

#include "schema/sql/checker.h"

/* Takes a syntax node, and returns the root. For DELETE WHEN and EXPECT, SELECT must have been
 * done. */
uint32_t check_expression(struct checker *checker, uint32_t number);

#endif
