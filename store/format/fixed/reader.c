#include "format/fixed/reader.h"

#include <stdio.h>

#include "base/bytes16.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/fixed/number.h"
#include "format/fixed/records.h"
#include "format/framed_reader.h"

struct fixed_reader {
    struct framed_reader base;
    struct code_page page;
    struct fixed_records records;
    size_t text_bound;
    struct buffer padded; /* a short record, with spaces after it */
};

/* Whether bytes are all ASCII that a view shows as it is. False if they are few. */
static ALWAYS_INLINE bool is_plain(struct slice bytes)
{
    matches16 others = {0};

    if (bytes.size < sizeof others)
        return false;
    for (size_t at = 0; at < bytes.size; at += sizeof others) {
        const bytes16 block = bytes16_load(bytes.data + min(at, bytes.size - sizeof block));

        others |= (block - ' ' >= 0x7F - ' ') | (block == ',') | (block == '"');
    }
    return !matches16_bits(others);
}

static struct slice without_padding(struct slice bytes, char space)
{
    const uint64_t spaces = EACH_BYTE * (unsigned char)space;

    while (bytes.size >= sizeof spaces &&
           slice_word(bytes.data + bytes.size - sizeof spaces) == spaces)
        bytes.size -= sizeof spaces;
    while (bytes.size &&
           (bytes.data[bytes.size - 1] == space || bytes.data[bytes.size - 1] == '\0'))
        bytes.size--;
    return bytes;
}

/* How many spaces, and then zeros that a digit follows, a column has no use for. */
static size_t count_leading(const struct fixed_field *field, const struct code_page *page,
                            struct slice bytes)
{
    const unsigned char *at = (const unsigned char *)bytes.data;
    size_t count = 0;

    while (count < bytes.size && bytes.data[count] == page->space)
        count++;
    while (!field->keeps_zeros && count + 1 < bytes.size && page->ascii[at[count]] == '0' &&
           char_is_digit(page->ascii[at[count + 1]]))
        count++;
    return count;
}

/* A bit for each of the first bytes that is from `low` to `high`: for 16 of them, or for 32. */
static ALWAYS_INLINE uint64_t find_bytes(const char *bytes, bool is_long, unsigned char low,
                                         unsigned char high)
{
    const unsigned char span = high - low;
    const uint64_t first = matches16_bits(bytes16_load(bytes) - low <= span);

    return is_long ? first | matches16_bits(bytes16_load(bytes + sizeof(bytes16)) - low <= span)
                                 << sizeof(bytes16)
                   : first;
}

/*
 * Copies a short text field of a plain record, and returns the end. Its length varies from row to
 * row, so nothing here branches on that. It reads and writes in the padding after each text.
 */
static ALWAYS_INLINE char *copy_plain(const struct fixed_field *field, const char *bytes,
                                      bool is_long, char *to)
{
    const uint64_t inside = (UINT64_C(1) << field->size) - 1;
    const uint64_t filled = ~find_bytes(bytes, is_long, ' ', ' ') & inside;
    size_t size = 63 - (size_t)__builtin_clzll(filled << 1 | 1);

    if (field->usage == USAGE_TRIMMED && !((filled & 1) && field->keeps_zeros)) {
        const uint64_t zeros = find_bytes(bytes, is_long, '0', '0') &
                               (find_bytes(bytes, is_long, '0', '9') & inside) >> 1;
        size_t start = (size_t)__builtin_ctzll(filled | UINT64_C(1) << size);

        start += field->keeps_zeros ? 0 : (size_t)__builtin_ctzll(~(zeros >> start));
        bytes += start;
        size -= start;
    }
    bytes16_store(to, bytes16_load(bytes));
    if (is_long)
        bytes16_store(to + sizeof(bytes16), bytes16_load(bytes + sizeof(bytes16)));
    return to + size;
}

/* Rejects the record. Writes the field's bytes as events.csv is to show them, and returns the end.
 */
static NOINLINE char *reject_field(struct fixed_reader *self, const struct fixed_field *field,
                                   struct slice bytes, char *to)
{
    static const char *const kinds[] = {
        [USAGE_ZONED] = "zoned", [USAGE_PACKED] = "packed", [USAGE_EDITED] = "edited"};
    const struct slice name = slice_of(field->name);
    struct buffer text = {0};

