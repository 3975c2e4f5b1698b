/*
 * Token reading and error reporting, shared by all parts of the schema.sql grammar.
 *
 * Failure is sticky. The first refusal or lack of memory is the one reported; from then on the
 * text seems to have ended, so every loop ends and no rule needs to check after each step.
 *
 * `phrases` are keywords or signs with spaces between them, and `|` between alternatives:
 * "NOT NULL|NULL". The first alternative that matches counts.
 */
#ifndef SCHEMA_PARSER_H
#define SCHEMA_PARSER_H

#include "base/error.h"
#include "base/name.h"
#include "schema/builder.h"
#include "schema/sql/syntax.h"
#include "schema/token.h"

/* The clauses that can be told from any SQL around them by their first words. */
#define CLAUSE_STARTS                                                                              \
    "PRIMARY KEY|SEQUENCE BY|DELETE WHEN|HOLD WHEN|MAP_COLUMNS_BY_NAME|PARTITIONED BY"

struct parser {
    struct slice text;
    struct lexer lexer;
    struct token token;       /* the next to be taken */
    const char *previous_end; /* the end of the last token taken */
    int status;
    struct error *failure; /* the first error, saved so that a later one cannot replace it */

    struct schema_builder *builder;
    struct schema *schema;
    bool has_content;          /* a table or a clause has been read */
    const char *table_name;    /* once CREATE TABLE has been read */
    struct name_index columns; /* maps each declared column to its index */
    struct name_index untyped; /* the declared columns that have no type */
    struct name_index options; /* maps each option given to its offset in the text */
    struct slice copybook;     /* within `text`, if there is one */
    struct syntax_tree syntax;
    const char *select; /* where SELECT is, if there is one */

    /* The option comes last, so a definition that sets it is parsed again with it known. */
    bool enforces_constraints;
    bool wants_constraints;
    bool has_constraint; /* a CHECK or REFERENCES */

    struct buffer passed_over; /* the copybook's items that cannot be read */
    struct buffer unenforced;
    size_t unenforced_left_out;
    struct buffer value; /* for the token being read */
    char *nothing;       /* stands in for a kept string after a failure */
};

/* `origin` is the place in the text that is at fault. */
void parser_refuse(struct parser *parser, const char *origin, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Refuses the next token: "expected WHAT, found ...". */
void parser_expected(struct parser *parser, const char *what);

/* Like parser_expected, but suggests the closest of `phrases`, or `remedy` if none is close. */
void parser_expected_among(struct parser *parser, const char *what, const char *phrases,
                           const char *remedy);

/* Records `status` if it is the first error. Returns true if no error has occurred so far. */
bool parser_check(struct parser *parser, int status);

static inline const char *parser_here(const struct parser *parser)
{
    return parser->token.source.data;
}

static inline bool parser_at_end(const struct parser *parser)
{
    return parser->token.kind == TOKEN_END;
}

void parser_advance(struct parser *parser);

/* Returns the token `distance` places after the next one, without consuming anything. */
struct token parser_peek(const struct parser *parser, size_t distance);

bool parser_at(const struct parser *parser, const char *phrases);
bool parser_take(struct parser *parser, const char *phrases);
void parser_expect(struct parser *parser, const char *phrase);

/* Passes over one token, or over brackets and all that is in them. */
void parser_skip(struct parser *parser);

/* Like parser_skip, but only if `(` is next. Returns whether it was. */
bool parser_skip_brackets(struct parser *parser);

/* Passes over all that comes before one of `phrases`, one of CLAUSE_STARTS, or the end. */
void parser_skip_until(struct parser *parser, const char *phrases);

/* Copies `value` into memory that the definition owns. After a failure it returns "", not NULL. */
char *parser_keep(struct parser *parser, struct slice value, const char *origin);

/* Takes any token, and returns its unquoted value as parser_keep does. */
char *parser_take_value(struct parser *parser);

bool parser_at_name(const struct parser *parser);
char *parser_take_name(struct parser *parser, const char *what);

/* Takes a name like sales.orders or daily-orders, and keeps its last dotted part. */
char *parser_take_table_name(struct parser *parser, const char *what);

/*
 * If `name` is a system column, lowercases it and returns true. Any other name that starts with `$`
 * is refused unless it was quoted.
 */
bool parser_resolve_system(struct parser *parser, char *name);

/* Makes room for one more item in an array that only this function has grown. */
bool parser_make_room(struct parser *parser, void *array, size_t count, size_t item_size);
void parser_add_name(struct parser *parser, struct name_list *list, char *name);

/* Notes that the text from `start` to the last token taken is unenforced. `column` may be NULL. */
void parser_note_unenforced(struct parser *parser, const char *column, const char *start,
                            const char *remark);

static inline struct escaped name_escape(const char *name)
{
    return slice_escape(slice_of(name));
}

#endif
