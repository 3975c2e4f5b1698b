/* Regular expressions, by PCRE2, with a bound on what one row can cost. */
#ifndef EXPR_REGEX_H
#define EXPR_REGEX_H

#include "expr/call.h"

enum regex_flag {
    REGEX_ANY_CASE = 1,
    REGEX_GLOBAL = 2, /* replace every match */
};

/* EBADMSG, with no place, if the pattern has a fault. One thread at a time may use it. */
int regex_new(struct regex **regex, const char *pattern, unsigned flags);
void regex_destroy(struct regex *regex);

function_fn expr_match;
function_fn expr_regexp_replace;

#endif
