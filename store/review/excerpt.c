#include "review/excerpt.h"

#include "format/csv/writer.h"

/* The size of the values' common start, in which a field has each quote twice. */
static size_t count_shared(struct slice field, struct slice other)
{
    const struct slice text = csv_inside_quotes(field);
    const size_t shared = slice_shared_size(text, csv_inside_quotes(other));
    size_t quotes = 0;

    for (size_t i = 0; i < shared; i++)
        quotes += text.data[i] == '"';
    return shared - quotes / 2;
}

void excerpt_add(struct buffer *out, struct slice field, struct slice other, size_t limit)
{
    const size_t start = out->size;

    csv_add_unquoted(out, field);
    if (out->failed || max(field.size, other.size) <= limit)
        return;

    const size_t shared = count_shared(field, other);
    struct slice value = slice_after(buffer_slice(out), start);
    const size_t skipped =
        shared < limit - limit / 6 ? 0 : slice_clip(value, shared - limit / 3).size;
    const size_t dots = skipped ? strlen("...") : 0;

    value = slice_after(value, skipped);

    const struct slice shown = slice_clip(value, limit - dots);
    memmove(out->data + start + dots, shown.data, shown.size);
    memset(out->data + start, '.', dots);
    out->size = start + dots + shown.size;
    buffer_add_string(out, shown.size < value.size ? "..." : "");
}

void excerpt_add_change(struct buffer *out, struct slice old, struct slice new, size_t limit)
{
    buffer_add_string(out, old.size ? "" : "(empty)");
    excerpt_add(out, old, new, limit);
    buffer_add_string(out, new.size ? " -> " : " -> (empty)");
    excerpt_add(out, new, old, limit);
}
