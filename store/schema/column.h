/* One column of a CREATE TABLE: its name, type, default and constraints. */
#ifndef SCHEMA_COLUMN_H
#define SCHEMA_COLUMN_H

#include "schema/parser.h"

/* Takes a column's definition and adds the column. */
void column_take(struct parser *parser);

/* Takes what follows DEFAULT, whose place is `start`. A literal is kept as it is written. */
void column_take_default(struct parser *parser, struct declared_column *column, const char *start);

/* Takes what follows REFERENCES. It is enforced for `columns`, unless that is NULL. */
void column_take_reference(struct parser *parser, const struct name_list *columns,
                           const char *start);

/* Puts a default into its stored spelling, once the options are known. */
void column_clean_default(struct parser *parser, struct declared_column *column);

#endif
