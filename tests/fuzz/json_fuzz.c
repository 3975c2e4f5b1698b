/* Any bytes, as JSON lines or a JSON array. The fast path must agree with yajl. */
#include "file_fuzz.h"
#include "format/json/flatten.h"
#include "format/json/template.h"
#include "format/window.h"

enum {
    VALUES_MAX = 16
};

struct parsed {
    size_t count;
    struct buffer paths;
    struct buffer values; /* each with a comma after it */
    uint64_t numbers;     /* a bit for each value */
};

static void take_value(void *context, const struct json_value *value)
{
    struct parsed *parsed = context;

    if (value->kind == JSON_OBJECT)
        return;
    parsed->numbers |= (uint64_t)(value->kind == JSON_NUMBER) << parsed->count++ % 64;
    pack_slice(&parsed->paths, value->path);
    buffer_add_slice(&parsed->values, value->text);
    buffer_add_char(&parsed->values, ',');
}

static bool parse(struct slice object, struct parsed *parsed)
{
    struct json_flattener flattener = {0};
    const bool is_valid =
        json_flatten(&flattener, object, take_value, parsed) == 0 && !flattener.fault[0];

    json_flattener_release(&flattener);
    return is_valid;
}

static void check_match(const struct json_template *template, const struct parsed *model,
                        struct slice object)
{
    char *padded = memory_zeroed(1, object.size + TEXT_WINDOW_PADDING);
    char *text = memory_new(object.size + TEXT_WINDOW_PADDING);
    struct slice fields[VALUES_MAX];
    uint64_t typed[VALUES_MAX] = {0};
    struct json_match match = {fields, 1, typed, 1, text};
    struct parsed parsed = {0};

    slice_put(padded, object);
    if (json_template_match(template, (struct slice){padded, object.size}, &match)) {
        if (!parse(object, &parsed) ||
            !slice_equal(buffer_slice(&parsed.paths), buffer_slice(&model->paths)) ||
            !slice_equal(buffer_slice(&parsed.values),
                         (struct slice){text, (size_t)(match.text - text)}))
            abort();
        for (size_t i = 0; i < parsed.count; i++)
            if (typed[i] != (parsed.numbers >> i & 1))
                abort();
    }
    buffer_release(&parsed.paths);
    buffer_release(&parsed.values);
    memory_free(padded);
    memory_free(text);
}

/* Makes a template of the first line, and tries it on the others. */
static void check_template(struct slice lines)
{
    const struct slice first = slice_take_item(&lines, '\n');
    struct json_slot slots[VALUES_MAX];
    struct json_template template = {0};
    struct parsed model = {0};

    for (uint32_t i = 0; i < VALUES_MAX; i++)
        slots[i] = (struct json_slot){.field = i, .may_be_null = true};
    if (!memchr(first.data, '[', first.size) && parse(first, &model) && model.count <= VALUES_MAX)
        json_template_learn(&template, first, slots, model.count, model.count);
    while (template.count && lines.size)
        check_match(&template, &model, slice_take_item(&lines, '\n'));
    json_template_release(&template);
    buffer_release(&model.paths);
    buffer_release(&model.values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct slice bytes = {(const char *)data, size};

    fuzz_file(&(struct read_options){0}, "a.json", bytes);
    if (size && utf8_prefix(bytes) == size)
        check_template(bytes);
    return 0;
}
