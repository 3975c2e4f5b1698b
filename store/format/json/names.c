#include "format/json/names.h"

#include "base/error.h"
#include "base/memory.h"

enum {
    /* Nulls for objects, and the table's own names, are paths but may not become fields. */
    PATHS_MAX = 3 * COLUMNS_MAX
};

/* Why a path is in the survey. */
enum {
    SEEN_VALUE = 1,
    SEEN_NULL = 2,
    SEEN_NULL_ABOVE = 4, /* it is a name of the table, spelled as there, which the file empties */
    SEEN_OBJECT = 8,
};

struct json_path {
    struct slice name;
    unsigned seen;
};

static int refuse_width(void)
{
    return error_set(EBADMSG, "the objects have over 4,096 different keys, which is the limit of "
                              "columns; put what varies in an array, or in values");
}

static int add_path(struct json_survey *survey, struct slice name, unsigned seen)
{
    const size_t place = name_index_find_exact(&survey->index, name);

    if (place != NAME_UNKNOWN) {
        survey->paths[place].seen |= seen;
        return 0;
    }
    if (survey->count == PATHS_MAX)
        return refuse_width();
    if (memory_grow(&survey->paths, &survey->capacity, survey->count + 1, sizeof *survey->paths))
        return ENOMEM;
    name.data = memory_copy(name.data, name.size);
    if (!name.data)
        return ENOMEM;
    survey->paths[survey->count] = (struct json_path){name, seen};
    return name_index_add(&survey->index, name, survey->count++);
}

int json_survey_add_name(struct json_survey *survey, struct slice name)
{
    return add_path(survey, name, SEEN_VALUE);
}

/* Shortens a path to that of the object around it. False if there is none. */
static bool go_to_parent(struct slice *path)
{
    const char *dot = path->size ? memrchr(path->data, '.', path->size) : NULL;

    if (dot)
        path->size = (size_t)(dot - path->data);
    return dot != NULL;
}

bool json_is_at_or_below(struct slice name, struct slice path)
{
    while (!name_matches_loosely(name, path))
        if (!go_to_parent(&name))
            return false;
    return true;
}

static unsigned seen_as(const struct json_value *value)
{
    return value->kind == JSON_NULL     ? SEEN_NULL
           : value->kind == JSON_OBJECT ? SEEN_OBJECT
                                        : SEEN_VALUE;
}

static bool is_new(const struct json_survey *survey, const struct json_value *value)
{
    const size_t place = name_index_find_exact(&survey->index, value->path);

    return place == NAME_UNKNOWN || !(survey->paths[place].seen & seen_as(value));
}

static void add_value(void *context, const struct json_value *value)
{
    struct json_survey *survey = context;
    const struct read_request *request = survey->request;

    if (survey->error || !is_new(survey, value))
        return;
    survey->error = add_path(survey, value->path, seen_as(value));
    for (size_t i = 0; seen_as(value) != SEEN_VALUE && i < request->known_count && !survey->error;
         i++)
        if (value->kind == JSON_NULL ? json_is_at_or_below(request->known_names[i], value->path)
                                     : name_matches_loosely(request->known_names[i], value->path))
            survey->error = add_path(survey, request->known_names[i], SEEN_NULL_ABOVE);
}

struct look {
    const struct json_survey *survey;
    bool has_news;
};

static void look_at_value(void *context, const struct json_value *value)
{
    struct look *look = context;

    look->has_news |= is_new(look->survey, value);
}

int json_survey_add_record(struct json_survey *survey, struct json_flattener *flattener,
                           struct slice raw)
{
    struct look look = {survey};

    /* Only its end shows whether a record is an object, and only then may it bring columns. */
    int error = json_flatten(flattener, raw, look_at_value, &look);
    if (!error && look.has_news && !flattener->fault[0])
        error = json_flatten(flattener, raw, add_value, survey);
    return error ? error : survey->error;
}

static int add_parents(struct name_index *parents, struct slice path)
{
    int error = 0;

    while (!error && go_to_parent(&path))
        error = name_index_add(parents, path, 0);
    return error;
}

