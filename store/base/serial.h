/*
 * Turns a struct into a stored record and back, by a table of its fields. There are two encodings.
 *
 * The tagged one is that of Protocol Buffers. Each field starts with a number: its tag times 8,
 * plus 0 if a number follows or 2 if a slice does. A field that is zero or empty is left out, and a
 * tag that the reader does not know is skipped. So a record can gain a field, whose zero must mean
 * what the record meant without it.
 *
 * The positional one, of formats 1 and 2, has no tags: every field is there, in the table's order.
 *
 * A field's tag is its place in the table, from 1. Never reorder or remove one; add at the end.
 */
#ifndef BASE_SERIAL_H
#define BASE_SERIAL_H

#include "base/memory.h"
#include "base/varint.h"

enum serial_encoding {
    SERIAL_POSITIONAL,
    SERIAL_TAGGED,
};

enum serial_kind {
    /* The member's type; then how it is stored if tagged, and if positional. */
    SERIAL_NUMBER, /* 1, 4 or 8 bytes, as an unsigned number; the same */
    SERIAL_FLAG,   /* bool, as a number; as the lowest bit of the next field's number */
    SERIAL_SLICE,  /* struct slice; the same */
    SERIAL_CHARS,  /* an array that holds a string, as a slice without the NUL; the same */
    SERIAL_STRING, /* char * or NULL, as a slice with the NUL; the same */
    SERIAL_STRUCT, /* as a slice of its fields; as just its fields */
    SERIAL_LIST, /* a pointer to structs and then a size_t, as a field for each; count, then each */
};

struct serial_field {
    size_t offset;
    size_t size;
    enum serial_kind kind;
    const struct serial_type *type; /* of a struct, or of a list's items */
};

/* The first two members of a struct serial_field. */
/* NOLINTNEXTLINE(bugprone-sizeof-expression): a list's member is a pointer */
#define MEMBER(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)

struct serial_type {
    size_t size;
    const struct serial_field *fields;
    size_t count;
    size_t tagged_only; /* how many of the last fields the positional encoding lacks */
    bool is_open_ended; /* its last positional field has no size or count, and runs to the end */
};

/* The first three members of a struct serial_type. */
#define FIELDS(type, fields) sizeof(struct type), (fields), COUNT_OF(fields)

void serial_pack(struct buffer *out, enum serial_encoding encoding, const struct serial_type *type,
                 const void *object);

/*
 * Sets all of `*object`, whose slices and strings then point into `bytes`. Gives ENOMEM, or EUCLEAN
 * if the bytes are malformed. If the type has lists, call serial_release, also after a failure.
 */
int serial_unpack(struct slice bytes, enum serial_encoding encoding, const struct serial_type *type,
                  void *object);

/* Frees an object's lists. Their items cannot have lists of their own. */
void serial_release(const struct serial_type *type, void *object);

#endif
