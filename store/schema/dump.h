/* Skips the statements that surround a table in a database dump and do not affect it. */
#ifndef SCHEMA_DUMP_H
#define SCHEMA_DUMP_H

#include "schema/parser.h"

/* SQL Server's scripts have GO, or nothing, in place of a semicolon. */
#define STATEMENT_ENDS ";|GO|CREATE TABLE|ALTER TABLE"

/* Skips one such statement if it is next, and returns whether it did. */
bool dump_skip_statement(struct parser *parser);

/* Passes over a SET, unless it tries to set one of our options. */
void dump_skip_setting(struct parser *parser);

/* Whether WITH is next with options of ours, and not with another database's. */
bool dump_at_options(const struct parser *parser);

/* Like parser_skip_until, but it stops at every clause of ours: a missing `;` must not hide one. */
void dump_skip_until(struct parser *parser, const char *phrases);

#endif
