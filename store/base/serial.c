/* NOLINTBEGIN(misc-no-recursion): the depth is that of the types, whatever the input. */
#include "base/serial.h"

#include <errno.h>

#include "base/error.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_SLICE = 2,
    WIRE_TYPES = 8,
};

struct list {
    char *items;
    size_t count;
};

static struct list get_list(const char *member)
{
    struct list list;

    memcpy(&list, member, sizeof list);
    return list;
}

/* Adds an item of zeros and returns it, or NULL. The capacity is the next power of two. */
static void *add_item(const struct serial_field *field, char *member)
{
    const size_t size = field->type->size;
    struct list list = get_list(member);

    if ((list.count & (list.count - 1)) == 0)
        list.items = memory_resize(list.items, max(2 * list.count, 1) * size);
    if (!list.items)
        return NULL;
    list.count++;
    memcpy(member, &list, sizeof list);
    return memset(list.items + (list.count - 1) * size, 0, size);
}

static uint64_t get_number(const struct serial_field *field, const char *member)
{
    uint32_t narrow;
    uint64_t wide;

    if (field->size == sizeof wide)
        return *(uint64_t *)memcpy(&wide, member, sizeof wide);
    if (field->size == sizeof narrow)
        return *(uint32_t *)memcpy(&narrow, member, sizeof narrow);
    return (unsigned char)*member;
}

static int set_number(const struct serial_field *field, char *member, uint64_t number)
{
    const uint32_t narrow = (uint32_t)number;

    if (field->size == sizeof number)
        memcpy(member, &number, sizeof number);
    else if (field->size == sizeof narrow)
        memcpy(member, &narrow, sizeof narrow);
    else
        *member = (char)(field->kind == SERIAL_FLAG ? number % 2 : number);
    return get_number(field, member) == number ? 0 : EUCLEAN;
}

static struct slice get_slice(const struct serial_field *field, const char *member)
{
    if (field->kind == SERIAL_SLICE)
        return *(const struct slice *)member;
    if (field->kind == SERIAL_CHARS)
        return slice_of(member);

    const char *string = *(char *const *)member;
    return (struct slice){string, string ? strlen(string) + 1 : 0};
}

static int set_slice(const struct serial_field *field, char *member, struct slice bytes)
{
    if (field->kind == SERIAL_SLICE)
        *(struct slice *)member = bytes;
    else if (field->kind == SERIAL_CHARS && bytes.size < field->size)
        *slice_put(member, bytes) = '\0';
    else if (field->kind == SERIAL_STRING && bytes.size && !bytes.data[bytes.size - 1])
        *(const char **)member = bytes.data;
    else
        return EUCLEAN;
    return 0;
}

static bool is_number(const struct serial_field *field)
{
    return field->kind == SERIAL_NUMBER || field->kind == SERIAL_FLAG;
}

/* ---- Tagged ---- */

static void pack_tagged(struct buffer *out, const struct serial_type *type, const char *object);

/* Its size is not known until it is packed, so its tag and size are then put in front of it. */
static void pack_struct(struct buffer *out, size_t tag, const struct serial_field *field,
                        const char *object)
{
    const size_t start = out->size;
    char head[2 * PACK_NUMBER_MAX];

    pack_tagged(out, field->type, object);

    const size_t size = out->size - start;
    const char *head_end =
        pack_number_at(pack_number_at(head, tag * WIRE_TYPES + WIRE_SLICE), size);
    const size_t head_size = (size_t)(head_end - head);
    if ((!size && field->kind != SERIAL_LIST) || !buffer_reserve(out, head_size))
        return;
    memmove(out->data + start + head_size, out->data + start, size);
    memcpy(out->data + start, head, head_size);
    out->size += head_size;
}

static void pack_tagged(struct buffer *out, const struct serial_type *type, const char *object)
{
    for (size_t tag = 1; tag <= type->count; tag++) {
        const struct serial_field *field = &type->fields[tag - 1];
        const char *member = object + field->offset;

        if (field->kind == SERIAL_STRUCT) {
            pack_struct(out, tag, field, member);
        } else if (field->kind == SERIAL_LIST) {
            for (size_t i = 0; i < get_list(member).count; i++)
                pack_struct(out, tag, field, get_list(member).items + i * field->type->size);
        } else if (is_number(field) && get_number(field, member)) {
            pack_number(out, tag * WIRE_TYPES + WIRE_NUMBER);
            pack_number(out, get_number(field, member));
        } else if (!is_number(field) && get_slice(field, member).size) {
            pack_number(out, tag * WIRE_TYPES + WIRE_SLICE);
            pack_slice(out, get_slice(field, member));
        }
    }
}

