/* The words, strings and signs of SQL, in the dialects that dumps are written in. */
#ifndef SCHEMA_TOKEN_H
#define SCHEMA_TOKEN_H

#include "base/buffer.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME, /* "a", `a` or [a] */
    TOKEN_STRING,      /* 'a', with any prefix such as N or E; or $$a$$ */
    TOKEN_NUMBER,      /* without a sign */
    TOKEN_SIGN,        /* any other character, or :: */
    TOKEN_FAULT,
};

struct token {
    enum token_kind kind;
    struct slice source; /* as it is written */
    struct slice inner;  /* without its prefix and quotes */
    char quote;          /* which, doubled in `inner`, stands for itself; or 0 */
    bool escaped;        /* backslashes in `inner` are escapes */
    const char *fault;   /* of TOKEN_FAULT: its cause and remedy */
};

struct lexer {
    struct slice rest;
    bool inside_line;       /* a token has been read on this line */
    bool backslash_escapes; /* in every string, as MySQL has it */
};

/* Passes over white space, comments and psql's own commands. */
struct token token_next(struct lexer *lexer);

/* Adds what a word, name, string or number stands for. */
void token_add_value(struct buffer *out, const struct token *token);

/* Whether the token is this sign or number, or this word in any case. */
bool token_is(const struct token *token, struct slice spelling);

#endif
