#include "format/json/reader.h"

#include "base/error.h"
#include "base/memory.h"
#include "format/csv/boundary.h"
#include "format/csv/head.h"
#include "format/framed_reader.h"
#include "format/json/array.h"
#include "format/json/names.h"
#include "format/json/template.h"

enum {
    START_SIZE = 4 << 10, /* in which an array must show itself */
    MISSES_LEARNT = 16,
};

struct json_reader {
    struct framed_reader base;
    enum json_array_state array_state;
    struct json_flattener flattener;
    struct name_index kept_whole;
    size_t kept_twice; /* how many of those are flattened too */
    struct json_names own_names;
    const struct json_names *names; /* a fork has its parent's */
    bool has_all_names;
    struct json_template template;
    uint64_t misses; /* how many records in a row have not matched it */

    /* About the record in hand. */
    struct slice raw;
    size_t next_field; /* objects mostly have their keys in the same order */
    bool has_news;
    bool has_json_text;       /* a value stayed JSON */
    struct json_slot *values; /* room for one of each field */
    size_t value_count;       /* more than the fields, if a value has none */
};

static size_t find_field(const struct json_reader *self, struct slice path)
{
    const struct dialect *dialect = self->base.reader.dialect;

    if (self->next_field < dialect->name_count &&
        slice_equal(dialect->names[self->next_field], path))
        return self->next_field;
    return name_index_find_exact(&self->names->fields, path);
}

/* Tells a field that is empty because an object above it is null from one that a record lacks. */
static const char null_above[] = "";

static void empty_fields_below(struct json_reader *self, struct slice path)
{
    const struct dialect *dialect = self->base.reader.dialect;

    self->has_json_text = true;
    for (size_t i = 0; i < dialect->name_count; i++)
        if (json_is_at_or_below(dialect->names[i], path) &&
            !framed_reader_field(&self->base, i)->data)
            *framed_reader_field(&self->base, i) = (struct slice){null_above, 0};
}

static void take_value(void *context, const struct json_value *value)
{
    struct json_reader *self = context;
    struct framed_reader *base = &self->base;
    struct slice text = value->text;

    if (value->kind == JSON_OBJECT) {
        self->has_news |= name_index_find(&self->names->lacking, value->path) != NAME_UNKNOWN;
        return;
    }

    if (value->kind == JSON_NULL &&
        name_index_find(&self->names->parents, value->path) != NAME_UNKNOWN)
        empty_fields_below(self, value->path);

    const size_t index = find_field(self, value->path);
    if (value->kind == JSON_NULL
            ? !json_names_cover_null(self->names, value->path, index != NAME_UNKNOWN)
            : index == NAME_UNKNOWN)
        self->has_news = true;
    if (index == NAME_UNKNOWN) {
        self->value_count = base->batch.width + 1;
        return;
    }
    if (self->value_count < base->batch.width)
        self->values[self->value_count].field = (uint32_t)index;
    self->value_count++;

    struct slice *field = framed_reader_field(base, index);
    self->next_field = index + 1;
    if (field->data && field->data != null_above) {
        framed_reader_reject(base, "bad_value", base->reader.dialect->names[index],
                             "the object has this key twice; keep one");
        return;
    }
    if ((uintptr_t)text.data - (uintptr_t)self->raw.data >= self->raw.size) {
        self->has_json_text |= text.size && (text.data[0] == '{' || text.data[0] == '[');
        text.data = base->text_end;
        base->text_end = slice_put(base->text_end, value->text);
    }
    *field = text;
    base->batch.typed[index] |= (uint64_t)(value->kind == JSON_NUMBER) << base->batch.rows;
}

static int at_line(int error, uint64_t line)
{
    return error == EBADMSG ? error_at_line(line, "%s", error_message()) : error;
}

static void clear_fields(struct framed_reader *base)
{
    for (size_t i = 0; i < base->batch.width; i++) {
        *framed_reader_field(base, i) = (struct slice){0};
        base->batch.typed[i] &= ~(UINT64_C(1) << base->batch.rows);
    }
}

