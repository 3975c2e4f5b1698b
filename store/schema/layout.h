/* Where the fields of a fixed-width record are: by each column's POSITION, or by a copybook. */
#ifndef SCHEMA_LAYOUT_H
#define SCHEMA_LAYOUT_H

#include "schema/parser.h"

/* Takes what follows the word POSITION. */
void layout_take_position(struct parser *parser, const struct declared_column *column);

/* Call it when the whole text has been read. A copybook's items become declared columns. */
void layout_resolve(struct parser *parser);

#endif
