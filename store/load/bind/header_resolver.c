#include "load/bind/header_resolver.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/edited_file.h"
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

static void mark_key_part(struct header_resolver *resolver, const struct query *query,
                          const char *name, uint32_t part)
{
    const struct select_item *item = query_item(query, name);
    struct known_name *key = &resolver->known_names[header_resolver_find(resolver, name)];

    if (!item && !key->system) {
        resolver->all_key_parts |= part;
        key->key_parts |= part;
    }
    if (key->source != NAME_UNKNOWN)
        resolver->known_names[key->source].key_parts |= part;
    for (const struct expr_node *input = NULL;
         item && (input = query_next_input(query, item->root, input));) {
        if (system_column_of(query->inputs[input->index]))
            continue;
        resolver->all_key_parts |= part;
        resolver->known_names[header_resolver_find(resolver, query->inputs[input->index])]
            .key_parts |= part;
    }
}

static int add_former_names(struct header_resolver *resolver, const struct schema *schema)
{
    int err = 0;

    for (size_t i = 0; i < schema->rename_count && !err; i++) {
        err = add_names(resolver, &schema->renames[i].target, 1);
        if (!err)
            err = name_index_add(&resolver->index, slice_of(schema->renames[i].source),
                                 header_resolver_find(resolver, schema->renames[i].target));
    }
    return err;
}

static int gather_known_names(struct header_resolver *resolver, const struct schema *schema,
                              const struct column_set *columns)
{
    const struct name_list lists[] = {
        schema->key,
        schema->sequence,
        schema->partitioning,
        schema->snapshot_by,
        {(char *[]){schema->delete_column, schema->soft_delete}, 2},
    };
    int err = 0;

    for (size_t i = 0; i < columns->count && !err; i++)
        err = add_known_name(resolver, columns->items[i].name);
    if (!err)
        err = add_former_names(resolver, schema);
    for (size_t i = 0; i < COUNT_OF(lists) && !err; i++)
        err = add_names(resolver, lists[i].items, lists[i].count);
    for (size_t i = 0; i < schema->mapping_count && !err; i++)
        err = add_names(resolver, &schema->mappings[i].target, 1);
    for (size_t i = 0; i < schema->mapping_count && !err; i++)
        err = add_mapping(resolver, &schema->mappings[i]);
    if (!err)
        err = add_names(resolver, schema->query.inputs, schema->query.input_count);
    for (size_t i = 0; i < schema->key.count && !err; i++)
        mark_key_part(resolver, &schema->query, schema->key.items[i], UINT32_C(1) << i);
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

static bool is_only_computed(const struct query *query, struct slice name)
{
    bool is_item = false;

    for (size_t i = 0; i < query->item_count; i++)
        is_item |= slice_equal(slice_of(query->items[i].name), name);
    for (size_t i = 0; i < query->input_count && is_item; i++)
        is_item = !name_matches_loosely(slice_of(query->inputs[i]), name);
    return is_item;
}

/* Whether files supply a column: not if it is filled in here, or an undeclared soft_delete flag. */
static bool is_supplied(const struct header_resolver *resolver, const struct schema *schema,
                        const struct column_set *columns, size_t column)
{
    bool is_soft =
        schema->soft_delete && header_resolver_find(resolver, schema->soft_delete) == column;

    return !resolver->known_names[column].system &&
           !is_only_computed(&schema->query, columns->items[column].name) &&
           (!is_soft || columns->items[column].is_declared);
}

/* Names the fields of a headerless file: the columns that it supplies, then the delete column. */
static size_t list_supplied(const struct header_resolver *resolver, const struct schema *schema,
                            const struct column_set *columns, struct slice *names)
{
    size_t count = 0;

    for (size_t i = 0; i < columns->count; i++)
        if (is_supplied(resolver, schema, columns, i))
            names[count++] = columns->items[i].name;
    if (count && schema->delete_column &&
        header_resolver_find(resolver, schema->delete_column) >= columns->count &&
        !is_only_computed(&schema->query, slice_of(schema->delete_column)))
        names[count++] = slice_of(schema->delete_column);
    return count;
}

static size_t list_names(const struct name_list *list, struct slice *names)
{
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++)
        if (!system_column_of(list->items[i]))
            names[count++] = slice_of(list->items[i]);
    return count;
}

static size_t list_inputs(const struct schema *schema, struct slice *names)
{
    return list_names(&(struct name_list){schema->query.inputs, schema->query.input_count}, names);
}

static size_t list_former(const struct schema *schema, struct slice *names)
{
    for (size_t i = 0; i < schema->rename_count; i++)
        names[i] = slice_of(schema->renames[i].source);
    return schema->rename_count;
}

static size_t list_defined(const struct schema *schema, struct slice *names)
{
    size_t count = list_names(&schema->key, names);

    count += list_inputs(schema, names + count);
    count += list_former(schema, names + count);
    for (size_t i = 0; i < schema->column_count; i++)
        names[count++] = slice_of(schema->columns[i].name);
    for (size_t i = 0; i < schema->mapping_count; i++)
        names[count++] = slice_of(schema->mappings[i].source);
    if (schema->delete_column)
        names[count++] = slice_of(schema->delete_column);
    return count;
}

/* The names that a file must have, and so those of a JSON file that has no object. */
static size_t list_least(const struct header_resolver *resolver, const struct schema *schema,
                         struct slice *names)
{
    const char *sequence = schema->sequence.count ? schema->sequence.items[0] : NULL;
    size_t count = list_inputs(schema, names);

