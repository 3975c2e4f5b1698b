#include "format/csv/repeated_header.h"

#include <errno.h>

#include "format/csv/names.h"

enum {
    SHORT_NAME_MAX = 5 /* in another case, names this short also occur as values: ID, EMAIL */
};

/* Bytes that are ignored when names are compared. A form feed starts a printed page. */
static const uint8_t ignored[256] = {
    [' '] = true, ['\t'] = true, ['\f'] = true, ['_'] = true, ['-'] = true,
};

/* Takes the next byte of a name that is not ignored, in lower case; 0 at the end. */
static inline char take_letter(struct slice *name)
{
    while (name->size) {
        char byte = name->data[0];

        *name = slice_after(*name, 1);
        if (!ignored[(unsigned char)byte])
            return char_lower(byte);
    }
    return 0;
}

static bool names_match(struct slice a, struct slice b)
{
    for (;;) {
        char letter = take_letter(&a);

        if (letter != take_letter(&b))
            return false;
        if (!letter)
            return true;
    }
}

/* FNV-1a, so that names which match have the same hash. */
static uint64_t hash_name(struct slice name)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);

    for (char letter = take_letter(&name); letter; letter = take_letter(&name))
        hash = (hash ^ (unsigned char)letter) * UINT64_C(0x100000001B3);
    return hash;
}

static bool can_score_key(const struct read_request *request)
{
    return request->has_key && request->score_line;
}