static int learn_template(struct json_reader *self)
{
    const struct slice *names = self->base.reader.dialect->names;

    if (self->value_count > self->base.batch.width || self->has_json_text)
        return 0;
    for (size_t i = 0; i < self->value_count; i++)
        self->values[i].may_be_null =
            self->has_all_names ||
            json_names_cover_null(self->names, names[self->values[i].field], true);
    return json_template_learn(&self->template, self->raw, self->values, self->value_count,
                               self->base.batch.width);
}

static NOINLINE int parse(struct json_reader *self, struct record *record)
{
    struct framed_reader *base = &self->base;
    const struct json_flattener *flattener = &self->flattener;

    if (!self->values)
        self->values = memory_new(base->batch.width * sizeof *self->values);
    if (!self->values)
        return ENOMEM;
    clear_fields(base);
    self->value_count = 0;
    self->raw = record->raw;
    self->next_field = 0;
    self->has_news = self->has_json_text = false;

    int error = json_flatten(&self->flattener, record->raw, take_value, self);
    if (error)
        return at_line(error, record->line);
    if (flattener->is_cut && !record->ended)
        return error_at_line(record->line, "the file ends within a JSON object, so it has been cut "
                                           "short; deliver the whole file again");
    if (flattener->fault[0])
        framed_reader_reject(base, "bad_value", (struct slice){0}, "%s", flattener->fault);
    if (self->has_news && !self->has_all_names && !flattener->fault[0])
        return error_plain(ERESTART);

    /* Where objects seldom match, learning from each would only add to the cost. */
    self->misses++;
    return record->fault || (self->misses > MISSES_LEARNT && self->misses % MISSES_LEARNT)
               ? 0
               : learn_template(self);
}

static int decode(struct framed_reader *base, struct record *record)
{
    struct json_reader *self = (struct json_reader *)base;
    const struct json_template *template = &self->template;
    struct json_match match = {framed_reader_field(base, 0), base->batch.capacity,
                               base->batch.typed, UINT64_C(1) << base->batch.rows, base->text_end};

    if (template->count && !template->is_in_order)
        clear_fields(base);
    if (!template->count || !json_template_match(template, record->raw, &match))
        return parse(self, record);
    if (template->is_in_order && !match.has_comma) {
        record->rendered = base->text_end;
        record->rendered_size = (uint32_t)(match.text - base->text_end - 1);
        record->needs_no_quotes = true;
    }
    base->text_end = match.text;
    self->misses = 0;
    return 0;
}

static size_t text_bound(const struct framed_reader *base, struct slice raw)
{
    return raw.size * (1 + min(((const struct json_reader *)base)->kept_twice, JSON_DEPTH_MAX));
}

static int fork_reader(struct framed_reader *fork, const struct framed_reader *parent)
{
    const struct json_reader *model = (const struct json_reader *)parent;
    struct json_reader *self = (struct json_reader *)fork;

    self->names = model->names;
    self->has_all_names = model->has_all_names;
    self->kept_twice = model->kept_twice;
    self->flattener.kept_whole = model->flattener.kept_whole;
    return 0;
}

static void release(struct framed_reader *base)
{
    struct json_reader *self = (struct json_reader *)base;

    json_flattener_release(&self->flattener);
    json_names_release(&self->own_names);
    name_index_release(&self->kept_whole);
    json_template_release(&self->template);
    memory_free(self->values);
}

