/* Any text is either refused with its place, or gives a definition that keeps its promises. */
#include <assert.h>
#include <errno.h>

#include "base/error.h"
#include "schema/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_fit_for_a_terminal(const char *message)
{
    for (struct slice rest = slice_of(message); rest.size;) {
        size_t size = slice_character_size(rest);

        assert(size > 0 && (unsigned char)rest.data[0] >= ' ');
        rest = slice_after(rest, size);
    }
}

static void check_column(const struct declared_column *column)
{
    static const struct value_options no_options;
    char scratch[VALUE_MAX];
    struct slice clean;

    assert(*column->name && system_column_of(column->name) == SYSTEM_NONE);
    assert(column->type.scale <= column->type.precision);
    if (column->default_value) {
        struct slice stored = slice_of(column->default_value);

        assert(stored.size && !value_clean(column->type, &no_options, stored, scratch, &clean));
        assert(slice_equal(clean, stored));
    }
}

static void check_definition(const struct schema *schema)
{
    for (size_t i = 0; i < schema->column_count; i++)
        check_column(&schema->columns[i]);
    assert(schema->key.count <= SCHEMA_KEY_COLUMNS_MAX);
    for (size_t i = 0; i < schema->key.count; i++)
        assert(*schema->key.items[i] && system_column_of(schema->key.items[i]) == SYSTEM_NONE);
    assert(schema->key.count ||
           !(schema->sequence.count || schema->delete_column || schema->snapshot));
    assert((schema->delete_test == DELETE_NEVER) == !schema->delete_column);
    assert((schema->delete_test == DELETE_IF_ONE_OF) == (schema->delete_values.count > 0));
    assert(!schema_is_data_name(schema, ".part"));
    if (schema->unenforced)
        check_fit_for_a_terminal(schema->unenforced);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct schema *schema = NULL;
    int status = schema_parse(&schema, (struct slice){(const char *)data, size});

    if (status) {
        assert(status == EBADMSG && !schema &&
               slice_starts_with(slice_of(error_message()), "line "));
        check_fit_for_a_terminal(error_message());
    } else {
        check_definition(schema);
    }
    schema_destroy(schema);
    return 0;
}
