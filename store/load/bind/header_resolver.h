/*
 * Opens a reader on delivered bytes, and finds the header by the names that the table knows.
 * Bytes that are read again need no finding, unless their batch is of format 1 or 2.
 */
#ifndef LOAD_BIND_HEADER_RESOLVER_H
#define LOAD_BIND_HEADER_RESOLVER_H

#include "format/file_reader.h"
#include "storage/table/batch.h"
#include "storage/table/column_set.h"
#include "storage/table/definition.h"

/* A name that means something to the table: a column's, or one that the definition uses. */
struct known_name {
    struct slice name;
    size_t source;             /* the known name mapped to this one, or NAME_UNKNOWN */
    enum system_column system; /* or the system column mapped to it */
    uint32_t key_parts;        /* a bit for each key column that a field of this name supplies */
    bool is_source;            /* a mapping's left side names it */
    bool is_only_source;       /* and nothing else does */
};

/* It must not move once it is open. */
struct header_resolver {
    struct known_name *known_names; /* the table's columns come first, in their order */
    size_t known_count;
    size_t known_capacity;
    struct name_index index;
    uint32_t all_key_parts;

    /* The definition that gives the file's form: the table's own, or else its leader's. */
    const struct schema *form;
    struct definition *leader;
    struct read_options options;

    struct slice *names; /* the known names, then any that the request lists */
    struct dialect continues;
    struct dialect fallback;
    struct known_reading known;
    struct buffer other_lines;
    struct buffer edits;
    struct read_request request;
    struct file_reader file;
};

struct resolver_request {
    struct kv *kv;
    uint64_t table;
    const struct definition *definition; /* these two must outlive the resolver */
    const struct column_set *columns;
    const struct input_range *range;
    struct byte_input input;
    struct reading reading;            /* if it is known */
    const struct known_reading *known; /* or this, for a part */
    size_t part;                       /* its place in the list of parts */
    struct slice path;
    int scratch_directory;
    bool is_append_fragment;
    bool finds_all_names; /* see file_reader_open */
    bool is_unpacked;     /* it came out of an archive, so it is not opened as another */
    bool is_only_start;   /* of a file that goes on, so it need not end with a trailer */
};

/* Release it even if this fails. Start one as {0}. */
int header_resolver_open(struct header_resolver *resolver, const struct resolver_request *request);
void header_resolver_release(struct header_resolver *resolver);

/* A data_name_fn for an archive's members. Its context is the schema that gives the file's form. */
bool header_resolver_is_data_member(const void *schema, const char *name);

/* The index in `known_names` of a name that the definition uses. */
size_t header_resolver_find(const struct header_resolver *resolver, const char *name);

#endif
