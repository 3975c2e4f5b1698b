#include "format/json/flatten.h"

#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/window.h"

enum {
    ESCAPE_SIZE = sizeof "\\u0000" - 1
};

static void set_fault(struct json_flattener *self, const char *fault)
{
    snprintf(self->fault, sizeof self->fault, "%s", fault);
}

/* yajl's callbacks return whether to go on. */
static int take_value(struct json_flattener *self, enum json_kind kind, struct slice text)
{
    if (self->in_array || self->end)
        return !self->end;
    self->take(self->context, &(struct json_value){buffer_slice(&self->path), kind, text});
    return true;
}

static int on_null(void *self)
{
    return take_value(self, JSON_NULL, slice_of(""));
}

static int on_boolean(void *self, int value)
{
    return take_value(self, JSON_TEXT, value ? slice_of("true") : slice_of("false"));
}

static int on_number(void *self, const char *text, size_t size)
{
    return take_value(self, JSON_NUMBER, (struct slice){text, size});
}

static int on_string(void *self, const unsigned char *text, size_t size)
{
    return take_value(self, JSON_TEXT, (struct slice){(const char *)text, size});
}

static bool may_nest(struct json_flattener *self)
{
    if (self->objects + self->in_array == JSON_DEPTH_MAX)
        self->error = error_set(EBADMSG,
                                "the JSON is nested more than %d deep; write the deep "
                                "part as a string",
                                JSON_DEPTH_MAX);
    return !self->error && !self->end;
}

static int on_array_start(void *context)
{
    struct json_flattener *self = context;

    if (!may_nest(self))
        return false;
    if (self->in_array++ == 0)
        self->array_start = yajl_get_bytes_consumed(self->parser) - 1;
    return true;
}

/*
 * Takes the array or object that has just ended. Without white space it is the same text, however
 * the file was laid out.
 */
static int take_whole(struct json_flattener *self, size_t start)
{
    const size_t end = yajl_get_bytes_consumed(self->parser);
    bool in_string = false;

    char *to = buffer_reserve(&self->array, end - start);
    if (!to) {
        self->error = ENOMEM;
        return false;
    }
    for (const char *at = self->text.data + start; at < self->text.data + end; at++) {
        in_string ^= *at == '"';
        if (*at == '\\')
            *to++ = *at++;
        if (in_string || !json_is_space(*at))
            *to++ = *at;
    }
    return take_value(self, JSON_TEXT,
                      (struct slice){self->array.data, (size_t)(to - self->array.data)});
}

static int on_array_end(void *context)
{
    struct json_flattener *self = context;

    return --self->in_array || take_whole(self, self->array_start);
}

static bool is_kept_as(const struct json_flattener *self, enum json_keeping keeping)
{
    return self->objects && self->kept_whole &&
           name_index_find(self->kept_whole, buffer_slice(&self->path)) == keeping;
}

static int on_object_start(void *context)
{
    struct json_flattener *self = context;

    if (self->in_array || is_kept_as(self, JSON_ONLY_WHOLE))
        return on_array_start(self);
    if (!may_nest(self))
        return false;
    if (self->objects) {
        take_value(self, JSON_OBJECT, slice_of(""));
        buffer_add_char(&self->path, '.');
    }
    self->prefixes[++self->objects] = self->path.size;
    self->starts[self->objects] = yajl_get_bytes_consumed(self->parser) - 1;
    return true;
}

static int on_key(void *context, const unsigned char *key, size_t size)
{
    struct json_flattener *self = context;

    if (self->in_array)
        return true;
    self->path.size = self->prefixes[self->objects];
    if (self->path.size + size > NAME_SIZE_MAX) {
        self->error = error_set(EBADMSG, "a key, with those of the objects around it, is over the "
                                         "limit of 1,024 bytes; shorten it");
        return false;
    }
    /* There is room, since the path was reserved at its longest. */
    self->path.size = (size_t)(slice_put(self->path.data + self->path.size,
                                         (struct slice){(const char *)key, size}) -
                               self->path.data);
    if (!self->path.size)
        buffer_add_string(&self->path, "column_0");
    return true;
}

static int on_object_end(void *context)
{
    struct json_flattener *self = context;

    if (self->in_array)
        return on_array_end(self);
    if (--self->objects == 0) {
        self->end = yajl_get_bytes_consumed(self->parser);
        return true;
    }
    self->path.size = self->prefixes[self->objects + 1] - 1;
    return !is_kept_as(self, JSON_WHOLE_AND_PARTS) ||
           take_whole(self, self->starts[self->objects + 1]);
}

