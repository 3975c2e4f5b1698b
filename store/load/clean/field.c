#include "load/clean/field.h"

bool field_read_any_marker(const struct schema *schema, struct slice field, bool *is_delete)
{
    struct slice value = slice_trim(field);
    bool flag;

    *is_delete = false;
    if (field_is_strictly_null(schema, value))
        return true;
    if (schema->delete_test == DELETE_IF_NOT_NULL) {
        *is_delete = true;
    } else if (schema->delete_test == DELETE_IF_ONE_OF) {
        for (size_t i = 0; i < schema->delete_values.count; i++)
            *is_delete |= slice_equal_any_case(value, slice_of(schema->delete_values.items[i]));
    } else if (value_read_flag(value, &flag)) {
        *is_delete = flag == (schema->delete_test == DELETE_IF_TRUE);
    } else {
        return false;
    }
    return true;
}
