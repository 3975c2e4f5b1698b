/* The functions of text. They count in characters, and otherwise do as PostgreSQL's. */
#ifndef EXPR_TEXT_H
#define EXPR_TEXT_H

#include "expr/call.h"

function_fn expr_concat;
function_fn expr_change_case; /* OP_LOWER and OP_UPPER */
function_fn expr_trim;        /* and OP_LTRIM and OP_RTRIM */
function_fn expr_length;
function_fn expr_substr;
function_fn expr_left_or_right;
function_fn expr_pad;
function_fn expr_replace;
function_fn expr_split_part;
function_fn expr_like;
function_fn expr_bucket;

/* Writes the first character of UTF-8 text in its other case. Returns its size, or 0 if it has
 * none. */
size_t text_put_other_case(struct slice text, char other[static 4]);

#endif
