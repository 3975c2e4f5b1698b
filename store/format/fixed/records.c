#include "format/fixed/records.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/utf8.h"
#include "format/advice.h"

enum {
    DESCRIPTOR_SIZE = 4, /* the record's size with these bytes, big-endian; then two zeros */
    DESCRIBED_SIZE_MAX = 65535,
    RECORDS_SAMPLED = 8,
};

void fixed_records_init(struct fixed_records *records, const struct read_options *options,
                        const struct code_page *page)
{
    *records = (struct fixed_records){options, page};
    for (size_t i = 0; i < options->layout_count; i++) {
        const struct fixed_field *field = &options->layout[i];

        records->extent = max(records->extent, field->offset + field->size);
        if (fixed_field_is_binary(field))
            records->binary_end = max(records->binary_end, field->offset + field->size);
    }
}

static bool is_in_binary_field(const struct read_options *options, size_t offset)
{
    for (size_t i = 0; i < options->layout_count; i++)
        if (fixed_field_is_binary(&options->layout[i]) &&
            offset - options->layout[i].offset < options->layout[i].size)
            return true;
    return false;
}

/* For EBCDIC, and for layouts whose binary fields may hold the bytes of a line end. */
static void cut_line_bytewise(const struct fixed_records *records,
                              const struct cut_request *request, struct cut *cut)
{
    const struct slice text = request->text;
    const bool may_be_data = !request->is_skipped && text.size >= records->binary_end;
    size_t spaces = 0;
    size_t size = 0;

    if (!request->is_last && !request->is_skipped && !may_be_data)
        return;
    for (; size < text.size; size++) {
        if ((text.data[size] == '\r' || code_page_is_line_feed(records->page, text.data[size])) &&
            !(may_be_data && size < records->binary_end &&
              is_in_binary_field(records->options, size)))
            break;
        spaces += text.data[size] == records->page->space;
    }

    const bool is_return = size < text.size && text.data[size] == '\r';
    if (!request->is_last && size + is_return == text.size)
        return;
    *cut = (struct cut){
        min(size + 1, text.size), {text.data, size}, spaces == size, size == text.size};
    cut->size += is_return && size + 1 < text.size &&
                 code_page_is_line_feed(records->page, text.data[size + 1]);
}

static int check_last_line(const struct fixed_records *records, const struct cut_request *request,
                           struct cut *cut)
{
    struct slice *line = &cut->record;

    while (line->size > records->binary_end && line->data[line->size - 1] == CONTROL_Z)
        line->size--;
    if (line->size && line->data[0] == '\0' && !memcmp(line->data, line->data + 1, line->size - 1))
        return error_at_line(request->line, "the file ends with " TEXT_DROPPED_UPLOAD);

    /* Otherwise all the records but the first would be taken for bytes that no column wants. */
    const size_t size = max(records->extent, records->options->copybook_size);
    if (request->line != 1 || line->size < 2 * size)
        return 0;
    if (!records->page->converter && advice_seems_ebcdic(*line))
        return error_set(
            EBADMSG,
            "the file seems to be EBCDIC; set encoding to its own, such as encoding = 'IBM037'");
    return error_set(EBADMSG,
                     "the file has no line end, and its %zu bytes are enough for several "
                     "records; set record_length, such as record_length = %zu, or 'rdw'",
                     line->size, size);
}

static size_t described_size(struct slice text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    const size_t size = text.size < DESCRIPTOR_SIZE ? 0 : (size_t)(bytes[0] << 8 | bytes[1]);

    return size >= DESCRIPTOR_SIZE && !bytes[2] && !bytes[3] ? size : 0;
}

