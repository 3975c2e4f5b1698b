#include "format/csv/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"

struct slice csv_bare_name(const struct read_request *request, struct slice field)
{
    const char quote = request->options->quote;

    field = slice_trim(field);
    while (!request->uses_first_rules && slice_starts_with(field, UTF8_BOM)) {
        field = slice_trim(slice_after(field, strlen(UTF8_BOM)));
        if (field.size >= 2 && field.data[0] == quote && field.data[field.size - 1] == quote)
            field = slice_trim((struct slice){field.data + 1, field.size - 2});
    }
    return field;
}

void csv_add_name(const struct read_request *request, struct buffer *out, struct slice field,
                  size_t index)
{
    field = csv_bare_name(request, field);
    if (field.size) {
        buffer_add_slice(out, field);
    } else {
        buffer_add_string(out, "column_");
        buffer_add_number(out, index + 1);
    }
}

int csv_names_from_header(const struct read_request *request, struct dialect *dialect,
                          const struct slice *fields, size_t count)
{
    struct slice *names = memory_new(count * sizeof *names);
    struct buffer text = {0};

    if (!names)
        return ENOMEM;
    for (size_t i = 0; i < count; i++) {
        size_t before = text.size;

        csv_add_name(request, &text, fields[i], i);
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

static int compare_names(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static bool is_ignored(const struct read_request *request, struct slice name)
{
    return request->ignores_other_names && !request->uses_first_rules &&
           !request->score_line(request->score_context, &name, 1).known;
}

int csv_names_check_distinct(const struct read_request *request, const struct dialect *dialect,
                             uint64_t line)
{
    struct slice *sorted = memory_new(dialect->name_count * sizeof *sorted);
    int error = 0;

    if (!sorted)
        return ENOMEM;
    memcpy(sorted, dialect->names, dialect->name_count * sizeof *sorted);
    qsort(sorted, dialect->name_count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < dialect->name_count && !error; i++) {
        if (slice_equal(sorted[i - 1], sorted[i]) && !is_ignored(request, sorted[i]))
            error = error_at_line(line,
                                  "the header names \"%s\" twice; "
                                  "rename or remove one of the two columns, or name all the fields "
                                  "in the fields option and set skip_lines = %" PRIu64,
                                  slice_escape(sorted[i]).string, line);
    }
    memory_free(sorted);
    return error;
}
