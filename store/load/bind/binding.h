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
    struct slice fixed;        /* without either, its default, in its stored spelling */
    struct type type;
    enum collation collation;
    const char *date_format; /* these two are as in struct declared_column */
    const char *null_words;
    bool is_declared;
    bool not_null;
    bool is_key;
    bool is_sequence;
    bool is_as_written; /* its field is its value, with nothing to check or change */
};

static inline bool bound_column_is_given(const struct bound_column *column)
{
    return column->field != NO_FIELD || column->system;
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

    size_t key[SCHEMA_KEY_COLUMNS_MAX]; /* these three hold indexes into `bound` */
    size_t sequence[SCHEMA_KEY_COLUMNS_MAX];
    size_t hidden[SCHEMA_KEY_COLUMNS_MAX];
    size_t hidden_count;
    struct uuid_key uuids;
    size_t key_suffix_size; /* as definition_key_suffix_size gives it */
    size_t marker_field;    /* the delete column's, or NO_FIELD */
    const char *marker_null_words;
    size_t soft_column; /* or NO_FIELD */

    const struct dialect *header;
    struct slice shadowed; /* a field that is not loaded because another is mapped to its name */
    bool is_in_order;      /* the first fields are exactly the columns */
    bool key_is_prefix;    /* a row starts with its key, unless that needs quotes */
    bool lacks_required;   /* the file lacks a NOT NULL column that has no default */
    bool compares_dropped; /* a column that the file would compare has been dropped since */
};

/* Gives EBADMSG if the header does not fit the table. Release the binding even on failure. */
int binding_init(struct binding *binding, const struct header_resolver *resolver,
                 const struct definition *definition, const struct column_set *columns);
/*
 * Moves a binding that was made with an earlier set of columns onto `columns`. Columns added since
 * count as missing from the file. Columns dropped since are still validated, but are not stored.
 */
int binding_project(struct binding *binding, const struct column_set *columns,
                    const struct projection *projection);
/* The last step: applies the collations. They are chosen here if the table has never held rows. */
void binding_collate(struct binding *binding, const struct definition *definition,
                     bool has_held_rows);
void binding_release(struct binding *binding);

/* The value of the soft_delete column in a live row, or in a deleted one. */
struct slice binding_soft_flag(const struct binding *binding, bool is_live);

#endif
