/* Helpers for the reports that are gathered as JSON, and shown to people from that. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buffer.h"
#include <jansson.h>

/* 0, or ENOMEM for any other result of a jansson function that builds something. */
int json_status(int result);

/* These give "" or 0 for a key that is missing. */
const char *json_string_at(const json_t *object, const char *key);
uint64_t json_number_at(const json_t *object, const char *key);

/* JSON cannot carry text that is not UTF-8, so that is spelled as in messages. */
json_t *json_of_slice(struct slice text);

static inline json_t *json_of_text(const char *text)
{
    return json_of_slice(slice_of(text));
}

/*
 * Adds a template, in which {key} stands for a member of `object`: its number, with commas, or its
 * text, as `add_text` spells it.
 */
void json_fill_in(struct buffer *out, const json_t *object, const char *template,
                  void (*add_text)(struct buffer *out, const char *text));

#endif
