/* Finds options under which some files can be read, and what their columns hold. */
#ifndef SUGGEST_SURVEY_H
#define SUGGEST_SURVEY_H

#include "base/name.h"
#include "suggest/column_survey.h"
#include "suggest/sample_file.h"

struct survey {
    char *const *paths;
    size_t path_count;
    struct sample_form form;

    struct column_survey *columns; /* which own their names */
    size_t column_count;
    size_t column_capacity;
    struct name_index names;

    enum file_format format;
    bool has_many_formats;
    char delimiter;        /* if every file has the same; else 0 */
    struct buffer members; /* the names of the data files in archives, each with a NUL */

    uint64_t rows;
    uint64_t faults; /* records that would be rejected */
    uint64_t short_rows;
    uint64_t footer;      /* how many records end each file and are no rows; 0 if they differ */
    struct buffer doubts; /* lines of comment */
};

/* Set the paths, and all else to 0. Release it after a failure too. */
int survey_run(struct survey *survey);
void survey_release(struct survey *survey);

#endif
