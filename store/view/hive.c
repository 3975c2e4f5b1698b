#include "view/hive.h"

#include <inttypes.h>
#include <limits.h>

#include "base/hash.h"
#include "format/csv/writer.h"

#define HIVE_DEFAULT "__HIVE_DEFAULT_PARTITION__"

enum {
    HASH_DIGITS = 17
};

static void add_escaped(struct buffer *path, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        bool mimics_default = i == 0 && slice_equal(text, slice_of(HIVE_DEFAULT));

        if (c < 0x20 || c == 0x7F || strchr("\"#%'*/:=?\\{[]^", c) || mimics_default)
            buffer_printf(path, "%%%02X", c);
        else
            buffer_add_char(path, (char)c);
    }
}

/* A name that is too long for a directory is cut, and ends with a hash of the whole. */
void hive_add_directory(struct buffer *path, const char *column, struct slice field)
{
    struct buffer value = {0};
    size_t start = path->size;

    csv_add_unquoted(&value, field);
    add_escaped(path, slice_of(column));
    buffer_add_char(path, '=');
    if (value.size)
        add_escaped(path, buffer_slice(&value));
    else
        buffer_add_string(path, HIVE_DEFAULT);
    path->failed |= value.failed;
    buffer_release(&value);

    struct slice name = slice_after(buffer_slice(path), start);
    if (name.size > NAME_MAX) {
        uint64_t hash = hash_slice(name, 0);

        path->size = start + slice_clip(name, NAME_MAX - HASH_DIGITS).size;
        buffer_printf(path, "~%016" PRIx64, hash);
    }
    buffer_add_char(path, '/');
}
