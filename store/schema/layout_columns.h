/*
 * Fits each fixed-width field to its column. A column compares its null words and delete values as
 * text, while a number has many spellings: 0, 000 and 0.00 may all be the same bytes.
 */
#ifndef SCHEMA_LAYOUT_COLUMNS_H
#define SCHEMA_LAYOUT_COLUMNS_H

#include "schema/parser.h"

/* With a copybook, its items must be the first columns. */
void layout_suit_to_columns(struct parser *parser);

#endif
