#include "load/bind/lacking.h"

#include "base/error.h"
#include "base/suggest.h"
#include "value/detect.h"

enum {
    SAMPLE_SIZE = 400
};

/* Adds up to a few names, as `"a", "b" and 5 more`. */
static void add_name_sample(struct buffer *out, const struct slice *names, size_t count)
{
    size_t start = out->size;
    size_t shown = 0;

    for (; shown < count && out->size - start < SAMPLE_SIZE; shown++)
        buffer_printf(out, "%s\"%s\"", shown ? ", " : "", slice_escape(names[shown]).string);
    if (shown < count)
        buffer_printf(out, " and %zu more", count - shown);
}

/* What else the names suggest, as the start of the remedy. */
static const char *advise(const struct header_resolver *resolver)
{
    const struct dialect *header = resolver->file.reader->dialect;
    const struct slice first = header->names[0];
    bool has_value = false;
    bool has_known = false;

    for (size_t i = 0; i < header->name_count; i++) {
        has_value |= detect_shape(header->names[i]) > SHAPE_TEXT;
        has_known |= name_index_find(&resolver->index, header->names[i]) != NAME_UNKNOWN;
    }
    if (!resolver->options.header && header->format == FORMAT_CSV && !resolver->leader)
        return "with header = false, name every field in the option fields; else ";
    if (has_known || header->format == FORMAT_JSONL || header->format == FORMAT_FIXED)
        return "";
    if (slice_starts_with(first, "{") || slice_equal(first, slice_of("[")) ||
        slice_starts_with(first, "[{"))
        return "if it is JSON, set format = 'jsonl'; else ";
    if (has_value && header->name_count > 1)
        return "if that is a row, list the columns in CREATE TABLE and set header = false; else ";
    if (header->format == FORMAT_XLSX)
        return "if the table is on another sheet, set sheet; if further down, set skip_lines; "
               "else ";
    if (header->name_count == 1)
        return "if that is several names, set delimiter to what stands between them; if it is a "
               "title, set skip_lines; if a record in fixed width, set format = 'fixed'; else ";
    return "";
}

int refuse_lacking(const struct header_resolver *resolver, const char *role, struct slice column)
{
    const struct dialect *header = resolver->file.reader->dialect;
    const bool has_names = header->format == FORMAT_JSONL || header->format == FORMAT_FIXED;
    struct buffer found = {0};

    if (resolver->form->fields.count && !resolver->leader)
        return error_set(EBADMSG, "the option fields must name the %s column \"%s\", at its place",
                         role, slice_escape(column).string);
    if (!resolver->options.header && !has_names && !resolver->leader)
        return error_set(EBADMSG,
                         "with header = false, schema.sql must list the %s column \"%s\" in "
                         "CREATE TABLE, at its place among the fields",
                         role, slice_escape(column).string);
    add_name_sample(&found, header->names, header->name_count);
    error_format("the file lacks the %s column \"%s\"; %s %s; %srename the column, or %s", role,
                 slice_escape(column).string, has_names ? "its records have" : "its header has",
                 buffer_string(&found), advise(resolver),
                 !resolver->leader && resolver->form->query.item_count
                     ? "correct SELECT in schema.sql"
                     : "add MAP_COLUMNS_BY_NAME to schema.sql");
    buffer_release(&found);
    return EBADMSG;
}

void lacking_list_name(struct buffer *list, const struct dialect *header, struct slice name)
{
    struct suggestion near = {.word = name};

    if (list->size >= SAMPLE_SIZE) {
        buffer_add_string(list, slice_ends_with(buffer_slice(list), "...") ? "" : " ...");
        return;
    }
    for (size_t i = 0; header && i < header->name_count; i++)
        suggestion_consider_name(&near, header->names[i]);
    buffer_printf(list, "%s\"%s\"", list->size ? ", " : "", slice_escape(name).string);
    if (near.best.size)
        buffer_printf(list, " (did you mean \"%s\"?)", slice_escape(near.best).string);
}

int refuse_lacking_input(const struct header_resolver *resolver, struct slice input,
                         struct slice computed)
{
    const struct dialect *header = resolver->file.reader->dialect;
    struct buffer text = {0};

    lacking_list_name(&text, header, input);
    if (computed.size)
        buffer_printf(&text, ", from which SELECT computes \"%s\"", slice_escape(computed).string);
    else
        buffer_add_string(&text, ", which WHERE reads");
    buffer_add_string(&text, "; it has ");
    add_name_sample(&text, header->names, header->name_count);
    error_format("the file lacks the column %s; %sadd the column, or in schema.sql correct its "
                 "name or put it in coalesce",
                 buffer_string(&text), advise(resolver));
    buffer_release(&text);
    return EBADMSG;
}
