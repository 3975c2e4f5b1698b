#include "load/bind/header_resolver.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "storage/table/meta_blob.h"

static int add_known_name(struct header_resolver *resolver, struct slice name)
{
    if (memory_grow(&resolver->known_names, &resolver->known_capacity, resolver->known_count + 1,
                    sizeof *resolver->known_names))
        return ENOMEM;
    resolver->known_names[resolver->known_count] =
        (struct known_name){.name = name, .source = NAME_UNKNOWN};
    return name_index_add(&resolver->index, name, resolver->known_count++);
}

size_t header_resolver_find(const struct header_resolver *resolver, const char *name)
{
    return name_index_find(&resolver->index, slice_of(name));
}

static int add_names(struct header_resolver *resolver, char *const *names, size_t count)
{
    int err = 0;

    for (size_t i = 0; i < count && !err; i++) {
        if (!names[i] || system_column_of(names[i]))
            continue;

        /* Index a loose match exactly, so that names added later cannot make it ambiguous. */
        size_t known = header_resolver_find(resolver, names[i]);
        err = known < resolver->known_count
                  ? name_index_add(&resolver->index, slice_of(names[i]), known)
                  : add_known_name(resolver, slice_of(names[i]));
    }
    return err;
}

static int add_mapping(struct header_resolver *resolver, const struct mapping *mapping)
{
    size_t target = header_resolver_find(resolver, mapping->target);
    struct slice name = slice_of(mapping->source);

    resolver->known_names[target].system = system_column_of(mapping->source);
    if (resolver->known_names[target].system)
        return 0;

    size_t source = name_index_find_exact(&resolver->index, name);
    if (source == NAME_UNKNOWN && name_matches_loosely(name, resolver->known_names[target].name))
        return name_index_add(&resolver->index, name, target);
    if (source == NAME_UNKNOWN) {
        int err = add_known_name(resolver, name);

        if (err)
            return err;
        source = resolver->known_count - 1;
        resolver->known_names[source].is_only_source = true;
    }
    resolver->known_names[source].is_source = true;
    resolver->known_names[target].source = source;
    return 0;
}

static int gather_known_names(struct header_resolver *resolver, const struct schema *schema,
                              const struct column_set *columns)
{
    const struct name_list lists[] = {
        schema->key,
        schema->sequence,
        schema->partitioning,
        {(char *[]){schema->delete_column, schema->soft_delete}, 2},
    };
    int err = 0;

    for (size_t i = 0; i < columns->count && !err; i++)
        err = add_known_name(resolver, columns->items[i].name);
    for (size_t i = 0; i < COUNT_OF(lists) && !err; i++)
        err = add_names(resolver, lists[i].items, lists[i].count);
    for (size_t i = 0; i < schema->mapping_count && !err; i++)
        err = add_names(resolver, &schema->mappings[i].target, 1);
    for (size_t i = 0; i < schema->mapping_count && !err; i++)
        err = add_mapping(resolver, &schema->mappings[i]);

    for (size_t i = 0; i < schema->key.count && !err; i++) {
        struct known_name *key =
            &resolver->known_names[header_resolver_find(resolver, schema->key.items[i])];
        uint32_t part = UINT32_C(1) << i;

        resolver->all_key_parts |= part;
        key->key_parts |= part;
        if (key->source != NAME_UNKNOWN)
            resolver->known_names[key->source].key_parts |= part;
    }
    return err;
}

static struct header_score score_header(void *context, const struct slice *fields, size_t count)
{
    const struct header_resolver *resolver = context;
    struct header_score score = {0};
    uint32_t key_parts = 0;

    for (size_t i = 0; i < count; i++) {
        size_t known = name_index_find(&resolver->index, slice_trim(fields[i]));

        score.known += known != NAME_UNKNOWN;
        if (known < resolver->known_count)
            key_parts |= resolver->known_names[known].key_parts;
    }
    score.every_key = key_parts && key_parts == resolver->all_key_parts;
    return score;
}

/* Whether files supply a column: not if it is system-filled, or an undeclared soft_delete flag. */
static bool is_supplied(const struct header_resolver *resolver, const struct schema *schema,
                        const struct column_set *columns, size_t column)
{
    bool is_soft =
        schema->soft_delete && header_resolver_find(resolver, schema->soft_delete) == column;

    return !resolver->known_names[column].system &&
           (!is_soft || columns->items[column].is_declared);
}

/* Names the fields of a headerless file: the columns that it supplies, then the delete column. */
static int list_headless_names(struct header_resolver *resolver, const struct schema *schema,
                               const struct column_set *columns)
{
    struct slice *names = memory_zeroed(columns->count + 1, sizeof *names);
    size_t count = 0;

    if (!names)
        return ENOMEM;
    resolver->request.names = resolver->headless_names = names;
    for (size_t i = 0; i < columns->count; i++)
        if (is_supplied(resolver, schema, columns, i))
            names[count++] = columns->items[i].name;
    if (count == 0)
        return error_set(EBADMSG, "with header = false, schema.sql must list the columns: "
                                  "CREATE TABLE t (id text, name text)");
    if (schema->delete_column &&
        header_resolver_find(resolver, schema->delete_column) >= columns->count)
        names[count++] = slice_of(schema->delete_column);
    resolver->request.name_count = count;
    return 0;
}

int header_resolver_open(struct header_resolver *resolver, const struct resolver_request *request)
{
    const struct schema *schema = request->definition->schema;
    const struct input_range *range = request->range;
    const struct reading *reading = &request->reading;

    resolver->request = (struct read_request){
        .input = request->input,
        .options = &schema->reading,
        .has_key = schema->key.count != 0,
        .score_line = score_header,
        .score_context = resolver,
        .continues = range->before.dialect ? &resolver->continues : NULL,
        .lines_before = range->before.lines,
        .fallback = range->fallback ? &resolver->fallback : NULL,
        .known = reading->dialect ? &resolver->known : NULL,
    };

    int err = gather_known_names(resolver, schema, request->columns);
    if (!err && !schema->reading.header)
        err = list_headless_names(resolver, schema, request->columns);
    if (!err)
        err = meta_blob_get_dialect(request->kv, request->table, range->before.dialect,
                                    &resolver->continues);
    if (!err)
        err = meta_blob_get_dialect(request->kv, request->table, range->fallback,
                                    &resolver->fallback);
    if (!err)
        err = meta_blob_get_dialect(request->kv, request->table, reading->dialect,
                                    &resolver->known.dialect);
    if (!err)
        err = meta_blob_get_compressed(request->kv, request->table, reading->other_lines,
                                       &resolver->other_lines);
    resolver->known.data = reading->data;
    resolver->known.other_lines = buffer_slice(&resolver->other_lines);
    return err ? err : csv_reader_new(&resolver->reader, &resolver->request);
}

void header_resolver_release(struct header_resolver *resolver)
{
    csv_reader_destroy(resolver->reader);
    dialect_release(&resolver->continues);
    dialect_release(&resolver->fallback);
    dialect_release(&resolver->known.dialect);
    buffer_release(&resolver->other_lines);
    name_index_release(&resolver->index);
    memory_free(resolver->known_names);
    memory_free(resolver->headless_names);
    *resolver = (struct header_resolver){0};
}
