#include "load/read/resume.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/csv/boundary.h"
#include "format/encoding.h"
#include "format/fixed/reader.h"
#include "load/read/read.h"
#include "load/read/scan.h"
#include "storage/table/meta_blob.h"

#define SEND_AGAIN "send the whole file again"

struct examination {
    struct kv *kv;
    struct version *version;
    struct blob_store *blobs;
    const struct inode *inode;
    const struct write_buffer *append;
    const struct schema *schema;
    struct dialect dialect;
    struct csv_first_record added;

    /* The batch that read the file's last line, and a new scan of that batch's bytes. */
    struct batch_meta last;
    struct original original;
    struct file_scan *scan;
};

/* Measures the append's first record, as if the bytes of `head` came before it. */
static int measure(const struct examination *exam, struct slice head,
                   struct csv_first_record *first)
{
    struct content content = content_of_write_buffer(exam->append);
    struct content_reader reader;

    content.head = head;
    int err = csv_measure_first_record(&exam->dialect, &exam->schema->reading,
                                       content_reader_init(&reader, exam->kv, exam->blobs, content),
                                       first);
    content_reader_release(&reader);
    return err;
}

/* Only parsing up to the last line shows where it starts. The earlier records are not cleaned. */
static int read_last_line(struct examination *exam)
{
    const struct input_range *range = &exam->last.range;
    struct content_reader reader;
    struct scan_request request = {
        .kv = exam->kv,
        .version = exam->version,
        .input = content_reader_init(&reader, exam->kv, exam->blobs, input_range_content(range)),
        .range = *range,
        .original = &exam->original,
    };

    request.range.skip = max(exam->last.after.records - range->before.records, 1) - 1;
    int err = original_load(&exam->original, exam->kv, exam->version, &exam->last);
    if (!err)
        err = scan_read(&exam->scan, &request);
    content_reader_release(&reader);
    return err;
}

/* The re-encoded line may differ: a character may have two encodings, or a Ctrl-Z may follow. */
static int check_file_ends_with(const struct examination *exam, struct slice line, bool *ends_so)
{
    const struct inode_meta *file = &exam->inode->meta;
    struct content tail = {
        .source = file->source, .from = file->size - min(line.size, file->size), .to = file->size};
    struct buffer bytes = {0};

    int err = content_load(exam->kv, exam->blobs, tail, line.size, &bytes);
    *ends_so = !err && slice_equal(buffer_slice(&bytes), line);
    buffer_release(&bytes);
    return err;
}

/* Whether the last field may decide which row a record is, or whether it is loaded at all. */
static bool ends_with_key(const struct binding *binding)
{
    for (size_t i = 0; i < binding->schema->key.count; i++)
        if (binding->bound[binding->key[i]].field == binding->header->name_count - 1)
            return true;
    for (size_t i = 0; i < binding->schema->query.input_count; i++)
        if (binding->bound[binding->first_input + i].field == binding->header->name_count - 1)
            return true;
    return false;
}

static void hold(struct resumption *resumption, const char *cause)
{
    resumption->may_continue = true;
    snprintf(resumption->why_held, sizeof resumption->why_held, "%s", cause);
}

/* Decides what to do when the file's last line and the append's first could form one record. */
static int decide(struct resumption *resumption, const struct examination *exam)
{
    const struct binding *binding = &exam->scan->binding;
    bool was_rejected = exam->scan->count.ends_in_cut_row;
    bool ends_so;

    if (exam->scan->summary.footer_size) {
        hold(resumption, "its first line may be the rest of the file's last line, which "
                         "skip_footer left out; " SEND_AGAIN);
        return 0;
    }
    if (exam->added.fits) {
        if (was_rejected || exam->dialect.spare_column)
            hold(resumption, "its first line may be a row, or the rest of the file's last line, "
                             "which was cut short; " SEND_AGAIN);
        return 0;
    }

    resumption->may_continue = true;
    resumption->changes_row = !was_rejected && !exam->scan->count.left_out &&
                              (!binding->schema->key.count || ends_with_key(binding));
    if (resumption->changes_row) {
        snprintf(resumption->why_held, sizeof resumption->why_held,
                 "it continues the file's last line, and so would change a %s that batch %" PRIu64
                 " applied; write \"undo %" PRIu64 "\" to control, and " SEND_AGAIN,
                 binding->schema->key.count && !binding->schema->query.input_count ? "key" : "row",
                 exam->last.number, exam->last.number);
        return 0;
    }

    resumption->before = exam->scan->before_unended;
    resumption->before.dialect = exam->last.after.dialect;
    int err = check_file_ends_with(exam, buffer_slice(&resumption->line), &ends_so);
    if (!ends_so)
        hold(resumption, "it continues the file's last line, which was cut short; " SEND_AGAIN);
    return err;
}

