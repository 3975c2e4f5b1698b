/* The SQL lexer. It accepts the dialects that database dumps are written in. */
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
    char quote;          /* the closing quote, which `inner` doubles to escape it; or 0 */
    bool escaped;        /* backslashes in `inner` are escapes */
    const char *fault;   /* for TOKEN_FAULT: what is wrong and how to fix it */
};

struct lexer {
    struct slice rest;
    bool inside_line;       /* a token has been read on this line */
    bool backslash_escapes; /* backslashes are escapes in every string, as in MySQL */
};

/* Returns the next token, skipping white space, comments and psql's own commands. */
struct token token_next(struct lexer *lexer);

/* Appends the token's value, with its quotes and escapes removed. */
void token_add_value(struct buffer *out, const struct token *token);

/* Whether the token is this sign or number, or this word in any case. */
bool token_is(const struct token *token, struct slice spelling);

#endif