/* The code of the escape like \u00e9 that the text starts with, or -1. */
static long read_escape(struct slice text)
{
    char digits[5] = "";
    char *end;

    if (text.size < ESCAPE_SIZE || !slice_starts_with(text, "\\u"))
        return -1;
    memcpy(digits, text.data + 2, 4);

    const long code = strtol(digits, &end, 16);
    return *end ? -1 : code;
}

/* yajl would turn half a surrogate pair into a question mark, and \u0000 into a NUL. */
static const char *find_bad_escape(struct slice text)
{
    for (const char *at; text.size && (at = memchr(text.data, '\\', text.size));) {
        text = slice_after(text, (size_t)(at - text.data));

        const long code = read_escape(text);
        const bool is_pair = code >> 10 == 0xD800 >> 10 &&
                             read_escape(slice_after(text, ESCAPE_SIZE)) >> 10 == 0xDC00 >> 10;
        if (code == 0 || (code >> 11 == 0xD800 >> 11 && !is_pair))
            return at;
        text = slice_after(text, min(text.size, is_pair ? 2 * ESCAPE_SIZE : 2));
    }
    return NULL;
}

static void describe_syntax_fault(struct json_flattener *self)
{
    unsigned char *message = yajl_get_error(self->parser, 0, NULL, 0);
    const char *cause = message ? strstr((char *)message, ": ") : NULL;

    cause = cause ? cause + 2 : "";
    if (memmem(self->text.data, self->text.size, "NaN", 3) ||
        memmem(self->text.data, self->text.size, "Infinity", 8))
        cause = "JSON has null, and no NaN or Infinity";
    snprintf(self->fault, sizeof self->fault,
             "it is not valid JSON near byte %zu (%.*s); correct it",
             yajl_get_bytes_consumed(self->parser), (int)strcspn(cause, ".\n"), cause);
    if (message)
        yajl_free_error(self->parser, message);
}

static int start_parser(struct json_flattener *self)
{
    static const yajl_callbacks callbacks = {
        on_null, on_boolean,    .yajl_number = on_number, on_string,    on_object_start,
        on_key,  on_object_end, on_array_start,           on_array_end,
    };

    if (!buffer_reserve(&self->path, 2 * NAME_SIZE_MAX))
        return ENOMEM;
    self->parser = yajl_alloc(&callbacks, NULL, self);
    if (!self->parser)
        return error_plain(ENOMEM);
    yajl_config(self->parser, yajl_allow_multiple_values, 1);
    yajl_config(self->parser, yajl_dont_validate_strings, 1);
    return 0;
}

static void stop_parser(struct json_flattener *self)
{
    if (self->parser)
        yajl_free(self->parser);
    self->parser = NULL;
}

int json_flatten(struct json_flattener *self, struct slice text, json_value_fn *take, void *context)
{
    self->fault[0] = '\0';
    self->is_cut = false;
    self->text = text = slice_trim(text);
    self->take = take;
    self->context = context;
    self->path.size = self->objects = self->in_array = self->end = 0;
    if (!text.size || text.data[0] != '{') {
        set_fault(self, "it is not a JSON object; write each object on one line, as jq -c does");
        return 0;
    }
    self->error = self->parser ? 0 : start_parser(self);
    if (self->error)
        return self->error;

    /* The values before a bad character are still wanted: a snapshot needs the row's key. */
    const char *bad = memchr(text.data, TEXT_NUL, text.size);
    const char *bad_escape =
        find_bad_escape((struct slice){text.data, bad ? (size_t)(bad - text.data) : text.size});
    bad = bad_escape ? bad_escape : bad;

    const yajl_status status = yajl_parse(self->parser, (const unsigned char *)text.data,
                                          bad ? (size_t)(bad - text.data) : text.size);
    if (self->end == text.size)
        return 0;
    if (self->end) {
        set_fault(self,
                  "text follows the JSON object; write one object on each line, with no comma");
    } else if (status == yajl_status_error) {
        describe_syntax_fault(self);
    } else if (bad) {
        set_fault(self, "it has a NUL or half a surrogate pair, which text does not; remove it");
    } else {
        self->is_cut = true;
        set_fault(self,
                  "the JSON object is not closed; write each object on one line, as jq -c does");
    }
    stop_parser(self);
    return self->error;
}

void json_flattener_release(struct json_flattener *flattener)
{
    stop_parser(flattener);
    buffer_release(&flattener->path);
    buffer_release(&flattener->array);
}
