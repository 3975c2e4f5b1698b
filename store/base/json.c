#include "base/json.h"

#include <errno.h>

#include "base/error.h"
#include "base/phrase.h"

int json_status(int result)
{
    return result == 0 ? 0 : error_plain(ENOMEM);
}

const char *json_string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));

    return string ? string : "";
}

uint64_t json_number_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

json_t *json_of_slice(struct slice text)
{
    struct buffer shown = {0};
    json_t *string = json_stringn(text.size ? text.data : "", text.size);

    if (!string) {
        buffer_add_escaped(&shown, text);
        string = json_string(buffer_string(&shown));
        buffer_release(&shown);
    }
    return string;
}

void json_fill_in(struct buffer *out, const json_t *object, const char *template,
                  void (*add_text)(struct buffer *out, const char *text))
{
    for (struct slice rest = slice_of(template); rest.size;) {
        buffer_add_slice(out, slice_take_item(&rest, '{'));

        const struct slice key = slice_take_item(&rest, '}');
        const json_t *value = key.size ? json_object_getn(object, key.data, key.size) : NULL;
        if (json_is_integer(value))
            buffer_add_string(out, phrase_number((uint64_t)json_integer_value(value)).string);
        else if (json_is_string(value))
            add_text(out, json_string_value(value));
    }
}