    for (size_t i = 0; field->usage == USAGE_PACKED && i < bytes.size; i++)
        buffer_printf(&text, "\\x%02X", (unsigned char)bytes.data[i]);
    if (field->usage != USAGE_PACKED)
        code_page_add_any(&self->page, bytes, &text);
    self->padded.failed |= text.failed;

    const struct slice shown = slice_clip(buffer_slice(&text), 80);
    if (field->usage == USAGE_TEXT || field->usage == USAGE_TRIMMED)
        framed_reader_reject(
            &self->base, "bad_value", name,
            "\"%.*s\" is not text in %s; check the field's position, which counts bytes, and set "
            "encoding to the file's own",
            (int)shown.size, shown.data,
            self->page.converter ? self->base.reader.dialect->encoding : "UTF-8");
    else
        framed_reader_reject(
            &self->base, "bad_value", name,
            "\"%.*s\" has a bad digit or sign for its %s picture; check the copybook, "
            "record_length and encoding",
            (int)shown.size, shown.data, kinds[field->usage]);
    to = slice_put(to, buffer_slice(&text));
    buffer_release(&text);
    return to;
}

static NOINLINE char *decode_text(struct fixed_reader *self, const struct fixed_field *field,
                                  const char *record, bool is_ascii, char *to)
{
    struct slice bytes =
        without_padding((struct slice){record + field->offset, field->size}, self->page.space);

    if (field->usage == USAGE_TRIMMED)
        bytes = slice_after(bytes, count_leading(field, &self->page, bytes));

    char *end = is_ascii ? slice_put(to, bytes) : code_page_decode(&self->page, bytes, to);
    return end ? end : reject_field(self, field, bytes, to);
}

static ALWAYS_INLINE char *decode_field(struct fixed_reader *self, const struct fixed_field *field,
                                        size_t index, const char *record, bool is_ascii, char *to)
{
    const char *bytes = record + field->offset;
    char *end;

    if (field->usage == USAGE_TEXT || field->usage == USAGE_TRIMMED) {
        if (is_ascii && field->size <= sizeof(bytes16))
            return copy_plain(field, bytes, false, to);
        if (is_ascii && field->size <= 2 * sizeof(bytes16))
            return copy_plain(field, bytes, true, to);
        return decode_text(self, field, record, is_ascii, to);
    }
    end = fixed_number_decode(field, &self->page, (const unsigned char *)bytes, to);
    self->base.batch.typed[index] |= (uint64_t)!field->keeps_zeros << self->base.batch.rows;
    return end ? end : reject_field(self, field, (struct slice){bytes, field->size}, to);
}

/* Whether there is more than padding, or the line end that a record_length may take in. */
static bool has_text(const struct code_page *page, struct slice bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] && bytes.data[i] != page->space && bytes.data[i] != '\r' &&
            !code_page_is_line_feed(page, bytes.data[i]))
            return true;
    return false;
}

/* A number that is padded with zeros fills its field, so a line that ends within one was cut. */
static void check_short_line(struct fixed_reader *self, struct slice raw)
{
    const struct read_options *options = self->records.options;

    for (const struct fixed_field *field = options->layout;
         field < options->layout + options->layout_count; field++)
        if (field->usage == USAGE_TRIMMED && !field->keeps_zeros && field->offset + 1 < raw.size &&
            raw.size < field->offset + field->size &&
            self->page.ascii[(unsigned char)raw.data[field->offset]] == '0' &&
            char_is_digit(self->page.ascii[(unsigned char)raw.data[field->offset + 1]]))
            framed_reader_reject(
                &self->base, "bad_value", slice_of(field->name),
                "the line ends within this number, which is padded with zeros; send the "
                "whole line, or correct the column's POSITION");
}

