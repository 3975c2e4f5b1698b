/* How one file's fields become the table's columns, key, sequence and delete marker. */
#ifndef LOAD_BIND_BINDING_H
#define LOAD_BIND_BINDING_H

#include "load/bind/header_resolver.h"
#include "storage/table/uuid_key.h"

#define NO_FIELD SIZE_MAX

/* One value that each row needs. */
struct bound_column {
    struct slice name;
    size_t field;              /* its index in a record, or NO_FIELD */
    enum system_column system; /* without a field, the system column that supplies it */
    uint32_t expression;       /* or the expression that computes it */
    struct slice fixed;        /* without any of them, its default, in its stored spelling */
    struct type type;
    enum collation collation;
    const char *date_format; /* these two are as in struct declared_column */
    const char *null_words;
    bool is_declared;
    bool not_null;
    bool is_key;
    bool is_sequence;
    bool is_retyped;     /* in an undo: the table's column has another type by now */
    bool is_as_written;  /* its field is its value, with nothing to check or change */
    bool is_of_delivery; /* it is computed from system columns, and from no field */
    bool is_input;       /* it is read by expressions or as the delete marker, and is not cleaned */
    size_t item;         /* one more than its number in SELECT; or 0 */
};

static inline bool bound_column_is_given(const struct bound_column *column)
{
    return column->field != NO_FIELD || column->system || column->expression;
}

/* Takes over how the definition says that a column's values are read. */
static inline void bound_column_declare(struct bound_column *column,
                                        const struct declared_column *declared)
{
    column->is_declared = true;
    column->type = declared->type;
    column->date_format = declared->date_format;
    column->null_words = declared->null_words;
    if (declared->default_value)
        column->fixed = slice_of(declared->default_value);
}

/* What an update does with a column. */
enum update_policy {
    POLICY_COMPARE, /* takes the new value, and a difference is a change */
    POLICY_IGNORE,  /* takes the new value, but only if something else changes */
    POLICY_KEEP,    /* keeps the stored value, as for a column that the file lacks */
};

struct binding {
    const struct schema *schema;
    struct column_set *columns; /* the table's, with the columns that the file brings */
    size_t old_count;           /* how many it had before */

    struct bound_column *bound; /* one for each column, then any that are used but not shown */
    size_t bound_count;
    enum update_policy *policies;

    size_t key[SCHEMA_KEY_COLUMNS_MAX]; /* these four hold indexes into `bound` */
    size_t sequence[SCHEMA_KEY_COLUMNS_MAX];
    size_t scope[SCHEMA_KEY_COLUMNS_MAX]; /* snapshot_by */
    size_t hidden[SCHEMA_KEY_COLUMNS_MAX];
    size_t hidden_count;
    struct uuid_key uuids;
    size_t key_suffix_size; /* as definition_key_suffix_size gives it */
    size_t first_input;     /* the query's inputs are bound in their order, from here */
    size_t marker;          /* the delete column, or NO_FIELD */
    size_t soft_column;     /* or NO_FIELD */

    const struct dialect *header;
    struct slice shadowed; /* a field that is not loaded because another is mapped to its name */
    bool is_in_order;      /* the first fields are exactly the columns */
    bool key_is_prefix;    /* a row starts with its key, unless that needs quotes */
    bool lacks_required;   /* the file lacks a NOT NULL column that has no default */
    bool has_retyped;
    bool compares_dropped; /* a column that the file would compare has been dropped since */
};

static inline const struct bound_column *binding_input(const struct binding *binding,
                                                       const struct expr_node *input)
{
    return &binding->bound[binding->first_input + input->index];
}

/* The first column that an expression reads and the file lacks, or NULL. */
static inline const struct bound_column *binding_find_lacking(const struct binding *binding,
                                                              uint32_t root, bool even_optional)
{
    for (const struct expr_node *input = NULL;
         (input = query_next_input(&binding->schema->query, root, input));)
        if ((even_optional || !input->is_optional) &&
            !bound_column_is_given(binding_input(binding, input)))
            return binding_input(binding, input);
    return NULL;
}

/* A column that DELETE WHEN reads and the file lacks, or NULL. */
static inline const struct bound_column *binding_find_lacking_marker(const struct binding *binding)
{
    if (binding->marker == NO_FIELD)
        return binding_find_lacking(binding, binding->schema->query.delete_when, false);
    return bound_column_is_given(&binding->bound[binding->marker])
               ? NULL
               : &binding->bound[binding->marker];
}

/* The value of the soft_delete column in a live row, or in a deleted one. */
struct slice binding_soft_flag(const struct binding *binding, bool is_live);

#endif
