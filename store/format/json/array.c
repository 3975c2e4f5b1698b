#include "format/json/array.h"

#include "base/error.h"
#include "base/utf8.h"
#include "format/json/flatten.h"

static size_t count_spaces(struct slice text)
{
    size_t count = slice_starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0;

    while (count < text.size && json_is_space(text.data[count]))
        count++;
    return count;
}

bool json_array_starts(struct slice text)
{
    text = slice_after(text, count_spaces(text));
    if (!slice_starts_with(text, "["))
        return slice_starts_with(text, "{\n") || slice_starts_with(text, "{\r");
    text = slice_after(text, 1);
    text = slice_after(text, count_spaces(text));
    return !text.size || text.data[0] == '{' || text.data[0] == ']';
}

/* The size of the element that the text starts with; 0 if the text ends first. */
static size_t measure_element(struct slice text)
{
    size_t depth = 0;

    for (size_t at = 0; at < text.size; at++) {
        const char byte = text.data[at];

        if (byte == '"') {
            for (at++; at < text.size && text.data[at] != '"'; at++)
                at += text.data[at] == '\\';
        } else if (byte == '{' || byte == '[') {
            depth++;
        } else if (!depth && (byte == ',' || byte == ']' || byte == '}')) {
            return at;
        } else if ((byte == '}' || byte == ']') && --depth == 0) {
            return at + 1;
        }
    }
    return 0;
}

static int refuse(const struct cut_request *request, struct slice text, const char *wanted)
{
    return error_at_line(request->line,
                         "the JSON has \"%s\" where %s should be; correct it, "
                         "or deliver the file again",
                         slice_escape(slice_clip(text, 40)).string, wanted);
}

int json_array_cut(void *context, const struct cut_request *request, struct cut *cut)
{
    enum json_array_state *state = context;
    const struct slice text = request->text;

    cut->size = count_spaces(text);
    if (cut->size || (!text.size && *state == JSON_WANTS_ARRAY))
        return 0;

    const char byte = (char)(text.size ? text.data[0] : '\0');
    const bool stands_alone = *state == JSON_WANTS_ARRAY && byte == '{';
    if (*state == JSON_WANTS_ARRAY && byte != '[' && !stands_alone)
        return refuse(request, text, "the end of the file, or another array or object,");
    if (*state == JSON_WANTS_COMMA && byte && byte != ',' && byte != ']')
        return refuse(request, text, "a comma or ]");
    if ((*state == JSON_WANTS_ARRAY && !stands_alone) ||
        (byte == ']' && *state != JSON_WANTS_ELEMENT) ||
        (byte == ',' && *state == JSON_WANTS_COMMA)) {
        *state = byte == '['   ? JSON_WANTS_FIRST
                 : byte == ']' ? JSON_WANTS_ARRAY
                               : JSON_WANTS_ELEMENT;
        cut->size = 1;
        return 0;
    }
    if (byte && strchr(",]}", byte))
        return refuse(request, text, "an object");

    cut->size = measure_element(text);
    cut->record = (struct slice){text.data, cut->size};
    if (cut->size && !stands_alone)
        *state = JSON_WANTS_COMMA;
    if (!cut->size && request->is_last)
        return error_at_line(request->line,
                             "the file ends before its JSON does; deliver the whole file again");
    return 0;
}