/* Rejects a record whose length shows that its fields are not where the layout has them. */
static NOINLINE void check_length(struct fixed_reader *self, struct slice raw, bool is_ascii)
{
    const struct read_options *options = self->records.options;
    const size_t size = max(self->records.extent, options->copybook_size);

    if (raw.size < self->records.binary_end)
        framed_reader_reject(
            &self->base, "field_count", (struct slice){0},
            "the record has %zu bytes, and ends before a packed or binary field does; "
            "set record_length, such as record_length = %zu",
            raw.size, size);
    else if (raw.size <= size)
        check_short_line(self, raw);
    else if (!is_ascii && !options->record_length && !self->page.converter &&
             !self->records.binary_end && utf8_prefix(raw) == raw.size && utf8_count(raw) == size)
        framed_reader_reject(
            &self->base, "bad_value", (struct slice){0},
            "the line has %zu characters in %zu bytes, and positions count bytes; write the "
            "file in an encoding with a byte for each character, and set encoding",
            size, raw.size);
    else if (options->copybook_size && has_text(&self->page, slice_after(raw, size)))
        framed_reader_reject(
            &self->base, "field_count", (struct slice){0},
            "the record has %zu bytes and the copybook %zu; correct the copybook or "
            "record_length, or end the copybook with a FILLER",
            raw.size, size);
}

static ALWAYS_INLINE int decode_record(struct framed_reader *base, struct record *record)
{
    struct fixed_reader *self = (struct fixed_reader *)base;
    const bool is_ascii = self->page.extends_ascii && is_plain(record->raw);
    const char *bytes = record->raw.data;
    char *const start = base->text_end;
    char *at = start;

    if (record->raw.size != base->whole_size)
        check_length(self, record->raw, is_ascii);
    if (record->raw.size < self->records.extent) {
        buffer_set(&self->padded, record->raw);
        buffer_add_repeated(&self->padded, self->page.space,
                            self->records.extent - record->raw.size + TEXT_WINDOW_PADDING);
        if (self->padded.failed)
            return error_plain(ENOMEM);
        bytes = self->padded.data;
    }

    /* The fields are written with commas between them, which is often the row as a view has it. */
    const struct fixed_field *layout = self->records.options->layout;
    const size_t width = base->batch.width;
    const size_t stride = base->batch.capacity;
    struct slice *fields = framed_reader_field(base, 0);
    for (size_t i = 0; i < width; i++) {
        char *end = decode_field(self, &layout[i], i, bytes, is_ascii, at);

        fields[i * stride] = (struct slice){at, (size_t)(end - at)};
        *end = ',';
        at = end + 1;
    }
    base->text_end = at;
    if (is_ascii && !record->fault) {
        record->rendered = start;
        record->rendered_size = (uint32_t)(at - start - 1);
        record->needs_no_quotes = true;
    }
    return self->padded.failed ? error_plain(ENOMEM) : 0;
}

#ifdef AVX2_FUNCTION
/* The same code, with the newer instructions for counting bits. */
static AVX2_FUNCTION int decode_with_avx2(struct framed_reader *base, struct record *record)
{
    return decode_record(base, record);
}
#endif

static int decode(struct framed_reader *base, struct record *record)
{
    return decode_record(base, record);
}

static size_t text_bound(const struct framed_reader *base, struct slice raw)
{
    (void)raw;
    return ((const struct fixed_reader *)base)->text_bound;
}

static int prepare(struct fixed_reader *self, const char *encoding)
{
    const struct read_options *options = self->base.framer.request->options;

    int error = code_page_init(&self->page, encoding);
    fixed_records_init(&self->records, options, &self->page);
    for (size_t i = 0; i < options->layout_count; i++)
        self->text_bound += CODE_PAGE_GROWTH * (size_t)options->layout[i].size + FIXED_NUMBER_MAX;
    self->base.whole_size = self->records.extent;
    self->base.batch.code_page = &self->page;
    return error;
}

static int fork_reader(struct framed_reader *fork, const struct framed_reader *parent)
{
    return prepare((struct fixed_reader *)fork, parent->dialect.encoding);
}

static void release(struct framed_reader *base)
{
    struct fixed_reader *self = (struct fixed_reader *)base;

    code_page_release(&self->page);
    buffer_release(&self->padded);
}

bool fixed_starts_as_text(const struct read_options *options)
{
    for (size_t i = 0; i < options->layout_count; i++)
        if (options->layout[i].offset < 4 && fixed_field_is_binary(&options->layout[i]))
            return false;
    return !options->has_descriptor_words;
}

