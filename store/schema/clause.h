/* The clauses that say how rows are keyed, ordered, deleted, mapped, partitioned and fed. */
#ifndef SCHEMA_CLAUSE_H
#define SCHEMA_CLAUSE_H

#include "schema/parser.h"

/* Takes a clause if one is next. */
bool clause_take(struct parser *parser);

/* Takes what follows PRIMARY KEY. */
void clause_take_key(struct parser *parser);

/* Takes ownership of the list. A key may be given again, as long as it is the same. */
void clause_set_key(struct parser *parser, struct name_list key);

/* Takes names of columns with commas between them, in brackets or not. The caller frees the list.
 */
void clause_take_names(struct parser *parser, struct name_list *list);

#endif