/* Finds a key column: the last of the shortest prefix of the names that holds the whole key. */
static size_t find_key_column(const struct read_request *request, const struct dialect *dialect)
{
    size_t low = 0;
    size_t high = dialect->name_count - 1;

    while (low < high) {
        /* Keys tend to come first, so look there before halving. */
        size_t middle = low == 0 ? 0 : low + (high - low) / 2;

        if (request->score_line(request->score_context, dialect->names, middle + 1).every_key)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Marks the bytes that can start (or end) a name whose first (or last) letter is `letter`. */
static void allow_edge(uint8_t allowed[static 256], char letter)
{
    memcpy(allowed, ignored, sizeof ignored);
    allowed[(unsigned char)letter] = true;
    if (letter >= 'a' && letter <= 'z')
        allowed[letter - 'a' + 'A'] = true;
}

void csv_repeated_header_init(struct csv_repeated_header *repeated_header,
                              const struct read_request *request, const struct dialect *dialect)
{
    *repeated_header = (struct csv_repeated_header){.request = request, .dialect = dialect};
    if (dialect->name_count == 0)
        return;
    if (can_score_key(request)) {
        repeated_header->probe_column = find_key_column(request, dialect);
    } else {
        /* Skip generated names like column_1, which no header contains. */
        while (repeated_header->probe_column + 1 < dialect->name_count &&
               slice_starts_with(dialect->names[repeated_header->probe_column], "column_"))
            repeated_header->probe_column++;
    }

    struct slice probe = dialect->names[repeated_header->probe_column];
    char first = take_letter(&probe);
    char last = first;
    for (char letter = first; letter; letter = take_letter(&probe))
        last = letter;
    allow_edge(repeated_header->starts_probe, first);
    allow_edge(repeated_header->ends_probe, last);
}

void csv_repeated_header_release(struct csv_repeated_header *repeated_header)
{
    number_list_release(&repeated_header->name_hashes);
    buffer_release(&repeated_header->spelling);
}

static bool is_same_header(struct csv_repeated_header *repeated_header, const struct slice *fields,
                           size_t count)
{
    const struct dialect *dialect = repeated_header->dialect;

    if (count != dialect->name_count)
        return false;
    /* With one column to go by, "ID" under "id" is more likely Idaho. */
    if (count == 1)
        return repeated_header->request->options->header &&
               slice_equal(slice_trim(fields[0]), dialect->names[0]);

    for (size_t i = 0; i < count; i++) {
        repeated_header->spelling.size = 0;
        csv_add_name(repeated_header->request, &repeated_header->spelling, fields[i], i);
        if (!names_match(buffer_slice(&repeated_header->spelling), dialect->names[i]))
            return false;
    }
    return true;
}

/* How many of the fields name one of the header's columns. */
static int count_names(struct csv_repeated_header *repeated_header, const struct slice *fields,
                       size_t count, size_t *found)
{
    struct number_list *hashes = &repeated_header->name_hashes;

    if (hashes->count < repeated_header->dialect->name_count) {
        while (hashes->count < repeated_header->dialect->name_count)
            if (number_list_add(hashes, hash_name(repeated_header->dialect->names[hashes->count])))
                return ENOMEM;
        number_list_sort(hashes);
    }

    /* The probe counts once, however often a row repeats it. */
    uint64_t probe = hash_name(repeated_header->dialect->names[repeated_header->probe_column]);
    *found = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_name(fields[i]);

        if (hash != probe && number_list_has(hashes, hash))
            ++*found;
    }
    return 0;
}

static bool could_be_name(struct slice field)
{
    field = slice_trim(field);
    return field.size && !char_is_digit(field.data[0]);
}

/* Whether the fields could all be names, and exactly one of them is surely the probe. */
static bool is_only_names(const struct slice *fields, size_t count, struct slice probe)
{
    size_t probes = 0;

    for (size_t i = 0; i < count; i++) {
        if (!could_be_name(fields[i]))
            return false;
        probes += probe.size <= SHORT_NAME_MAX ? slice_equal(slice_trim(fields[i]), probe)
                                               : names_match(fields[i], probe);
    }
    return probes == 1;
}

/* A value may spell a key's name by chance, as in "7,ID", so that alone makes no header. */
static int is_other_header(struct csv_repeated_header *repeated_header, const struct slice *fields,
                           size_t count, bool *other)
{
    const struct read_request *request = repeated_header->request;
    const struct dialect *dialect = repeated_header->dialect;
    struct header_score score = {0};
    size_t column = repeated_header->probe_column;
    size_t named;

    *other = false;
    if (can_score_key(request))
        score = request->score_line(request->score_context, fields, count);
    if (!request->options->header || (can_score_key(request) && !score.every_key))
        return 0;

    int error = count_names(repeated_header, fields, count, &named);
    if (error)
        return error;

    /* A number in the key column suggests data, so one more matching name is required. */
    bool numbered = column < count && fields[column].size && char_is_digit(fields[column].data[0]);
    bool mostly_names =
        named >= (numbered ? 3 : 2) && (2 * named > count || named == dialect->name_count);
    /* A line that fits the header, key and all, is a row whose key happens to be the key's name. */
    bool fits = count == dialect->name_count && names_match(fields[column], dialect->names[column]);
    *other = mostly_names ||
             (score.every_key && !fits && is_only_names(fields, count, dialect->names[column]));
    return 0;
}

int csv_repeated_header_classify(struct csv_repeated_header *repeated_header,
                                 const struct csv_record *record, enum csv_line_kind *kind)
{
    struct slice probe = repeated_header->dialect->names[repeated_header->probe_column];
    const struct slice *fields = record->fields;
    size_t count = record->field_count;
    bool found = false;

    *kind = CSV_DATA;
    for (size_t i = 0; i < count && !found; i++)
        found = csv_may_be_probe(repeated_header, fields[i]) && names_match(fields[i], probe);
    if (!found || record->bad_quote_field)
        return 0;

    count = csv_record_width(
        record, repeated_header->dialect->spare_column ? 1 : repeated_header->dialect->name_count);
    if (is_same_header(repeated_header, fields, count)) {
        *kind = CSV_SAME_HEADER;
        return buffer_status(&repeated_header->spelling);
    }

    bool other;
    int error = is_other_header(repeated_header, fields, count, &other);
    if (other)
        *kind = CSV_OTHER_HEADER;
    return error ? error : buffer_status(&repeated_header->spelling);
}

size_t csv_repeated_header_count_data(const struct csv_repeated_header *repeated_header,
                                      const struct plain_run *run)
{
    const struct slice probe = repeated_header->dialect->names[repeated_header->probe_column];
    size_t rows = run->rows;

    for (size_t field = 0; field < run->width; field++) {
        const struct run_column column = plain_run_column(run, field);
        unsigned found = 0;

#pragma GCC unroll 4
        for (size_t row = 0; row < rows; row++)
            found |=
                repeated_header->starts_probe[(unsigned char)run_column_at(column, row).data[0]];
        for (size_t row = 0; found && row < rows; row++)
            if (csv_may_be_probe(repeated_header, run_column_at(column, row)) &&
                names_match(run_column_at(column, row), probe))
                rows = row;
    }
    return rows;
}
