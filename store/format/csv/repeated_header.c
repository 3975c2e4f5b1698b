#include "format/csv/repeated_header.h"

#include <errno.h>

#include "format/csv/names.h"

enum {
    SHORT_NAME_MAX = 5 /* names this short, in another case, turn up as values: ID, KEY, EMAIL */
};

/* What names may differ in, besides case, and still match. A form feed starts a printed page. */
static const uint8_t ignored[256] = {
    [' '] = true, ['\t'] = true, ['\f'] = true, ['_'] = true, ['-'] = true,
};

/* Takes the next byte that counts off a name, in lower case; 0 at the end. */
static inline char take_letter(struct text *name)
{
    while (name->size) {
        char byte = name->data[0];

        *name = text_after(*name, 1);
        if (!ignored[(unsigned char)byte])
            return char_lower(byte);
    }
    return 0;
}

static bool names_match(struct text a, struct text b)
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
static uint64_t hash_name(struct text name)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);

    for (char letter = take_letter(&name); letter; letter = take_letter(&name))
        hash = (hash ^ (unsigned char)letter) * UINT64_C(0x100000001B3);
    return hash;
}

static bool has_judge(const struct csv_request *request)
{
    return request->has_key && request->judge;
}

/* The shortest run of names that holds the whole key ends with one of its columns. */
static size_t find_key_column(const struct csv_request *request, const struct csv_dialect *dialect)
{
    size_t low = 0;
    size_t high = dialect->name_count - 1;

    while (low < high) {
        /* Keys tend to come first, so look there before halving. */
        size_t middle = low == 0 ? 0 : low + (high - low) / 2;

        if (request->judge(request->judge_context, dialect->names, middle + 1).every_key)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Marks the bytes that may stand at the edge of a name whose outermost letter is this one. */
static void allow_edge(uint8_t allowed[static 256], char letter)
{
    memcpy(allowed, ignored, sizeof ignored);
    allowed[(unsigned char)letter] = true;
    if (letter >= 'a' && letter <= 'z')
        allowed[letter - 'a' + 'A'] = true;
}

void csv_repeats_init(struct csv_repeats *repeats, const struct csv_request *request,
                      const struct csv_dialect *dialect)
{
    *repeats = (struct csv_repeats){.request = request, .dialect = dialect};
    if (dialect->name_count == 0)
        return;
    if (has_judge(request)) {
        repeats->probe_column = find_key_column(request, dialect);
    } else {
        /* An unnamed column's name is in no header. */
        while (repeats->probe_column + 1 < dialect->name_count &&
               text_starts_with(dialect->names[repeats->probe_column], "column_"))
            repeats->probe_column++;
    }

    struct text probe = dialect->names[repeats->probe_column];
    char first = take_letter(&probe);
    char last = first;
    for (char letter = first; letter; letter = take_letter(&probe))
        last = letter;
    allow_edge(repeats->starts_probe, first);
    allow_edge(repeats->ends_probe, last);
}

void csv_repeats_release(struct csv_repeats *repeats)
{
    number_list_release(&repeats->name_hashes);
    buffer_release(&repeats->spelling);
}

static bool is_same_header(struct csv_repeats *repeats, const struct text *fields, size_t count)
{
    const struct csv_dialect *dialect = repeats->dialect;

    if (count != dialect->name_count)
        return false;
    /* With one column to go by, "ID" under "id" is more likely Idaho. */
    if (count == 1)
        return repeats->request->options->header &&
               text_equal(text_trim(fields[0]), dialect->names[0]);

    for (size_t i = 0; i < count; i++) {
        repeats->spelling.size = 0;
        csv_add_name(&repeats->spelling, fields[i], i);
        if (!names_match(buffer_text(&repeats->spelling), dialect->names[i]))
            return false;
    }
    return true;
}

/* How many of the fields name one of the header's columns. */
static int count_names(struct csv_repeats *repeats, const struct text *fields, size_t count,
                       size_t *found)
{
    struct number_list *hashes = &repeats->name_hashes;

    if (hashes->count < repeats->dialect->name_count) {
        while (hashes->count < repeats->dialect->name_count)
            if (number_list_add(hashes, hash_name(repeats->dialect->names[hashes->count])))
                return ENOMEM;
        number_list_sort(hashes);
    }

    /* The probe counts once, however often a row repeats it. */
    uint64_t probe = hash_name(repeats->dialect->names[repeats->probe_column]);
    *found = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_name(fields[i]);

        if (hash != probe && number_list_has(hashes, hash))
            ++*found;
    }
    return 0;
}

static bool could_be_name(struct text field)
{
    field = text_trim(field);
    return field.size && !char_is_digit(field.data[0]);
}

/* Whether the fields could all be names, and exactly one of them is surely the probe. */
static bool is_only_names(const struct text *fields, size_t count, struct text probe)
{
    size_t probes = 0;

    for (size_t i = 0; i < count; i++) {
        if (!could_be_name(fields[i]))
            return false;
        probes += probe.size <= SHORT_NAME_MAX ? text_equal(text_trim(fields[i]), probe)
                                               : names_match(fields[i], probe);
    }
    return probes == 1;
}

/* A value may spell a key's name by chance, as in "7,ID", so that alone makes no header. */
static int is_other_header(struct csv_repeats *repeats, const struct text *fields, size_t count,
                           bool *other)
{
    const struct csv_request *request = repeats->request;
    const struct csv_dialect *dialect = repeats->dialect;
    struct csv_likeness likeness = {0};
    size_t column = repeats->probe_column;
    size_t named;

    *other = false;
    if (has_judge(request))
        likeness = request->judge(request->judge_context, fields, count);
    if (!request->options->header || (has_judge(request) && !likeness.every_key))
        return 0;

    int error = count_names(repeats, fields, count, &named);
    if (error)
        return error;

    /* A number where the key belongs speaks for data, and takes one more name to outweigh. */
    bool numbered = column < count && fields[column].size && char_is_digit(fields[column].data[0]);
    bool mostly_names =
        named >= (numbered ? 3 : 2) && (2 * named > count || named == dialect->name_count);
    /* A line that fits the header, key and all, is a row whose key happens to be the key's name. */
    bool fits = count == dialect->name_count && names_match(fields[column], dialect->names[column]);
    *other = mostly_names ||
             (likeness.every_key && !fits && is_only_names(fields, count, dialect->names[column]));
    return 0;
}

int csv_repeats_classify(struct csv_repeats *repeats, const struct csv_record *record,
                         enum csv_line_kind *kind)
{
    struct text probe = repeats->dialect->names[repeats->probe_column];
    const struct text *fields = record->fields;
    size_t count = record->field_count;
    bool found = false;

    *kind = CSV_DATA;
    for (size_t i = 0; i < count && !found; i++)
        found = csv_may_be_probe(repeats, fields[i]) && names_match(fields[i], probe);
    if (!found || record->bad_quote_field)
        return 0;

    count =
        csv_record_width(record, repeats->dialect->spare_column ? 1 : repeats->dialect->name_count);
    if (is_same_header(repeats, fields, count)) {
        *kind = CSV_SAME_HEADER;
        return buffer_status(&repeats->spelling);
    }

    bool other;
    int error = is_other_header(repeats, fields, count, &other);
    if (other)
        *kind = CSV_OTHER_HEADER;
    return error ? error : buffer_status(&repeats->spelling);
}

size_t csv_repeats_clear_rows(const struct csv_repeats *repeats, const struct csv_sheet *sheet)
{
    const struct text probe = repeats->dialect->names[repeats->probe_column];
    size_t rows = sheet->rows;

    for (size_t field = 0; field < sheet->width; field++) {
        const struct csv_column column = csv_sheet_column(sheet, field);
        unsigned found = 0;

#pragma GCC unroll 4
        for (size_t row = 0; row < rows; row++)
            found |= repeats->starts_probe[(unsigned char)csv_column_at(column, row).data[0]];
        for (size_t row = 0; found && row < rows; row++)
            if (csv_may_be_probe(repeats, csv_column_at(column, row)) &&
                names_match(csv_column_at(column, row), probe))
                rows = row;
    }
    return rows;
}
