#include "format/xlsx/workbook.h"

#include <stdio.h>

#include "base/memory.h"

enum {
    SHEETS_MAX = 16384,
    NAMES_SHOWN_SIZE = 400,
};

struct relationship {
    char *id;
    char *target; /* a part's full name */
};

struct search {
    struct workbook *workbook;
    const char *wanted;
    char main[PART_NAME_SIZE]; /* the workbook's own part; "" while that is being looked for */
    struct relationship *worksheets;
    size_t count;
    size_t capacity;
    size_t sheets;       /* how many the workbook lists */
    struct buffer names; /* of the sheets, for a message */
};

static size_t directory_size(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? (size_t)(slash + 1 - name) : 0;
}

/* A target is relative to the directory of the part that has the relationship. */
static void resolve(const char *source, const char *target, char out[static PART_NAME_SIZE])
{
    size_t kept = target[0] == '/' ? 0 : directory_size(source);

    for (target += target[0] == '/'; target[0] == '.' && strchr(target, '/');
         target = strchr(target, '/') + 1)
        for (kept -= kept && target[1] == '.'; kept && source[kept - 1] != '/';)
            kept--;
    snprintf(out, PART_NAME_SIZE, "%.*s%s", (int)kept, source, target);
}

static int add_worksheet(struct search *search, const char *id, const char *target)
{
    if (search->count == SHEETS_MAX || strlen(id) >= PART_NAME_SIZE)
        return part_refuse("it has too many sheets");
    if (memory_grow(&search->worksheets, &search->capacity, search->count + 1,
                    sizeof *search->worksheets))
        return ENOMEM;

    struct relationship *added = &search->worksheets[search->count++];
    *added =
        (struct relationship){memory_copy(id, strlen(id)), memory_copy(target, strlen(target))};
    return added->id && added->target ? 0 : ENOMEM;
}

static int on_relationship(void *context, const char *name, const char **attributes)
{
    struct search *search = context;
    const struct slice type = slice_of(part_attribute(attributes, "Type"));
    char target[PART_NAME_SIZE];

    if (strcmp(name, "Relationship") != 0)
        return 0;
    resolve(search->main, part_attribute(attributes, "Target"), target);
    if (slice_ends_with(type, "/officeDocument"))
        memcpy(search->workbook->sheet, target, sizeof target);
    else if (slice_ends_with(type, "/sharedStrings"))
        memcpy(search->workbook->strings, target, sizeof target);
    else if (slice_ends_with(type, "/styles"))
        memcpy(search->workbook->styles, target, sizeof target);
    else if (slice_ends_with(type, "/worksheet"))
        return add_worksheet(search, part_attribute(attributes, "Id"), target);
    return 0;
}

static void consider_sheet(struct search *search, const char **attributes)
{
    const char *name = part_attribute(attributes, "name");
    const char *id = part_attribute(attributes, "id");
    const bool is_first = !search->workbook->sheet[0];
    const bool is_exact = search->wanted && strcmp(name, search->wanted) == 0;
    bool is_wanted = is_first && !strstr(part_attribute(attributes, "state"), "idden");

    if (search->wanted)
        is_wanted = is_exact || (is_first && slice_equal_any_case(slice_trim(slice_of(name)),
                                                                  slice_of(search->wanted)));
    if (search->names.size < NAMES_SHOWN_SIZE)
        buffer_printf(&search->names, "%s\"%s\"", search->names.size ? ", " : "",
                      slice_escape(slice_of(name)).string);
    /* A sheet that holds only a chart is no worksheet. */
    for (size_t i = 0; is_wanted && i < search->count; i++)
        if (strcmp(search->worksheets[i].id, id) == 0)
            snprintf(search->workbook->sheet, PART_NAME_SIZE, "%s", search->worksheets[i].target);
}

static int on_workbook_element(void *context, const char *name, const char **attributes)
{
    struct search *search = context;

    if (strcmp(name, "workbookPr") == 0) {
        const char *flag = part_attribute(attributes, "date1904");

        search->workbook->counts_from_1904 |= strcmp(flag, "1") == 0 || strcmp(flag, "true") == 0;
    }
    if (strcmp(name, "sheet") != 0)
        return 0;
    consider_sheet(search, attributes);
    return ++search->sheets > SHEETS_MAX ? part_refuse("it has too many sheets") : 0;
}

static int read_parts(struct search *search, const struct package *package)
{
    static const struct part_handlers relationships = {on_relationship};
    static const struct part_handlers elements = {on_workbook_element};
    char *found = search->workbook->sheet;
    char name[2 * PART_NAME_SIZE];

    int error = part_parse(package, "_rels/.rels", &relationships, search);
    if (error || !found[0])
        return error ? error : error_plain(ENOENT);
    memcpy(search->main, found, PART_NAME_SIZE);
    if (slice_ends_with(slice_of(search->main), ".bin"))
        return error_set(EBADMSG, "the file is a binary workbook (.xlsb); save it as .xlsx");

    const size_t directory = directory_size(search->main);
    snprintf(name, sizeof name, "%.*s_rels/%s.rels", (int)directory, search->main,
             search->main + directory);
    error = part_parse(package, name, &relationships, search);
    found[0] = '\0';
    return error ? error : part_parse(package, search->main, &elements, search);
}

int workbook_read(struct workbook *workbook, const struct package *package, const char *sheet)
{
    struct search search = {workbook, sheet};

    *workbook = (struct workbook){0};

    int error = read_parts(&search, package);
    if (error == ENOENT || (!error && !search.sheets))
        error = error_set(EBADMSG, "the file is a zip archive, but no Excel workbook; save it as "
                                   ".xlsx, or name it .zip if it is an archive");
    else if (!error && !workbook->sheet[0] && sheet)
        error = error_set(EBADMSG,
                          "the workbook has no worksheet \"%s\"; set sheet to one of its own: %s",
                          slice_escape(slice_of(sheet)).string, buffer_string(&search.names));
    else if (!error && !workbook->sheet[0])
        error = error_set(EBADMSG,
                          "the workbook has no visible worksheet; set sheet to one of its own: %s",
                          buffer_string(&search.names));
    for (size_t i = 0; i < search.count; i++) {
        memory_free(search.worksheets[i].id);
        memory_free(search.worksheets[i].target);
    }
    memory_free(search.worksheets);
    buffer_release(&search.names);
    return error;
}
