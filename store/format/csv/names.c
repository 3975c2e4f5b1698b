#include "format/csv/names.h"

#include <errno.h>

#include "base/memory.h"

void csv_add_name(struct buffer *out, struct slice field, size_t index)
{
    field = slice_trim(field);
    if (field.size) {
        buffer_add_slice(out, field);
    } else {
        buffer_add_string(out, "column_");
        buffer_add_number(out, index + 1);
    }
}

int csv_names_from_header(struct dialect *dialect, const struct slice *fields, size_t count)
{
    struct slice *names = memory_new(count * sizeof *names);
    struct buffer text = {0};

    if (!names)
        return ENOMEM;
    for (size_t i = 0; i < count; i++) {
        size_t before = text.size;

        csv_add_name(&text, fields[i], i);
        names[i].size = text.size - before;
    }

    int error = buffer_status(&text);
    for (size_t i = 0, offset = 0; i < count && !error; offset += names[i++].size)
        names[i].data = text.data + offset;
    if (!error)
        error = dialect_set_names(dialect, names, count);
    buffer_release(&text);
    memory_free(names);
    return error;
}
