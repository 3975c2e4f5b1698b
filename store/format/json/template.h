/*
 * The fast path for JSON. A program writes most of its objects alike, so that only their values
 * differ. A template is the text between the values of one object that yajl has parsed. Another
 * object with that text between plain values has the same keys, and needs no parsing.
 */
#ifndef FORMAT_JSON_TEMPLATE_H
#define FORMAT_JSON_TEMPLATE_H

#include "base/buffer.h"

/* One value, and the text before it. */
struct json_slot {
    uint32_t gap_start; /* in the template's text */
    uint32_t gap_size;
    uint32_t field;
    bool may_be_null; /* a null here stands for no other field */
};

/* Start one as {0}. */
struct json_template {
    struct buffer text;
    struct json_slot *slots; /* and one more, for the text after the last value */
    size_t count;            /* 0 if there is no template */
    size_t capacity;
    bool is_in_order; /* its slots are the fields, all of them */
};

void json_template_release(struct json_template *template);

/*
 * Makes a template of a valid object that has no array, given a slot with the field of each of its
 * strings, numbers, booleans and nulls. It stays as it was if the object has an escape.
 */
int json_template_learn(struct json_template *template, struct slice object,
                        const struct json_slot *values, size_t count, size_t width);

/* Where json_template_match puts an object's values. */
struct json_match {
    struct slice *fields; /* field N is at N times `stride` */
    size_t stride;
    uint64_t
        *typed; /* for each field: `row_bit` is set in it for a number, and cleared otherwise */
    uint64_t row_bit;
    char *text; /* gets each value and a comma, and is moved past them; the fields point there */
    bool has_comma; /* in a value */
};

/* It reads and writes up to 32 bytes past the object and the text. After false, the fields are
 * junk. */
bool json_template_match(const struct json_template *template, struct slice object,
                         struct json_match *match);

#endif
