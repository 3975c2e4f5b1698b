#include "load/clean/retype.h"

#include "base/error.h"
#include "load/clean/field.h"
#include "value/date_format.h"
#include "value/value.h"

struct retype retype_of(struct type from, const struct column *to, const struct schema *schema)
{
    return (struct retype){from, to, schema, schema_column(schema, to->name.data)};
}

const char *retype_value(const struct retype *retype, struct slice value,
                         char scratch[static VALUE_MAX], struct slice *clean)
{
    static const struct value_options stored_spelling = {.decimal_mark = '.'};
    const struct declared_column *declared = retype->declared;
    const struct type type = retype->to->type;

    *clean = value;
    if (type.kind == TYPE_TEXT || !value.size)
        return NULL;
    if (retype->from.kind != TYPE_TEXT)
        return value_clean(type, &stored_spelling, value, scratch, clean);

    value = slice_trim(value);
    clean->size = 0;
    if (field_is_strictly_null(retype->schema, value) ||
        (declared && field_is_own_null_word(declared->null_words, value)))
        return NULL;
    if (declared && declared->date_format)
        return date_format_clean(type.kind, declared->date_format, &retype->schema->values, value,
                                 scratch, clean);
    return value_clean(type, &retype->schema->values, value, scratch, clean);
}

int retype_refuse(const struct retype *retype, struct slice value, const char *cause)
{
    struct buffer type = {0};

    type_add_name(&type, retype->to->type);
    error_format("a value does not fit %s, the type of the column \"%s\": \"%s\" %s",
                 buffer_string(&type), slice_escape(retype->to->name).string,
                 slice_escape(value).string, cause);
    buffer_release(&type);
    return EBADMSG;
}
