/* Cuts a JSON array into its elements, without parsing them. Several arrays may follow on, or
 * objects that each span lines, as jq prints them. */
#ifndef FORMAT_JSON_ARRAY_H
#define FORMAT_JSON_ARRAY_H

#include "format/framer.h"

/* What the next byte that is not white space must be. */
enum json_array_state {
    JSON_WANTS_ARRAY,
    JSON_WANTS_FIRST,
    JSON_WANTS_COMMA,
    JSON_WANTS_ELEMENT,
};

/* A cut_fn. Its context is an enum json_array_state. */
int json_array_cut(void *context, const struct cut_request *request, struct cut *cut);

/* Whether the text starts as an array of objects, as an empty one, or with a { on a line of its
 * own. */
bool json_array_starts(struct slice text);

#endif