static int unpack_tagged(struct slice bytes, const struct serial_type *type, char *object)
{
    struct unpack in = unpack_of(bytes);
    int err = 0;

    while (!err && unpack_has_more(&in)) {
        const uint64_t key = unpack_number(&in);
        const uint64_t tag = key / WIRE_TYPES;
        const uint64_t wire = key % WIRE_TYPES;
        const uint64_t number = unpack_number(&in);
        const struct slice value = unpack_bytes(&in, wire == WIRE_SLICE ? number : 0);

        if (in.failed || tag == 0 || (wire != WIRE_NUMBER && wire != WIRE_SLICE))
            return EUCLEAN;
        if (tag > type->count)
            continue;

        const struct serial_field *field = &type->fields[tag - 1];
        char *member = object + field->offset;
        if (is_number(field) != (wire == WIRE_NUMBER))
            return EUCLEAN;
        if (field->kind == SERIAL_LIST && !(member = add_item(field, member)))
            return ENOMEM;
        if (field->type)
            err = unpack_tagged(value, field->type, member);
        else
            err = is_number(field) ? set_number(field, member, number)
                                   : set_slice(field, member, value);
    }
    return err;
}

/* ---- Positional ---- */

static void pack_positional(struct buffer *out, const struct serial_type *type, const char *object)
{
    const struct serial_field *end = type->fields + type->count - type->tagged_only;

    for (const struct serial_field *field = type->fields; field < end; field++) {
        const bool is_sized = field + 1 < end || !type->is_open_ended;
        const char *member = object + field->offset;

        if (field->kind == SERIAL_NUMBER) {
            pack_number(out, get_number(field, member));
        } else if (field->kind == SERIAL_FLAG) {
            field++;
            pack_number(out, *(const bool *)member + 2 * get_number(field, object + field->offset));
        } else if (field->kind == SERIAL_STRUCT) {
            pack_positional(out, field->type, member);
        } else if (field->kind == SERIAL_LIST) {
            if (is_sized)
                pack_number(out, get_list(member).count);
            for (size_t i = 0; i < get_list(member).count; i++)
                pack_positional(out, field->type, get_list(member).items + i * field->type->size);
        } else {
            (is_sized ? pack_slice : buffer_add_slice)(out, get_slice(field, member));
        }
    }
}

static int unpack_positional(struct unpack *in, const struct serial_type *type, char *object)
{
    const struct serial_field *end = type->fields + type->count - type->tagged_only;
    int err = 0;

    for (const struct serial_field *field = type->fields; field < end && !err; field++) {
        const bool is_sized = field + 1 < end || !type->is_open_ended;
        char *member = object + field->offset;

        if (field->kind == SERIAL_STRUCT) {
            err = unpack_positional(in, field->type, member);
            continue;
        }

        const uint64_t number = is_sized ? unpack_number(in) : (uint64_t)(in->end - in->at);
        if (field->kind == SERIAL_NUMBER) {
            err = set_number(field, member, number);
        } else if (field->kind == SERIAL_FLAG) {
            *(bool *)member = number % 2;
            field++;
            err = set_number(field, object + field->offset, number / 2);
        } else if (field->kind == SERIAL_LIST) {
            for (uint64_t i = 0; !err && (is_sized ? i < number : unpack_has_more(in)); i++) {
                void *item = add_item(field, member);

                err = item ? unpack_positional(in, field->type, item) : ENOMEM;
            }
        } else {
            err = set_slice(field, member, unpack_bytes(in, number));
        }
    }
    return !err && in->failed ? EUCLEAN : err;
}

/* ---- Either ---- */

void serial_pack(struct buffer *out, enum serial_encoding encoding, const struct serial_type *type,
                 const void *object)
{
    (encoding == SERIAL_TAGGED ? pack_tagged : pack_positional)(out, type, object);
}

int serial_unpack(struct slice bytes, enum serial_encoding encoding, const struct serial_type *type,
                  void *object)
{
    struct unpack in = unpack_of(bytes);

    memset(object, 0, type->size);
    int err = encoding == SERIAL_TAGGED ? unpack_tagged(bytes, type, object)
                                        : unpack_positional(&in, type, object);
    if (err == EUCLEAN || (!err && encoding == SERIAL_POSITIONAL && unpack_has_more(&in)))
        return error_set(EUCLEAN, "the store is damaged: a record is malformed");
    return err;
}

void serial_release(const struct serial_type *type, void *object)
{
    for (const struct serial_field *field = type->fields; field < type->fields + type->count;
         field++) {
        char *member = (char *)object + field->offset;

        if (field->kind == SERIAL_STRUCT)
            serial_release(field->type, member);
        else if (field->kind == SERIAL_LIST)
            memory_free(get_list(member).items);
    }
}
/* NOLINTEND(misc-no-recursion) */