    for (size_t i = 0; i <= schema->key.count + schema->snapshot_by.count; i++) {
        const char *name = i < schema->key.count ? schema->key.items[i]
                           : i == schema->key.count
                               ? sequence
                               : schema->snapshot_by.items[i - schema->key.count - 1];
        bool is_listed =
            !name || schema_system_column(schema, name) || query_item(&schema->query, name);

        for (size_t listed = 0; listed < count && !is_listed; listed++)
            is_listed = name_index_find(&resolver->index, names[listed]) ==
                        header_resolver_find(resolver, name);
        if (!is_listed)
            names[count++] = slice_of(name);
    }
    if (!count && resolver->known_count)
        names[count++] = resolver->known_names[0].name;
    return count;
}

/* Gives the reader's request its lists of names. */
static int share_names(struct header_resolver *resolver, const struct schema *schema,
                       const struct column_set *columns)
{
    struct read_request *request = &resolver->request;
    const size_t most = 2 * resolver->known_count + 2 * schema->key.count + schema->fields.count +
                        schema->column_count + schema->mapping_count +
                        2 * schema->query.input_count + schema->snapshot_by.count +
                        2 * schema->rename_count + 3;
    struct slice *end = resolver->names = memory_new(most * sizeof *end);

    if (!end)
        return ENOMEM;
    request->known_names = end;
    for (size_t i = 0; i < resolver->known_count; i++)
        end[request->known_count++] = resolver->known_names[i].name;
    request->known_count += list_former(schema, end + request->known_count);
    request->defined_names = end += request->known_count;
    request->defined_count = list_defined(schema, end);
    request->least_names = end += request->defined_count;
    request->least_count = list_least(resolver, schema, end);
    request->names = end += request->least_count;
    if (resolver->options.header || resolver->options.format == FORMAT_FIXED ||
        resolver->options.format == FORMAT_JSONL)
        return 0;

    if (resolver->leader && (schema->reading.header || schema->is_from_as_read)) {
        request->names = resolver->fallback.names;
        request->name_count = resolver->fallback.name_count;
    } else {
        request->name_count = schema->fields.count ? list_names(&schema->fields, end)
                                                   : list_supplied(resolver, schema, columns, end);
    }
    return request->name_count
               ? 0
               : error_set(EBADMSG, "with header = false, schema.sql must list the columns: "
                                    "CREATE TABLE t (id text, name text)");
}

static int load_stored(struct header_resolver *resolver, const struct resolver_request *request)
{
    const struct input_range *range = request->range;
    const struct reading *reading = &request->reading;

    int err = definition_load(request->kv, request->table, range->read_under, &resolver->leader);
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
    if (!err)
        err = meta_blob_get_compressed(request->kv, request->table, range->edits, &resolver->edits);
    resolver->known.data = reading->data;
    resolver->known.other_lines = buffer_slice(&resolver->other_lines);
    return err;
}

bool header_resolver_is_data_member(const void *schema, const char *name)
{
    return schema_is_data_name(schema, name) ||
           (name[0] != '.' && name[0] != '_' && schema_is_default_name(schema, name));
}

int header_resolver_open(struct header_resolver *resolver, const struct resolver_request *request)
{
    const struct schema *schema = request->definition->schema;
    const struct input_range *range = request->range;
    /* Formats 1 and 2 can record only that a file was CSV. */
    const bool is_old_store = kv_encoding(request->kv) != SERIAL_TAGGED;

    int err = load_stored(resolver, request);
    if (!err)
        err = gather_known_names(resolver, schema, request->columns);
    if (err)
        return err;

    const struct schema *form = resolver->form =
        resolver->leader ? resolver->leader->schema : schema;
    resolver->options = resolver->leader ? schema_options_under(schema, form) : schema->reading;
    resolver->options.has_format |= is_old_store;
    if (request->is_only_start || range->edits) {
        resolver->options.trailer = NULL;
        resolver->options.skip_footer = 0;
    }
    if (range->edits)
        return edited_reader_open(&resolver->file.reader, request->input,
                                  buffer_slice(&resolver->edits), request->part);
    resolver->request = (struct read_request){
        .input = request->input,
        .options = &resolver->options,
        .has_key = schema->key.count != 0,
        .score_line = score_header,
        .score_context = resolver,
        .ignores_other_names = schema->new_columns == NEW_COLUMNS_IGNORE,
        .continues = range->before.dialect ? &resolver->continues : NULL,
        .lines_before = range->before.lines,
        .has_records_before = range->before.records != 0,
        .has_made_up_header = request->is_append_fragment,
        .fallback = range->fallback ? &resolver->fallback : NULL,
        .known = request->reading.dialect ? &resolver->known : request->known,
        .scratch_directory = request->scratch_directory,
        .uses_first_rules = is_old_store,
    };

    const struct file_naming naming = {
        .name = request->path,
        .opens_archives =
            (form->files.count || form->converter) && !is_old_store && !request->is_unpacked,
        .is_converted = form->converter != NULL,
        .is_data_name = header_resolver_is_data_member,
        .context = form,
    };
    err = share_names(resolver, schema, request->columns);
    return err ? err
               : file_reader_open(&resolver->file, &resolver->request, &naming,
                                  request->finds_all_names);
}

void header_resolver_release(struct header_resolver *resolver)
{
    file_reader_close(&resolver->file);
    definition_release(resolver->leader);
    dialect_release(&resolver->continues);
    dialect_release(&resolver->fallback);
    dialect_release(&resolver->known.dialect);
    buffer_release(&resolver->other_lines);
    buffer_release(&resolver->edits);
    name_index_release(&resolver->index);
    memory_free(resolver->known_names);
    memory_free(resolver->names);
    *resolver = (struct header_resolver){0};
}
