/* CREATE TABLE and ALTER TABLE, as people write them and as databases dump them. */
#ifndef SCHEMA_TABLE_H
#define SCHEMA_TABLE_H

#include "schema/parser.h"

/* Takes either statement if one is next. */
bool table_take_statement(struct parser *parser);

#endif
