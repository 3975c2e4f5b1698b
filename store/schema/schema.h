/*
 * A table's definition, as parsed from schema.sql. It never changes, so threads may share it. It is
 * stored in this form, so the numbers of the enums here must stay as they are.
 */
#ifndef SCHEMA_SCHEMA_H
#define SCHEMA_SCHEMA_H

#include "base/serial.h"
#include "format/options.h"
#include "schema/query.h"
#include "value/collation.h"
#include "value/value.h"

enum {
    SCHEMA_SIZE_MAX = 1 << 20,
    SCHEMA_KEY_COLUMNS_MAX = 32, /* applies separately to key, sequence and partitioning */
};

/* Values that come from the delivery and not from a field. */
enum system_column {
    SYSTEM_NONE,
    SYSTEM_COMMIT_TIME,
    SYSTEM_EVENT_DATE,
    SYSTEM_FILE_NAME,
    SYSTEM_ROW_NUMBER,
    SYSTEM_OCCURRENCE,
};

struct name_list {
    char **items;
    size_t count;
};

struct declared_column {
    char *name;
    struct type type;
    enum collation collation; /* implied by its SQL type, however the column is used */
    bool not_null;
    char *default_value; /* in its stored spelling; NULL for none */
    char *date_format;   /* or NULL */
    char *null_words;    /* its own, with a line feed after each; or NULL */
    bool is_only_input;  /* it is a fixed-width field that SELECT leaves out */
};

struct mapping {
    char *source; /* a file's column, or a system column's name with its `$` */
    char *target;
};

enum delete_test {
    DELETE_NEVER,
    DELETE_IF_TRUE,     /* c, c = 1, c = true */
    DELETE_IF_FALSE,    /* c = 0, c = false, NOT c; an empty value does not delete */
    DELETE_IF_ONE_OF,   /* c = 'D', c IN ('d', 'x') */
    DELETE_IF_NOT_NULL, /* c IS NOT NULL */
};

enum new_columns {
    NEW_COLUMNS_ADD,
    NEW_COLUMNS_IGNORE,
    NEW_COLUMNS_FAIL,
};

/* What becomes of a file whose last line has no line end. */
enum final_newline {
    FINAL_NEWLINE_USUAL, /* it is held if it shows other signs of having been cut short */
    FINAL_NEWLINE_REQUIRED,
    FINAL_NEWLINE_OPTIONAL,
};

struct guard_limit {
    double percent;
    bool is_set; /* false if `percent` is the default */
};

/*
 * Where a clause names a declared column or a mapping's target, the name is spelled here exactly
 * as it is there. System columns keep their `$` and are in lower case.
 */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one to a table */
struct schema {
    struct slice text; /* that it was parsed from, and which it does not own */
    struct declared_column *columns;
    size_t column_count;
    struct mapping *mappings;
    size_t mapping_count;
    struct mapping *renames; /* FORMERLY: from an earlier name to a declared column */
    size_t rename_count;

    struct name_list key; /* empty: the table is append-only */
    struct name_list sequence;
    struct name_list partitioning;
    char *from; /* the last part of FROM's name, or NULL */

    bool is_from_as_read;
    enum delete_test delete_test;
    char *delete_column;
    struct name_list delete_values;

    bool snapshot;
    struct name_list snapshot_by;
    bool partial;
    char *keep; /* or NULL. It is among the null words too. */
    bool versions;
    bool has_occurrence; /* the key's last column is $occurrence */
    struct guard_limit max_delete;
    struct guard_limit max_reject;
    enum final_newline final_newline;
    enum new_columns new_columns;
    bool has_ignore_changes; /* if false, changes to the sequence columns are ignored */
    struct name_list ignore_changes;
    char *soft_delete; /* or NULL */
    bool allow_empty_key_parts;
    struct name_list files;  /* globs; empty for the default ones */
    char *done_marker;       /* or NULL */
    char *directory_marker;  /* or NULL */
    struct name_list fields; /* of a file without a header; empty for the columns */
    char *converter;         /* or NULL */
    bool trim;
    struct name_list null_words;
    bool expires;
    uint64_t retain_days;
    uint64_t settle;       /* how long a file must be unchanged to be delivered; 0: at its close */
    uint64_t expect_every; /* how long until a table with no delivery is overdue; 0: never */

    struct query query;
    struct read_options reading;
    struct value_options values;

    /* What the text asks for that is not enforced, as a phrase for the batch's message; or NULL. */
    char *unenforced;
};

extern const struct serial_type schema_type;

void schema_destroy(struct schema *schema);

/* Whether a file with this base name is a data file. A NULL `schema` means the defaults. */
bool schema_is_data_name(const struct schema *schema, const char *name);

/* Whether a name ends as data files do when the `files` option is not set. */
bool schema_is_default_name(const struct schema *schema, const char *name);

/* For a file that is not a data file: the option that would make it one, if that seems meant. */
const char *schema_advise_on_name(const struct schema *schema, const char *name);

static inline bool schema_has_delete(const struct schema *schema)
{
    return schema->delete_column || schema->query.delete_when;
}

/* How the definition writes a node. */
static inline struct slice schema_source_of(const struct schema *schema,
                                            const struct expr_node *node)
{
    return (struct slice){schema->text.data + node->source_offset, node->source_size};
}

/* The declared column of exactly this name, or NULL. */
const struct declared_column *schema_column(const struct schema *schema, const char *name);

enum system_column system_column_of(const char *name);
const char *system_column_name(enum system_column system);

/* Adds an expression to a message, as the definition writes it but on one line. */
void schema_add_expression(const struct schema *schema, uint32_t root, struct buffer *out);

/* The system column that a name in a clause stands for: itself, or one that is given that name. */
enum system_column schema_system_column(const struct schema *schema, const char *name);

/* The type that the definition gives a column, which is text if it gives none. */
struct type schema_column_type(const struct schema *schema, const char *name);

/* Whether a difference in this column alone is no change to a row. */
bool schema_ignores_changes(const struct schema *schema, struct slice column);

/* Whether one of the names matches, if only loosely. */
bool name_list_has(const struct name_list *list, struct slice name);

/* The column whose earlier name this is, if only loosely; or NULL. */
const char *schema_new_name(const struct schema *schema, struct slice former);

/* The options by which a follower reads a file that its leader has read. */
struct read_options schema_options_under(const struct schema *follower,
                                         const struct schema *leader);

#endif
