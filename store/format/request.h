/* What a reader is asked to read, and what it is told of the table and of the file so far. */
#ifndef FORMAT_REQUEST_H
#define FORMAT_REQUEST_H

#include "format/dialect.h"
#include "format/input.h"
#include "format/reader.h"

/* How much a line looks like the table's header. */
struct header_score {
    size_t known;   /* how many of its fields name a column that the table knows */
    bool every_key; /* the table has a key, and the line names all of its columns */
};

/* What an earlier reading of the same bytes found. */
struct known_reading {
    struct dialect dialect;
    struct data_layout data;
    struct slice other_lines; /* as in struct reader_summary */
};

/* Everything that it points to must outlive the reader. */
struct read_request {
    struct byte_input input;
    const struct read_options *options;

    bool has_key;
    struct header_score (*score_line)(void *context, const struct slice *fields, size_t count);
    void *score_context;

    bool ignores_other_names; /* a field whose name the table does not know is not loaded */

    /* Every name that the table knows. */
    const struct slice *known_names;
    size_t known_count;
    const struct slice *defined_names; /* those of them that the definition gives */
    size_t defined_count;
    const struct slice *least_names; /* to assume for a JSON file that has no object */
    size_t least_count;

    /* With header = false: the names of the fields, in order. */
    const struct slice *names;
    size_t name_count;

    /* Set when the input continues a file at the start of a record: that file's dialect. */
    const struct dialect *continues;
    /* The physical lines that come before the input. */
    uint64_t lines_before;
    bool has_records_before;
    bool has_made_up_header; /* by file_add_head, so the rows have no say in the dialect */
    /* If set, a file whose first line names no known column is all data, under this header. */
    const struct dialect *fallback;
    /* If set, nothing is detected, and records other than those that it describes are refused. */
    const struct known_reading *known;

    enum compression_set compressions; /* that the input's first bytes may announce */
    int scratch_directory;

    /*
     * A store of format 1 or 2 does not keep how it read a file, and finds that again. So there a
     * header is found by the rules of those formats' releases, which must never change.
     */
    bool uses_first_rules;
};

#endif
