#include "format/reader.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/window.h"

enum {
    FOOTER_RECORDS_QUOTED = 3
};

int record_batch_init(struct record_batch *batch, size_t width)
{
    batch->width = width;
    batch->capacity = record_batch_capacity(max(width, 1));
    batch->fields = memory_new(batch->capacity * width * sizeof *batch->fields);
    return batch->fields ? 0 : ENOMEM;
}

void record_batch_release(struct record_batch *batch)
{
    memory_free(batch->fields);
    memory_free(batch->typed);
}

void record_batch_add_raw(const struct record_batch *batch, struct slice raw, struct buffer *out)
{
    if (batch->code_page)
        code_page_add_any(batch->code_page, raw, out);
    else
        text_add_showing_nuls(out, raw);
}

int data_layout_verify(const struct data_layout *again, const struct data_layout *first)
{
    if (again->records == first->records && again->digest == first->digest)
        return 0;
    return error_set(EBADMSG,
                     "it gives other records than when it was loaded, as a changed iconv module "
                     "could cause; read it on the machine and with the release that loaded it");
}

void reader_quote_footer(struct buffer *footer, struct slice text, uint64_t index, uint64_t count)
{
    if (index < FOOTER_RECORDS_QUOTED)
        buffer_printf(footer, "%s\"%s\"", index ? ", " : "", slice_escape(text).string);
    else if (index == FOOTER_RECORDS_QUOTED)
        buffer_printf(footer, " and %" PRIu64 " more", count - index);
}

int reader_skip_all(struct reader *reader)
{
    const struct record_batch *batch;
    int error;

    do
        error = reader_next_batch(reader, &batch);
    while (!error && batch->rows);
    return error;
}
