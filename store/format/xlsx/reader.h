/* xlsx as a format: a CSV reader on the text of one sheet. */
#ifndef FORMAT_XLSX_READER_H
#define FORMAT_XLSX_READER_H

#include "format/request.h"
#include "format/xlsx/sheet.h"

/* What the reader reads from. It must outlive the reader, and not move. Start one as {0}. */
struct xlsx_source {
    struct decompressor decompressor;
    struct scratch_input spool; /* a workbook that came compressed or in an archive */
    bool has_spool;
    struct sheet *sheet;
    struct read_options options;
    struct read_request request;
};

/* `delivered_size` is that of the file that the workbook came as, or in. */
int xlsx_reader_open(struct reader **reader, struct xlsx_source *source,
                     const struct read_request *request, uint64_t delivered_size);
void xlsx_source_release(struct xlsx_source *source);

#endif
