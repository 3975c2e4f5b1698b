#include "storage/table/uuid_key.h"

#include "format/csv/writer.h"
#include "value/key.h"

void uuid_key_init(struct uuid_key *uuids, const struct definition *definition,
                   const struct column_set *columns)
{
    const struct name_list *key = &definition->schema->key;

    uuids->types = definition->key_types;
    uuids->count = 0;
    for (size_t i = 0; i < key->count; i++) {
        size_t at = name_index_find(&columns->names, slice_of(key->items[i]));
        bool is_uuid = at < columns->count && columns->items[at].collation == COLLATION_UUID;

        uuids->columns[i] = is_uuid ? at : NAME_UNKNOWN;
        if (is_uuid)
            uuids->count = i + 1;
    }
}

/* Takes part `i` off a key. Returns its bytes within the key, or none if it is not a uuid. */
static struct slice take_uuid(const struct uuid_key *uuids, size_t i, struct slice *key)
{
    char scratch[VALUE_MAX];
    const char *start = key->data;
    struct slice part = key_take_part(key, uuids->types[i], scratch);
    bool is_uuid = uuids->columns[i] != NAME_UNKNOWN && collation_is_uuid(part);

    return (struct slice){start, is_uuid ? part.size : 0};
}

void uuid_key_fold(const struct uuid_key *uuids, char *key, size_t size)
{
    struct slice rest = {key, size};

    for (size_t i = 0; i < uuids->count; i++) {
        struct slice uuid = take_uuid(uuids, i, &rest);
        char *letters = key + (uuid.data - key);

        for (size_t at = 0; at < uuid.size; at++)
            letters[at] = char_lower(letters[at]);
    }
}

void uuid_key_spell_as_row(const struct uuid_key *uuids, struct slice row, char *key, size_t size)
{
    struct slice rest = {key, size};

    for (size_t i = 0; i < uuids->count; i++) {
        struct slice uuid = take_uuid(uuids, i, &rest);
        struct slice field = uuid.size ? csv_field_at(row, uuids->columns[i]) : uuid;

        if (uuid.size && field.size == uuid.size)
            slice_put(key + (uuid.data - key), field);
    }
}

void uuid_key_spell_row(const struct uuid_key *uuids, struct slice key, struct buffer *row)
{
    for (size_t i = 0; i < uuids->count; i++) {
        struct slice uuid = take_uuid(uuids, i, &key);
        struct slice field = uuid.size ? csv_field_at(buffer_slice(row), uuids->columns[i]) : uuid;

        if (uuid.size && field.size == uuid.size)
            slice_put(row->data + (field.data - row->data), uuid);
    }
}
