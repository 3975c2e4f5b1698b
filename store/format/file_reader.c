#include "format/file_reader.h"

#include "base/memory.h"
#include "format/csv/batches.h"
#include "format/csv/boundary.h"
#include "format/csv/head.h"
#include "format/fixed/reader.h"
#include "format/json/reader.h"

/* A converter may well turn a.json into CSV, so its output must also start as the name says. */
static int check_converted(struct file_reader *file)
{
    const struct byte_input input = file->request.input;
    char bytes[ARCHIVE_START_SIZE + 1] = "";
    size_t size;

    int error = byte_input_fill(input, bytes, ARCHIVE_START_SIZE, &size);
    const char first = bytes[strspn(bytes, " \t\r\n\xEF\xBB\xBF")];
    if (file->options.format == FORMAT_XLSX
            ? archive_kind_of((struct slice){bytes, size}) != ARCHIVE_KIND_ZIP
            : first != '{' && first != '[')
        file->options.format = FORMAT_CSV;
    return error ? error : input.seek(input.context, 0);
}

static int open_archive(struct file_reader *file, const struct file_naming *naming,
                        const struct dialect *model)
{
    /* A workbook is a zip archive too. */
    const bool is_workbook =
        file->options.format == FORMAT_XLSX && !file_name_is_archive(naming->name);

    if (model ? !model->is_archived : !naming->opens_archives || is_workbook)
        return 0;
    file->archived.is_data_name = naming->is_data_name;
    file->archived.context = naming->context;

    int error = archived_file_open(&file->archived, file->request.input);
    if (error || !file->archived.archive.kind)
        return error;
    file->request.input = archived_file_bytes(&file->archived);
    file->request.compressions = COMPRESSIONS_NONE;
    file->request.fallback = NULL;
    if (!model)
        file->options.format = file_format_of(&file->options, slice_of(file->archived.name));
    return 0;
}

static enum compression_set choose_compressions(const struct file_reader *file,
                                                const struct file_naming *naming,
                                                const struct dialect *model)
{
    const bool may_mislead =
        file->options.format == FORMAT_FIXED && !fixed_starts_as_text(&file->options);

    if (model && model->compression != COMPRESSION_NONE)
        return COMPRESSIONS_ALL;
    if (file->request.known ||
        (may_mislead &&
         (model || compression_strip_suffix(naming->name).size == naming->name.size)))
        return COMPRESSIONS_NONE;
    return naming->opens_archives ? COMPRESSIONS_ALL : COMPRESSIONS_USUAL;
}

/* Makes `file->request` that for the format's own reader. */
static int unpack(struct file_reader *file, const struct read_request *request,
                  const struct file_naming *naming)
{
    const struct dialect *model = request->known ? &request->known->dialect : request->continues;
    int error = 0;

    file->options = *request->options;
    file->options.format = model ? model->format : file_format_of(request->options, naming->name);
    file->request = *request;
    file->request.options = &file->options;
    file->request.compressions = choose_compressions(file, naming, model);
    if (request->fallback &&
        (request->fallback->format != FORMAT_CSV || request->fallback->is_archived))
        file->request.fallback = NULL;
    if (naming->is_converted && !model && !file->options.has_format &&
        file->options.format != FORMAT_CSV)
        error = check_converted(file);
    if (!error)
        error = open_archive(file, naming, model);
    if (file->options.format == FORMAT_JSONL) {
        file->request.names = file->all_names.names;
        file->request.name_count = file->all_names.name_count;
    }
    return error;
}

static int open_reader(struct file_reader *file, uint64_t delivered_size)
{
    switch (file->options.format) {
    case FORMAT_JSONL:
        return json_reader_open(&file->reader, &file->request);
    case FORMAT_XLSX:
        return xlsx_reader_open(&file->reader, &file->workbook, &file->request, delivered_size);
    case FORMAT_FIXED:
        if (!file->options.layout_count)
            return error_set(EBADMSG,
                             "the file is in fixed width, and the definition no longer is; "
                             "deliver the added rows as a file of their own");
        return fixed_reader_open(&file->reader, &file->request);
    default:
        return csv_batches_open(&file->reader, &file->request, NULL);
    }
}

int file_reader_open(struct file_reader *file, const struct read_request *request,
                     const struct file_naming *naming, bool finds_all_names)
{
    int error = unpack(file, request, naming);

    if (!error && finds_all_names && file->options.format == FORMAT_JSONL) {
        error = json_find_names(&file->request, &file->all_names);
        archived_file_close(&file->archived);
        if (!error)
            error = request->input.seek(request->input.context, 0);
        if (!error)
            error = unpack(file, request, naming);
    }
    if (!error)
        error = open_reader(file, request->input.size);
    if (error)
        return error;
    file->reader->dialect->format = file->options.format;
    file->reader->dialect->is_archived = file->archived.archive.kind != ARCHIVE_KIND_NONE;
    return 0;
}

void file_reader_close(struct file_reader *file)
{
    reader_destroy(file->reader);
    xlsx_source_release(&file->workbook);
    archived_file_close(&file->archived);
    dialect_release(&file->all_names);
    file->reader = NULL;
}

size_t file_whole_records(const struct dialect *dialect, const struct read_options *options,
                          struct slice name, struct slice raw)
{
    const enum file_format format = dialect ? dialect->format : file_format_of(options, name);
    const bool may_mislead = format == FORMAT_FIXED && !fixed_starts_as_text(options) &&
                             compression_strip_suffix(name).size == name.size;

    if (dialect ? !dialect_can_continue(dialect) || dialect->compression != COMPRESSION_NONE
                : archive_kind_of(raw) || file_name_is_archive(name) ||
                      (compression_of(raw) && !may_mislead))
        return 0;
    if (format == FORMAT_FIXED)
        return fixed_whole_records(dialect, options, raw);
    if (format == FORMAT_JSONL)
        return json_whole_records(dialect, options, raw);
    return format == FORMAT_CSV ? csv_whole_records(dialect, options, raw) : 0;
}

int file_add_head(const struct dialect *dialect, const struct read_options *options,
                  struct buffer *out)
{
    if (dialect->format == FORMAT_FIXED)
        return fixed_add_head(dialect, options, out);
    if (dialect->format == FORMAT_JSONL)
        return json_add_head(dialect, options, out);
    return dialect_can_continue(dialect) ? csv_add_head(dialect, options, out) : 0;
}
