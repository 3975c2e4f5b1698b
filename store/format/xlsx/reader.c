#include "format/xlsx/reader.h"

#include "format/advice.h"
#include "format/csv/batches.h"
#include "format/csv/writer.h"

/* Reads what sheet.h says of each cell off the row's text. */
static void annotate(struct record_batch *batch, struct record_fault *faults,
                     const struct dialect *header)
{
    memset(batch->typed, 0, batch->width * sizeof *batch->typed);
    batch->has_doubles = true;
    for (size_t row = 0; row < batch->rows; row++) {
        struct record *record = &batch->records[row];
        struct slice rest = record->raw;

        for (size_t i = 0; i < batch->width && rest.size; i++) {
            const struct slice cell = csv_take_field(&rest);

            batch->typed[i] |= (uint64_t)(cell.size && cell.data[0] != '"') << row;
            if (record->fault || !slice_equal(cell, slice_of(SHEET_NO_RESULT)))
                continue;
            faults[row] =
                (struct record_fault){"bad_value", header->names[i],
                                      "the cell has a formula with no stored result; open and save "
                                      "the workbook in a spreadsheet, which stores one"};
            record->fault = &faults[row];
            batch->has_faults = true;
        }
    }
}

/* Gives the workbook's own bytes, as an input that can seek. */
static int unpack(struct xlsx_source *source, const struct read_request *request,
                  struct byte_input *input)
{
    char start[16];
    size_t size;

    *input = request->input;
    int error = decompressor_init(&source->decompressor, *input, request->compressions);
    if (!error && (source->decompressor.compression != COMPRESSION_NONE || !input->seek)) {
        *input = decompressor_output(&source->decompressor);
        scratch_init(&source->spool.bytes, request->scratch_directory);
        source->has_spool = true;
        error = byte_input_spool(input, &source->spool);
    }
    if (!error)
        error = input->seek(input->context, 0);
    if (!error)
        error = byte_input_fill(*input, start, sizeof start, &size);
    if (error || archive_kind_of((struct slice){start, size}) == ARCHIVE_KIND_ZIP)
        return error;
    error = advice_check_start((struct slice){start, size});
    return error ? error
                 : error_set(EBADMSG, "the file is not an xlsx workbook; if it is text, name it "
                                      ".csv or set format = 'csv'");
}

int xlsx_reader_open(struct reader **reader, struct xlsx_source *source,
                     const struct read_request *request, uint64_t delivered_size)
{
    const struct read_options *given = request->options;
    struct package package = {.delivered_size = delivered_size};

    int error = delivered_size ? unpack(source, request, &package.input) : error_plain(ESPIPE);
    if (!error)
        error = sheet_open(&source->sheet, &package, given->sheet, request->scratch_directory);
    if (error)
        return error;

    source->options = (struct read_options){
        .header = given->header,
        .delimiter = ',',
        .quote = '"',
        .escape = '\\',
        .skip_lines = given->skip_lines,
        .skip_footer = given->skip_footer,
        .trailer = given->trailer,
        .insists_on_header = given->insists_on_header,
        .pads_short_rows = true,
        .format = FORMAT_XLSX,
    };
    source->request = *request;
    source->request.input = sheet_text(source->sheet);
    source->request.options = &source->options;
    source->request.compressions = COMPRESSIONS_NONE;
    source->request.fallback = NULL;
    error = csv_batches_open(reader, &source->request, annotate);
    if (!error)
        (*reader)->dialect->compression = source->decompressor.compression;
    return error;
}

void xlsx_source_release(struct xlsx_source *source)
{
    sheet_destroy(source->sheet);
    if (source->has_spool)
        scratch_release(&source->spool.bytes);
    decompressor_release(&source->decompressor);
    *source = (struct xlsx_source){0};
}
