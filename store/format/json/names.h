/*
 * The fields of a JSON file: the paths that its objects have, in the order in which they first
 * come. A null also stands for the table's columns below its path, and so empties them. An
 * object empties the column of its own path, which may hold what was once there instead.
 */
#ifndef FORMAT_JSON_NAMES_H
#define FORMAT_JSON_NAMES_H

#include "base/name.h"
#include "format/json/flatten.h"
#include "format/request.h"

/* Gathers the paths. Start one as {request}. */
struct json_survey {
    const struct read_request *request;
    struct json_path *paths;
    size_t count;
    size_t capacity;
    struct name_index index;
    int error;
};

/* Adds a path that is a field for sure. */
int json_survey_add_name(struct json_survey *survey, struct slice name);

/* Adds the paths of a record, if it is an object. An error has no line. */
int json_survey_add_record(struct json_survey *survey, struct json_flattener *flattener,
                           struct slice raw);

/* Gives the dialect its names. */
int json_survey_conclude(const struct json_survey *survey, struct dialect *dialect);
void json_survey_release(struct json_survey *survey);

/* Finds a path's field. It borrows the names, and threads may share it. Start one as {0}. */
struct json_names {
    struct name_index fields;
    struct name_index parents;   /* the paths that have fields below them */
    struct name_index uncovered; /* the paths at or above a name of the table that is no field */
    struct name_index lacking;   /* those names themselves */
};

int json_names_init(struct json_names *names, const struct read_request *request,
                    const struct dialect *dialect);
void json_names_release(struct json_names *names);

/* Whether a name is that of the value at a path, or of one within it. */
bool json_is_at_or_below(struct slice name, struct slice path);

/* Whether a null at this path would have added nothing to the survey. */
bool json_names_cover_null(const struct json_names *names, struct slice path, bool is_field);

/*
 * Lists the paths whose objects are given as text: those that the definition names. Adds to
 * `*twice` the number of them below which it names values too.
 */
int json_list_kept_whole(struct name_index *paths, const struct read_request *request,
                         size_t *twice);

#endif
