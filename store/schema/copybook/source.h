/* Finds a copybook in a definition, and splits COBOL source, in fixed or free form, into words. */
#ifndef SCHEMA_COPYBOOK_SOURCE_H
#define SCHEMA_COPYBOOK_SOURCE_H

#include "schema/parser.h"

/* Takes the quoted text that follows the word COPYBOOK, as `parser->copybook`. */
void copybook_take(struct parser *parser);

struct cobol_source {
    struct parser *parser;
    bool is_fixed_form;
    struct slice lines; /* those not yet begun */
    struct slice line;  /* the code that is left on the current one */

    /* The next word, literal or "." that ends an entry. It is empty at the end.
     */
    struct slice word;
};

void cobol_source_init(struct cobol_source *source, struct parser *parser);

/* Returns `word`, and moves on to the next. */
struct slice cobol_advance(struct cobol_source *source);

/* `words` has `|` between its alternatives. */
bool cobol_at(const struct cobol_source *source, const char *words);
bool cobol_take(struct cobol_source *source, const char *words);

#endif