static int cut_described(const struct cut_request *request, struct cut *cut)
{
    const struct slice text = request->text;
    const size_t size = described_size(text);

    if (text.size >= DESCRIPTOR_SIZE && !size)
        return error_at_line(
            request->line,
            "\"%s\" is not a record descriptor word: the record's length with these "
            "four bytes, then two zeros; send the file in binary with its RDWs and unspanned, or "
            "set record_length to a number",
            slice_escape((struct slice){text.data, DESCRIPTOR_SIZE}).string);
    if (size && size <= text.size)
        *cut = (struct cut){size, {text.data + DESCRIPTOR_SIZE, size - DESCRIPTOR_SIZE}};
    else if (request->is_last && text.size)
        return error_at_line(request->line,
                             "the file ends within this record; deliver the whole file again");
    return 0;
}

int fixed_records_cut(void *context, const struct cut_request *request, struct cut *cut)
{
    const struct fixed_records *records = context;
    const size_t length = records->options->record_length;
    const struct slice text = request->text;

    if (records->options->has_descriptor_words)
        return cut_described(request, cut);
    if (length && length <= text.size)
        *cut = (struct cut){length, {text.data, length}};
    else if (length && request->is_last && text.size)
        return error_at_line(request->line,
                             "%zu byte%s left over after the last record of %zu; deliver the "
                             "whole file again, in binary, or correct record_length",
                             text.size, text.size == 1 ? " is" : "s are", length);
    if (length)
        return 0;

    if (fixed_records_are_lines(records))
        cut_line(NULL, request, cut);
    else
        cut_line_bytewise(records, request, cut);
    return cut->size && cut->lacks_line_end ? check_last_line(records, request, cut) : 0;
}

/* Whether each of the first records is followed by a line end of `end_size` bytes. */
static bool has_line_ends(const struct fixed_records *records, struct slice text, size_t end_size)
{
    const size_t step = records->options->record_length + end_size;
    size_t count = 0;

    for (; count < RECORDS_SAMPLED && text.size >= step; count++, text = slice_after(text, step))
        if (!code_page_is_line_feed(records->page, text.data[step - 1]) ||
            (end_size == 2 && text.data[step - 2] != '\r'))
            return false;
    return count == RECORDS_SAMPLED || (count && !text.size);
}

/* Whether the first record is itself exactly filled by described records. */
static bool is_block(struct slice text)
{
    if (described_size(text) <= 2 * DESCRIPTOR_SIZE || described_size(text) > text.size)
        return false;
    text = (struct slice){text.data + DESCRIPTOR_SIZE, described_size(text) - DESCRIPTOR_SIZE};
    while (described_size(text) && described_size(text) <= text.size)
        text = slice_after(text, described_size(text));
    return text.size == 0;
}

int fixed_records_check_start(const struct fixed_records *records, struct framer *framer)
{
    const size_t length = records->options->record_length;
    struct slice text;

    int error =
        framer_peek(framer, length ? RECORDS_SAMPLED * (length + 2) : DESCRIBED_SIZE_MAX, &text);
    if (!error && records->options->has_descriptor_words && is_block(text))
        return error_set(EBADMSG, "the file has block descriptor words as well as RDWs; send it "
                                  "with RDWs alone, as FTP does after SITE RDW");
    for (size_t size = 1; !error && length && size <= 2; size++)
        if (has_line_ends(records, text, size))
            return error_set(
                EBADMSG,
                "a line end follows each record of %zu bytes; set record_length = %zu, "
                "or leave that option out",
                length, length + size);
    return error;
}

void fixed_records_add_blank(const struct fixed_records *records, uint64_t count,
                             struct buffer *out)
{
    const struct read_options *options = records->options;
    const char descriptor[DESCRIPTOR_SIZE] = {0, DESCRIPTOR_SIZE};

    for (; count && !out->failed; count--) {
        if (options->has_descriptor_words)
            buffer_add(out, descriptor, sizeof descriptor);
        else if (options->record_length)
            buffer_add_repeated(out, records->page->space, options->record_length);
        else
            buffer_add_char(out, records->page->is_ebcdic ? EBCDIC_LF : '\n');
    }
}
