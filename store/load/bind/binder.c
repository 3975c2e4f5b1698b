#include "load/bind/binder.h"

#include <errno.h>

#include "base/error.h"

static int refuse_twice(size_t first, size_t second, struct slice name)
{
    return error_set(EBADMSG,
                     "the header gives the column \"%s\" twice, as fields %zu and %zu; rename or "
                     "remove one",
                     slice_escape(name).string, first + 1, second + 1);
}

static int check_distinct(const struct binder *binder)
{
    const struct slice *names = binder->header->names;
    struct name_index seen = {0};
    int err = 0;

    for (size_t i = 0; i < binder->header->name_count && !err; i++) {
        size_t earlier = name_index_find_exact(&seen, names[i]);

        if (binder->binding->schema->new_columns == NEW_COLUMNS_IGNORE &&
            name_index_find(&binder->resolver->index, names[i]) == NAME_UNKNOWN)
            continue;
        err = earlier == NAME_UNKNOWN ? name_index_add(&seen, names[i], i)
                                      : refuse_twice(earlier, i, names[i]);
    }
    name_index_release(&seen);
    return err;
}

/* Matches exact names first. A loose match for a name that is matched exactly stays unmatched. */
static int match_fields(struct binder *binder)
{
    const struct header_resolver *resolver = binder->resolver;
    const struct slice *names = binder->header->names;

    for (size_t i = 0; i < binder->header->name_count; i++) {
        size_t known = name_index_find_exact(&resolver->index, names[i]);

        binder->field_names[i] = known;
        if (known == NAME_UNKNOWN)
            continue;
        if (binder->name_fields[known] != NO_FIELD)
            return refuse_twice(binder->name_fields[known], i, resolver->known_names[known].name);
        binder->name_fields[known] = i;
    }
    for (size_t i = 0; i < binder->header->name_count; i++) {
        size_t known = name_index_find(&resolver->index, names[i]);

        if (binder->field_names[i] != NAME_UNKNOWN || known >= resolver->known_count)
            continue;
        size_t rival = binder->name_fields[known];
        if (rival == NO_FIELD) {
            binder->field_names[i] = known;
            binder->name_fields[known] = i;
        } else if (binder->header->format == FORMAT_JSONL) {
            return error_set(EBADMSG,
                             "the keys \"%s\" and \"%s\" could both be the column \"%s\"; spell it "
                             "in one way, or declare each in schema.sql",
                             slice_escape(names[rival]).string, slice_escape(names[i]).string,
                             slice_escape(resolver->known_names[known].name).string);
        } else if (name_index_find_exact(&resolver->index, names[rival]) != known) {
            return refuse_twice(rival, i, resolver->known_names[known].name);
        }
    }
    return 0;
}

int binder_match(struct binder *binder)
{
    const int err = check_distinct(binder);

    return err ? err : match_fields(binder);
}

size_t binder_find_supplier(const struct binder *binder, size_t known)
{
    const struct known_name *wanted = &binder->resolver->known_names[known];

    if (wanted->system)
        return NO_FIELD;
    if (wanted->source != NAME_UNKNOWN &&
        (wanted->is_source || binder->name_fields[wanted->source] != NO_FIELD))
        return binder->name_fields[wanted->source];
    return binder->name_fields[known];
}

size_t binder_add(struct binder *binder, struct bound_column column)
{
    binder->binding->bound[binder->binding->bound_count] = column;
    return binder->binding->bound_count++;
}

size_t binder_bind_name(struct binder *binder, const char *name)
{
    enum system_column system = system_column_of(name);

    if (system)
        return binder_add(binder,
                          (struct bound_column){slice_of(name), NO_FIELD, .system = system});

    size_t known = header_resolver_find(binder->resolver, name);
    if (binder->name_columns[known] != NO_FIELD)
        return binder->name_columns[known];

    const struct declared_column *declared = schema_column(binder->binding->schema, name);
    struct bound_column column = {slice_of(name), binder_find_supplier(binder, known)};
    if (declared && declared->is_only_input)
        bound_column_declare(&column, declared);
    return binder->name_columns[known] = binder_add(binder, column);
}

size_t binder_add_input(struct binder *binder, const char *name)
{
    struct bound_column input = {slice_of(name), NO_FIELD, system_column_of(name),
                                 .is_input = true};

    if (!input.system) {
        const size_t known = header_resolver_find(binder->resolver, name);

        input.field = binder_find_supplier(binder, known);
        input.system = binder->resolver->known_names[known].system;
    }
    return binder_add(binder, input);
}
