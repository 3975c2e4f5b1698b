#include "storage/table/remembered.h"

struct remembered remembered_unpack(struct slice remembered)
{
    if (!remembered_has_cells(remembered))
        return (struct remembered){0};

    struct unpack in = unpack_of(slice_after(remembered, 1));
    const struct slice head = unpack_slice(&in);
    return (struct remembered){head, {in.at, (size_t)(in.end - in.at)}};
}

void remembered_start(struct buffer *out, struct slice head)
{
    out->size = 0;
    buffer_add_char(out, REMEMBERED_MARK);
    pack_slice(out, head);
}

struct slice remembered_sequence(struct slice remembered)
{
    struct unpack head = unpack_of(remembered_unpack(remembered).head);

    return remembered_has_cells(remembered) ? unpack_slice(&head) : remembered;
}

int remembered_project(struct projection *projection, struct slice *remembered, struct buffer *room)
{
    const struct remembered parts = remembered_unpack(*remembered);
    struct row cells = {.fields = 1, .text = parts.cells};
    struct buffer moved = {0};

    if (!remembered_has_cells(*remembered))
        return 0;

    const int err = projection_apply(projection, &cells, &moved);
    remembered_start(room, parts.head);
    buffer_add_slice(room, buffer_slice(&moved));
    buffer_release(&moved);
    *remembered = buffer_slice(room);
    return err ? err : buffer_status(room);
}