/* Makes a reader that is at the first record, and has no names yet. */
static int open_at_data(struct json_reader **made, const struct read_request *request)
{
    static const struct framed_format format = {sizeof(struct json_reader), decode, text_bound,
                                                fork_reader, release};
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    struct framed_reader *base;
    struct slice start = {0};

    int error = framed_reader_new(&base, &format, request,
                                  model ? model->encoding : request->options->encoding);
    *made = (struct json_reader *)base;
    if (!error)
        error = json_list_kept_whole(&(*made)->kept_whole, request, &(*made)->kept_twice);
    if (error)
        return error;
    (*made)->flattener.kept_whole = &(*made)->kept_whole;
    base->framer.cut = cut_line;
    error = framer_find_data(&base->framer, &base->data);

    /* A fault in the text is found again when it is cut, and then has its line. */
    if (!error && !model)
        error = framer_peek(&base->framer, START_SIZE, &start);
    if (error == EBADMSG && start.data && !base->framer.window.ended &&
        !text_window_input_failed(&base->framer.window))
        error = 0;
    base->dialect.is_array = model ? model->is_array : json_array_starts(start);
    base->framer.cuts_plain_lines = !base->dialect.is_array;
    if (base->dialect.is_array) {
        base->framer.cut = json_array_cut;
        base->framer.context = &(*made)->array_state;
    }
    return error;
}

/* Finds the names of the first chunk, which is then still to be read; or those of all chunks. */
static int find_names(struct json_reader *self, bool reads_all, struct dialect *dialect)
{
    struct framer *framer = &self->base.framer;
    const struct dialect *before = framer->request->continues;
    struct json_survey survey = {framer->request};
    int error = 0;

    for (size_t i = 0; before && i < before->name_count && !error; i++)
        error = json_survey_add_name(&survey, before->names[i]);
    for (bool more = true; more && !error; more = reads_all && framer->ready) {
        error = framer_next_chunk(framer);
        for (size_t i = 0; i < framer->ready && !error; i++)
            error = at_line(json_survey_add_record(&survey, &self->flattener,
                                                   framer_text(framer, &framer->frames[i])),
                            framer->frames[i].line);
    }
    self->has_all_names = framer->is_at_end;
    if (!error && !survey.count && !framer->is_at_end)
        error = error_plain(ERESTART);
    if (!error)
        error = json_survey_conclude(&survey, dialect);
    json_survey_release(&survey);
    return error;
}

int json_reader_open(struct reader **reader, const struct read_request *request)
{
    const struct dialect *known = request->known ? &request->known->dialect : NULL;
    struct json_reader *self;

    int error = open_at_data(&self, request);
    *reader = (struct reader *)self;
    if (error)
        return error;
    self->has_all_names = true;
    self->names = &self->own_names;
    if (known)
        error = dialect_set_names(&self->base.dialect, known->names, known->name_count);
    else if (request->name_count)
        error = dialect_set_names(&self->base.dialect, request->names, request->name_count);
    else
        error = find_names(self, false, &self->base.dialect);
    if (!error)
        error = json_names_init(&self->own_names, request, &self->base.dialect);
    return error ? error : framed_reader_start(&self->base);
}

int json_find_names(const struct read_request *request, struct dialect *dialect)
{
    struct json_reader *self;

    int error = open_at_data(&self, request);
    if (!error)
        error = find_names(self, true, dialect);
    reader_destroy((struct reader *)self);
    return error;
}

/* JSON lines end as those of CSV do that has no quotes and no header. */
static struct read_options as_lines(const struct read_options *options)
{
    struct read_options lines = {.delimiter = ',', .skip_lines = options->skip_lines};

    memcpy(lines.encoding, options->encoding, sizeof lines.encoding);
    return lines;
}

size_t json_whole_records(const struct dialect *dialect, const struct read_options *options,
                          struct slice raw)
{
    const struct read_options lines = as_lines(options);
    const size_t whole = csv_whole_records(dialect, &lines, raw);
    struct slice start = {raw.data, whole};
    struct json_reader *self = NULL;

    if (dialect || !whole)
        return dialect && dialect->is_array ? 0 : whole;

    /* An array is whole only at its end. */
    int error = open_at_data(&self, &(struct read_request){byte_input_of(&start), options});
    const bool is_array = error || self->base.dialect.is_array;
    reader_destroy((struct reader *)self);
    return is_array ? 0 : whole;
}

int json_add_head(const struct dialect *dialect, const struct read_options *options,
                  struct buffer *out)
{
    const struct read_options lines = as_lines(options);

    return csv_add_head(dialect, &lines, out);
}
