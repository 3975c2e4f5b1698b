#include "load/bind/header_resolver.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "storage/table/meta_blob.h"

static int add_term(struct reading *reading, struct text name)
{
    if (memory_grow(&reading->terms, &reading->term_capacity, reading->term_count + 1,
                    sizeof *reading->terms))
        return ENOMEM;
    reading->terms[reading->term_count] = (struct term){.name = name, .source = NAME_UNKNOWN};
    return name_index_add(&reading->index, name, reading->term_count++);
}

size_t reading_term(const struct reading *reading, const char *name)
{
    return name_index_find(&reading->index, text_of(name));
}

static int add_names(struct reading *reading, char *const *names, size_t count)
{
    int err = 0;

    for (size_t i = 0; i < count && !err; i++) {
        if (!names[i] || system_column_of(names[i]))
            continue;

        /* A loose match is made exact, so that terms added later cannot make it ambiguous. */
        size_t term = reading_term(reading, names[i]);
        err = term < reading->term_count ? name_index_add(&reading->index, text_of(names[i]), term)
                                         : add_term(reading, text_of(names[i]));
    }
    return err;
}

static int add_mapping(struct reading *reading, const struct mapping *mapping)
{
    size_t target = reading_term(reading, mapping->target);
    struct text name = text_of(mapping->source);

    reading->terms[target].system = system_column_of(mapping->source);
    if (reading->terms[target].system)
        return 0;

    size_t source = name_index_find_exact(&reading->index, name);
    if (source == NAME_UNKNOWN && name_matches_loosely(name, reading->terms[target].name))
        return name_index_add(&reading->index, name, target);
    if (source == NAME_UNKNOWN) {
        int err = add_term(reading, name);

        if (err)
            return err;
        source = reading->term_count - 1;
        reading->terms[source].is_only_source = true;
    }
    reading->terms[source].is_source = true;
    reading->terms[target].source = source;
    return 0;
}

static int gather_terms(struct reading *reading, const struct schema *schema,
                        const struct layout *layout)
{
    const struct name_list lists[] = {
        schema->key,
        schema->sequence,
        schema->partitioning,
        {(char *[]){schema->delete_column, schema->soft_delete}, 2},
    };
    int err = 0;

    for (size_t i = 0; i < layout->count && !err; i++)
        err = add_term(reading, layout->columns[i].name);
    for (size_t i = 0; i < COUNT_OF(lists) && !err; i++)
        err = add_names(reading, lists[i].items, lists[i].count);
    for (size_t i = 0; i < schema->mapping_count && !err; i++)
        err = add_names(reading, &schema->mappings[i].target, 1);
    for (size_t i = 0; i < schema->mapping_count && !err; i++)
        err = add_mapping(reading, &schema->mappings[i]);

    for (size_t i = 0; i < schema->key.count && !err; i++) {
        struct term *key = &reading->terms[reading_term(reading, schema->key.items[i])];
        uint32_t part = UINT32_C(1) << i;

        reading->all_key_parts |= part;
        key->key_parts |= part;
        if (key->source != NAME_UNKNOWN)
            reading->terms[key->source].key_parts |= part;
    }
    return err;
}

static struct csv_likeness judge_line(void *context, const struct text *fields, size_t count)
{
    const struct reading *reading = context;
    struct csv_likeness likeness = {0};
    uint32_t key_parts = 0;

    for (size_t i = 0; i < count; i++) {
        size_t term = name_index_find(&reading->index, text_trim(fields[i]));

        likeness.known += term != NAME_UNKNOWN;
        if (term < reading->term_count)
            key_parts |= reading->terms[term].key_parts;
    }
    likeness.every_key = key_parts && key_parts == reading->all_key_parts;
    return likeness;
}

/* A soft_delete column that is not declared comes with the first file, and never from it. */
static bool is_supplied(const struct reading *reading, const struct schema *schema,
                        const struct layout *layout, size_t column)
{
    bool is_soft = schema->soft_delete && reading_term(reading, schema->soft_delete) == column;

    return !reading->terms[column].system && (!is_soft || layout->columns[column].is_declared);
}

/* The columns that a file can supply, in order, and then the delete column. */
static int list_headless_names(struct reading *reading, const struct schema *schema,
                               const struct layout *layout)
{
    struct text *names = memory_zeroed(layout->count + 1, sizeof *names);
    size_t count = 0;

    if (!names)
        return ENOMEM;
    reading->request.names = reading->headless_names = names;
    for (size_t i = 0; i < layout->count; i++)
        if (is_supplied(reading, schema, layout, i))
            names[count++] = layout->columns[i].name;
    if (count == 0)
        return error_set(EBADMSG, "with header = false, schema.sql must list the columns: "
                                  "CREATE TABLE t (id text, name text)");
    if (schema->delete_column && reading_term(reading, schema->delete_column) >= layout->count)
        names[count++] = text_of(schema->delete_column);
    reading->request.name_count = count;
    return 0;
}

int reading_open(struct reading *reading, const struct reading_request *request)
{
    const struct schema *schema = request->definition->schema;
    const struct cargo *cargo = request->cargo;

    reading->request = (struct csv_request){
        .input = request->input,
        .options = &schema->csv,
        .has_key = schema->key.count != 0,
        .judge = judge_line,
        .judge_context = reading,
        .continues = cargo->before.dialect ? &reading->continues : NULL,
        .lines_before = cargo->before.lines,
        .fallback = cargo->fallback ? &reading->fallback : NULL,
    };

    int err = gather_terms(reading, schema, request->layout);
    if (!err && !schema->csv.header)
        err = list_headless_names(reading, schema, request->layout);
    if (!err)
        err = document_get_dialect(request->db, request->table, cargo->before.dialect,
                                   &reading->continues);
    if (!err)
        err =
            document_get_dialect(request->db, request->table, cargo->fallback, &reading->fallback);
    return err ? err : csv_reader_new(&reading->reader, &reading->request);
}

void reading_release(struct reading *reading)
{
    if (reading->reader)
        csv_reader_destroy(reading->reader);
    csv_dialect_release(&reading->continues);
    csv_dialect_release(&reading->fallback);
    name_index_release(&reading->index);
    memory_free(reading->terms);
    memory_free(reading->headless_names);
    *reading = (struct reading){0};
}
