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

static int set_names(struct csv_dialect *dialect, const struct slice *texts, size_t count,
                     bool from_header)
{
    struct buffer storage = {0};
    struct slice *names = memory_new(count * sizeof *names);

    if (!names)
        return ENOMEM;
    buffer_reserve(&storage, 0);
    for (size_t i = 0; i < count; i++) {
        size_t before = storage.size;

        if (from_header)
            csv_add_name(&storage, texts[i], i);
        else
            buffer_add_slice(&storage, texts[i]);
        names[i].size = storage.size - before;
    }
    dialect->names = names;
    dialect->storage = storage.data;
    if (buffer_status(&storage))
        return ENOMEM;

    const char *at = storage.data;
    for (size_t i = 0; i < count; i++) {
        names[i].data = at;
        at += names[i].size;
    }
    dialect->name_count = count;
    return 0;
}

int csv_names_copy(struct csv_dialect *dialect, const struct slice *names, size_t count)
{
    return set_names(dialect, names, count, false);
}

int csv_names_from_header(struct csv_dialect *dialect, const struct slice *fields, size_t count)
{
    return set_names(dialect, fields, count, true);
}