/* A null for an object is no field, nor is a name of the table that the file spells otherwise. */
static int list_fields(const struct json_survey *survey, struct slice *names, size_t *count)
{
    struct name_index parents = {0};
    struct name_index spelled = {0};
    int error = 0;

    for (size_t i = 0; i < survey->count && !error; i++)
        error = add_parents(&parents, survey->paths[i].name);
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < survey->count && !error; i++) {
            const struct json_path *path = &survey->paths[i];
            const bool is_own =
                (path->seen & SEEN_VALUE) ||
                ((path->seen & SEEN_NULL) && name_index_find(&parents, path->name) == NAME_UNKNOWN);

            if (pass == 0 && is_own)
                error = name_index_add(&spelled, path->name, 0);
            else if (pass == 1 &&
                     (is_own || ((path->seen & SEEN_NULL_ABOVE) &&
                                 name_index_find(&spelled, path->name) == NAME_UNKNOWN)))
                names[(*count)++] = path->name;
        }
    }
    name_index_release(&parents);
    name_index_release(&spelled);
    return error;
}

static int refuse_empty(void)
{
    return error_set(EBADMSG, "the file has no JSON object with a value; it needs one on each "
                              "line, as jq -c writes them, or one array of them");
}

int json_survey_conclude(const struct json_survey *survey, struct dialect *dialect)
{
    const struct read_request *request = survey->request;
    size_t count = 0;

    if (!survey->count && !request->least_count)
        return refuse_empty();
    if (!survey->count)
        return dialect_set_names(dialect, request->least_names, request->least_count);

    struct slice *names = memory_new(survey->count * sizeof *names);
    int error = names ? list_fields(survey, names, &count) : ENOMEM;
    if (!error && !count)
        error = refuse_empty();
    if (!error)
        error = count > COLUMNS_MAX ? refuse_width() : dialect_set_names(dialect, names, count);
    memory_free(names);
    return error;
}

void json_survey_release(struct json_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        memory_free((char *)survey->paths[i].name.data);
    memory_free(survey->paths);
    name_index_release(&survey->index);
}

int json_names_init(struct json_names *names, const struct read_request *request,
                    const struct dialect *dialect)
{
    int error = 0;

    for (size_t i = 0; i < dialect->name_count && !error; i++) {
        error = name_index_add(&names->fields, dialect->names[i], i);
        if (!error)
            error = add_parents(&names->parents, dialect->names[i]);
    }
    for (size_t i = 0; i < request->known_count && !error; i++) {
        const struct slice name = request->known_names[i];

        if (name_index_find(&names->fields, name) != NAME_UNKNOWN)
            continue;
        error = name_index_add(&names->uncovered, name, 0);
        if (!error)
            error = name_index_add(&names->lacking, name, 0);
        if (!error)
            error = add_parents(&names->uncovered, name);
    }
    return error;
}

void json_names_release(struct json_names *names)
{
    name_index_release(&names->fields);
    name_index_release(&names->parents);
    name_index_release(&names->uncovered);
    name_index_release(&names->lacking);
}

bool json_names_cover_null(const struct json_names *names, struct slice path, bool is_field)
{
    return (is_field || name_index_find(&names->parents, path) != NAME_UNKNOWN) &&
           (!names->uncovered.count || name_index_find(&names->uncovered, path) == NAME_UNKNOWN);
}

int json_list_kept_whole(struct name_index *paths, const struct read_request *request,
                         size_t *twice)
{
    struct name_index parents = {0};
    int error = 0;

    for (size_t i = 0; i < request->defined_count && !error; i++)
        error = add_parents(&parents, request->defined_names[i]);
    for (size_t i = 0; i < request->defined_count && !error; i++) {
        const bool is_parent = name_index_find(&parents, request->defined_names[i]) != NAME_UNKNOWN;

        *twice += is_parent;
        error = name_index_add(paths, request->defined_names[i],
                               is_parent ? JSON_WHOLE_AND_PARTS : JSON_ONLY_WHOLE);
    }
    name_index_release(&parents);
    return error;
}
