/* What a name in an expression stands for. */
#ifndef SCHEMA_SQL_NAMES_H
#define SCHEMA_SQL_NAMES_H

#include "schema/sql/checker.h"

/* A node that reads the file's column, or the system column, that a syntax node names. */
uint32_t name_emit_input(struct checker *checker, const struct syntax_node *name);

/* A node for a count that HOLD WHEN names, or for changed(c) or emptied(c). */
uint32_t name_emit_measure(struct checker *checker, const struct syntax_node *syntax);

/* The type of the values that an item of SELECT gives its column. */
struct type name_item_type(const struct checker *checker, size_t item);

/* Whether a node is a column that is text only because it has no declared type. */
bool name_is_untyped(const struct checker *checker, const struct expr_node *node);

#endif