static int examine(struct resumption *resumption, struct examination *exam)
{
    const struct dialect *dialect = &exam->dialect;
    struct csv_first_record joined;

    /* Most appends start with a whole row, after a line that was not cut. */
    bool is_short = exam->added.field_count < dialect->name_count;
    if (!is_short && !exam->last.counts.rejected && !dialect->spare_column &&
        !exam->schema->reading.skip_footer)
        return 0;

    int err = read_last_line(exam);
    if (err)
        return err;

    struct slice line = buffer_slice(&exam->scan->unended_record);
    if (!line.size) {
        if (is_short)
            hold(resumption, "its first line is too short for a row, and may continue the file's "
                             "last line, which was not read as one; " SEND_AGAIN);
        return 0;
    }
    err = encoding_add(dialect->encoding, line, &resumption->line);
    if (!err)
        err = measure(exam, buffer_slice(&resumption->line), &joined);
    return err || !joined.fits || joined.size == line.size ? err : decide(resumption, exam);
}

/* Any bytes can start a fixed-width record, so only the size of the line before them can tell. */
static int examine_fixed(struct resumption *resumption, const struct examination *exam)
{
    char first;

    int err = write_buffer_read(exam->append, &first, 1, 0);
    if (!err && first != '\n' && first != '\r' &&
        !fixed_line_is_whole(&exam->schema->reading, exam->inode->meta.position.last_size))
        hold(resumption,
             "its first line may be a record, or the rest of the file's last line, which "
             "is short and has no line end; " SEND_AGAIN);
    return err;
}

int resumption_examine(struct resumption *resumption, struct kv *kv, struct version *version,
                       const struct inode *inode, const struct write_buffer *append)
{
    const struct schema *schema = version_schema_for(version, inode->meta.is_fix);
    struct table *table = version->table;
    struct examination exam = {kv, version, &table->store->blobs, inode, append, schema};

    if (schema->reading.trailer)
        return 0;

    int err = meta_blob_get_dialect(kv, table->id, inode->meta.position.dialect, &exam.dialect);
    if (!err)
        err = batch_load_meta(&exam.last, kv, table->id, inode->meta.batch);

    const bool is_plain = !err && exam.dialect.compression == COMPRESSION_NONE;
    if (is_plain && exam.dialect.format == FORMAT_FIXED) {
        err = examine_fixed(resumption, &exam);
    } else if (is_plain && exam.dialect.format == FORMAT_CSV && exam.dialect.name_count > 1 &&
               !schema->reading.pads_short_rows) {
        err = measure(&exam, (struct slice){0}, &exam.added);

        /* An append that starts with a line end continues nothing. */
        if (!err && (exam.added.size || !exam.added.field_count))
            err = examine(resumption, &exam);
    }
    scan_destroy(exam.scan);
    original_release(&exam.original);
    dialect_release(&exam.dialect);
    return err == EBADMSG ? 0 : err;
}

void resumption_release(struct resumption *resumption)
{
    buffer_release(&resumption->line);
    *resumption = (struct resumption){0};
}

int resumption_add_line_end(struct kv *kv, const struct table *table, const struct inode *inode,
                            const struct write_buffer *append, struct buffer *out)
{
    struct dialect dialect = {0};
    char first;

    int err = write_buffer_read(append, &first, 1, 0);
    if (err || first == '\n' || first == '\r')
        return err;
    err = meta_blob_get_dialect(kv, table->id, inode->meta.position.dialect, &dialect);
    if (!err)
        err = dialect_add_line_end(&dialect, out);
    dialect_release(&dialect);
    return err ? err : buffer_status(out);
}
