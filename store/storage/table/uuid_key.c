#include "storage/table/uuid_key.h"

#include "format/csv/writer.h"
#include "value/key.h"

void uuid_key_init(struct uuid_key *uuids, const struct definition *definition,
                   const struct layout *layout)
{
    const struct name_list *key = &definition->schema->key;

    uuids->types = definition->key_types;
    uuids->count = 0;
    for (size_t i = 0; i < key->count; i++) {
        size_t at = name_index_find(&layout->names, text_of(key->items[i]));
        bool is_uuid = at < layout->count && layout->columns[at].collation == COLLATION_UUID;

        uuids->columns[i] = is_uuid ? at : NAME_UNKNOWN;
        if (is_uuid)
            uuids->count = i + 1;
    }
}

/* Takes part `i` off a key. Gives its place there, or no bytes unless it is a uuid. */
static struct text take_uuid(const struct uuid_key *uuids, size_t i, struct text *key)
{
    char scratch[VALUE_MAX];
    const char *start = key->data;
    struct text part = key_take_part(key, uuids->types[i], scratch);
    bool is_uuid = uuids->columns[i] != NAME_UNKNOWN && collation_is_uuid(part);

    return (struct text){start, is_uuid ? part.size : 0};
}

void uuid_key_fold(const struct uuid_key *uuids, char *key, size_t size)
{
    struct text rest = {key, size};

    for (size_t i = 0; i < uuids->count; i++) {
        struct text uuid = take_uuid(uuids, i, &rest);
        char *letters = key + (uuid.data - key);

        for (size_t at = 0; at < uuid.size; at++)
            letters[at] = char_lower(letters[at]);
    }
}

void uuid_key_spell_as_row(const struct uuid_key *uuids, struct text row, char *key, size_t size)
{
    struct text rest = {key, size};

    for (size_t i = 0; i < uuids->count; i++) {
        struct text uuid = take_uuid(uuids, i, &rest);
        struct text field = uuid.size ? csv_field_at(row, uuids->columns[i]) : uuid;

        if (uuid.size && field.size == uuid.size)
            text_put(key + (uuid.data - key), field);
    }
}

void uuid_key_spell_row(const struct uuid_key *uuids, struct text key, struct buffer *row)
{
    for (size_t i = 0; i < uuids->count; i++) {
        struct text uuid = take_uuid(uuids, i, &key);
        struct text field = uuid.size ? csv_field_at(buffer_text(row), uuids->columns[i]) : uuid;

        if (uuid.size && field.size == uuid.size)
            text_put(row->data + (field.data - row->data), uuid);
    }
}