static const char *choose_encoding(const struct dialect *model, const struct read_options *options,
                                   struct slice start)
{
    if (model)
        return model->encoding;
    return encoding_resolve(options->encoding,
                            fixed_starts_as_text(options) ? start : slice_of(""));
}

static int set_names(struct dialect *dialect, const struct read_options *options)
{
    struct slice *names = memory_new(options->layout_count * sizeof *names);

    if (!names)
        return ENOMEM;
    for (size_t i = 0; i < options->layout_count; i++)
        names[i] = slice_of(options->layout[i].name);

    int error = dialect_set_names(dialect, names, options->layout_count);
    memory_free(names);
    return error;
}

static int start(struct fixed_reader *self, const struct read_request *request)
{
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    struct framer *framer = &self->base.framer;
    struct dialect *dialect = &self->base.dialect;
    struct slice first;

    int error = framer_peek(framer, 4, &first);
    if (error)
        return error;
    snprintf(dialect->encoding, sizeof dialect->encoding, "%s",
             choose_encoding(model, request->options, first));
    if (!request->known && fixed_starts_as_text(request->options) &&
        slice_starts_with(first, UTF8_BOM))
        framer->offset = strlen(UTF8_BOM);
    framer->cut = fixed_records_cut;
    framer->context = &self->records;

    error = prepare(self, dialect->encoding);
    framer->cuts_plain_lines = fixed_records_are_lines(&self->records);
    if (!error && !request->known)
        error = fixed_records_check_start(&self->records, framer);
    if (!error)
        error = framer_find_data(framer, &self->base.data);
    if (!error)
        error = set_names(dialect, request->options);
    return error ? error : framed_reader_start(&self->base);
}

int fixed_reader_open(struct reader **reader, const struct read_request *request)
{
    static const struct framed_format format = {sizeof(struct fixed_reader), decode, text_bound,
                                                fork_reader, release};
    struct framed_reader *made;

    const struct framed_format *best = &format;
#ifdef AVX2_FUNCTION
    static const struct framed_format with_avx2 = {sizeof(struct fixed_reader), decode_with_avx2,
                                                   text_bound, fork_reader, release};
    best = cpu_level() == CPU_AVX2 ? &with_avx2 : best;
#endif

    int error = framed_reader_new(&made, best, request, NULL);
    *reader = (struct reader *)made;
    return error ? error : start((struct fixed_reader *)made, request);
}

size_t fixed_whole_records(const struct dialect *dialect, const struct read_options *options,
                           struct slice raw)
{
    struct fixed_records records;
    struct code_page page;
    size_t whole = 0;

    int error = code_page_init(&page, choose_encoding(dialect, options, raw));
    fixed_records_init(&records, options, &page);
    for (uint64_t skipped = dialect ? 0 : options->skip_lines; !error && whole < raw.size;) {
        struct cut cut = {0};

        /* A fault is left for the reader to report, once the writer has finished. */
        error = fixed_records_cut(
            &records, &(struct cut_request){slice_after(raw, whole), .is_skipped = skipped > 0},
            &cut);
        if (!cut.size)
            break;
        whole += cut.size;
        skipped -= skipped > 0;
    }
    code_page_release(&page);
    return whole;
}

int fixed_add_head(const struct dialect *dialect, const struct read_options *options,
                   struct buffer *out)
{
    struct fixed_records records;
    struct code_page page;
    struct buffer head = {0};

    int error = code_page_init(&page, dialect->encoding);
    fixed_records_init(&records, options, &page);
    if (encoding_needs_bom(dialect->encoding, options->encoding))
        buffer_add_string(&head, UTF8_BOM);
    fixed_records_add_blank(&records, options->skip_lines, &head);
    if (!error)
        error = head.failed ? buffer_status(&head)
                            : compress_member(dialect->compression, buffer_slice(&head), out);
    code_page_release(&page);
    buffer_release(&head);
    return error;
}

bool fixed_line_is_whole(const struct read_options *options, size_t size)
{
    struct fixed_records records;

    fixed_records_init(&records, options, NULL);
    return size >= records.extent;
}
