/* Turns one JSON object into its values, each under a path like customer.address.city. */
#ifndef FORMAT_JSON_FLATTEN_H
#define FORMAT_JSON_FLATTEN_H

#include "base/buffer.h"
#include "base/name.h"

enum {
    JSON_DEPTH_MAX = 100
};

enum json_kind {
    JSON_NULL,
    JSON_OBJECT, /* it has no text; its values follow, under its path */
    JSON_NUMBER, /* as it is written */
    JSON_TEXT,   /* a string, true or false, or what stays JSON, without its white space */
};

struct json_value {
    struct slice path;
    enum json_kind kind;
    struct slice text; /* if it does not lie in the object's text, it is valid only for the call */
};

enum json_keeping {
    JSON_ONLY_WHOLE,     /* as an array is */
    JSON_WHOLE_AND_PARTS /* its values come first, and then its text */
};

typedef void json_value_fn(void *context, const struct json_value *value);

/* Start one as {0}. */
struct json_flattener {
    /* For each path whose objects are wanted as JSON text, an enum json_keeping. Or NULL. */
    const struct name_index *kept_whole;
    struct yajl_handle_t *parser;
    struct buffer path;
    struct buffer array;
    char fault[160]; /* why the last text was not one object; else "" */
    bool is_cut;     /* that is because it stops short */

    /* About the text in hand. */
    struct slice text;
    json_value_fn *take;
    void *context;
    size_t prefixes[JSON_DEPTH_MAX + 1]; /* the size of the path of each open object */
    size_t starts[JSON_DEPTH_MAX + 1];   /* where each starts in the text */
    size_t objects;                      /* how many are open, outside any array */
    size_t in_array; /* how many arrays and objects are open from the first array on */
    size_t array_start;
    size_t end; /* just after the object, once it has ended */
    int error;
};

/*
 * Gives each value to `take`, up to any fault. `text` must be UTF-8. EBADMSG, with no line, if it
 * is past a limit.
 */
int json_flatten(struct json_flattener *self, struct slice text, json_value_fn *take,
                 void *context);
void json_flattener_release(struct json_flattener *flattener);

static inline bool json_is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

#endif
