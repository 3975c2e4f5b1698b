/* The clauses and statements that have expressions. Each function is called after its first words.
 */
#ifndef SCHEMA_SQL_CLAUSES_H
#define SCHEMA_SQL_CLAUSES_H

#include "schema/parser.h"

void sql_take_select(struct parser *parser);
void sql_take_where(struct parser *parser);
void sql_take_hold(struct parser *parser);
void sql_take_expect(struct parser *parser);

/* Whether the test of DELETE WHEN that comes next has one of the forms of enum delete_test. */
bool sql_at_simple_delete(const struct parser *parser);
void sql_take_delete(struct parser *parser);

/* Takes CREATE JOB ... AS or INSERT INTO ... up to its SELECT, if one is next. Returns whether it
 * did. */
bool sql_take_job(struct parser *parser);

/* For constraints = 'enforce'. The first is called at the bracket after CHECK. */
void sql_take_check(struct parser *parser);
void sql_take_reference(struct parser *parser, const struct name_list *columns, const char *start);

#endif
