/* Finds the likeliest way to split a line that may be the header: its delimiter and spacing. */
#ifndef FORMAT_CSV_CANDIDATE_H
#define FORMAT_CSV_CANDIDATE_H

#include "format/csv/splitter.h"

struct csv_search {
    const struct read_request *request;
    struct csv_splitter *splitter;
    char delimiter; /* 0 until an option or a sep= line gives it */
};

/* A line that is not blank. At the end of the search, `size` is 0. */
struct csv_line {
    struct csv_cursor start;
    size_t size;
    char delimiters[sizeof CSV_DELIMITERS]; /* those worth trying */
    bool may_be_spaced;
};

/* The result of parsing a line with one syntax. It has no fields if that syntax does not fit. */
struct csv_candidate {
    struct csv_cursor start;
    struct csv_syntax syntax;
    struct header_score score;
    size_t field_count;
    size_t filled_count;
    size_t width; /* without the empty fields at its end */
    bool well_quoted;
    size_t support; /* how many of the records after it have as many fields */
};

/* Takes the next line that is not noise, unless the cursor passes the offset `limit` first. */
int csv_next_line(struct csv_search *search, struct csv_cursor *cursor, uint64_t limit,
                  struct csv_line *line);

/* Reads a line as spaced if a space follows each of its separators. */
int csv_read_with(struct csv_search *search, const struct csv_line *line, char delimiter,
                  struct csv_candidate *candidate);

/*
 * Finds the most likely way to parse a line. `*rival` is a delimiter that does equally well, or 0.
 * With `sample`, the field counts of the following records are considered too.
 */
int csv_read_best(struct csv_search *search, const struct csv_line *line, bool sample,
                  struct csv_candidate *best, char *rival);

/* Positive if `a` looks more like the header. */
int csv_compare_score(struct header_score a, struct header_score b);

#endif
