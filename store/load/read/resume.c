#include "load/read/resume.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/encoding.h"
#include "load/read/scan.h"
#include "storage/table/meta_blob.h"

#define SEND_AGAIN "send the whole file again"

struct examination {
    struct version *version;
    struct depot *depot;
    const struct node *node;
    const struct draft *append;
    struct csv_dialect dialect;
    struct csv_first_record added;

    /* The batch that read the last line, and its reading once more. */
    struct batch_facts last;
    struct original original;
    struct intake *intake;
};

/* Measures the first record that the append has, when `head` stands before it. */
static int measure(const struct examination *exam, struct text head, struct csv_first_record *first)
{
    struct content content = content_of_draft(exam->append);
    struct content_reader reader;

    content.head = head;
    int err = csv_measure_first_record(&exam->dialect, &version_schema(exam->version)->csv,
                                       content_reader_init(&reader, exam->depot, content), first);
    content_reader_release(&reader);
    return err;
}

/* Where a line starts can be told only by reading up to it. No record before it is cleaned. */
static int read_last_line(struct examination *exam)
{
    const struct cargo *cargo = &exam->last.cargo;
    struct content bytes = {.source = cargo->source, .from = cargo->from, .to = cargo->to};
    struct content_reader reader;
    struct intake_request request = {
        .version = exam->version,
        .input = content_reader_init(&reader, exam->depot, bytes),
        .cargo = *cargo,
        .original = &exam->original,
    };

    request.cargo.skip = larger(exam->last.after.records - cargo->before.records, 1) - 1;
    int err = original_load(&exam->original, exam->version, &exam->last);
    if (!err)
        err = intake_read(&exam->intake, &request);
    content_reader_release(&reader);
    return err;
}

/* Some encodings have two spellings for a character, and a Ctrl-Z may follow the line. */
static int check_file_ends_with(const struct examination *exam, struct text line, bool *ends_so)
{
    const struct node_facts *file = &exam->node->facts;
    struct content tail = {.source = file->source,
                           .from = file->size - smaller(line.size, file->size),
                           .to = file->size};
    struct buffer bytes = {0};

    int err = content_load(exam->depot, tail, line.size, &bytes);
    *ends_so = !err && text_equal(buffer_text(&bytes), line);
    buffer_release(&bytes);
    return err;
}

static bool ends_with_key(const struct binding *binding)
{
    for (size_t i = 0; i < binding->schema->key.count; i++)
        if (binding->cells[binding->key[i]].field == binding->header->name_count - 1)
            return true;
    return false;
}

static void hold(struct resumption *resumption, const char *cause)
{
    resumption->may_continue = true;
    snprintf(resumption->why_held, sizeof resumption->why_held, "%s", cause);
}

/* The two lines make a record together. */
static int decide(struct resumption *resumption, const struct examination *exam)
{
    const struct binding *binding = &exam->intake->binding;
    bool was_rejected = exam->intake->count.ends_in_cut_row;
    bool ends_so;

    if (exam->intake->footer_size) {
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
    resumption->changes_row =
        !was_rejected && (!binding->schema->key.count || ends_with_key(binding));
    if (resumption->changes_row) {
        snprintf(resumption->why_held, sizeof resumption->why_held,
                 "it continues the file's last line, and so would change a %s that batch %" PRIu64
                 " applied; write \"undo %" PRIu64 "\" to control, and " SEND_AGAIN,
                 binding->schema->key.count ? "key" : "row", exam->last.number, exam->last.number);
        return 0;
    }

    resumption->before = exam->intake->before_unended;
    resumption->before.dialect = exam->last.after.dialect;
    int err = check_file_ends_with(exam, buffer_text(&resumption->line), &ends_so);
    if (!ends_so)
        hold(resumption, "it continues the file's last line, which was cut short; " SEND_AGAIN);
    return err;
}

static int examine(struct resumption *resumption, struct examination *exam)
{
    const struct csv_dialect *dialect = &exam->dialect;
    struct csv_first_record joined;

    /* Most appends start with a whole row, after a line that was not cut. */
    bool is_short = exam->added.field_count < dialect->name_count;
    if (!is_short && !exam->last.counts.rejected && !dialect->spare_column &&
        !version_schema(exam->version)->csv.skip_footer)
        return 0;

    int err = read_last_line(exam);
    if (err)
        return err;

    struct text line = buffer_text(&exam->intake->unended_record);
    if (!line.size) {
        if (is_short)
            hold(resumption, "its first line is too short for a row, and may continue the file's "
                             "last line, which was not read as one; " SEND_AGAIN);
        return 0;
    }
    err = csv_encode(dialect->encoding, line, &resumption->line);
    if (!err)
        err = measure(exam, buffer_text(&resumption->line), &joined);
    return err || !joined.fits || joined.size == line.size ? err : decide(resumption, exam);
}

int resumption_examine(struct resumption *resumption, struct version *version,
                       const struct node *node, const struct draft *append)
{
    const struct schema *schema = version_schema(version);
    struct table *table = version->table;
    struct examination exam = {version, &table->store->depot, node, append};

    if (schema->pad_short_rows || schema->csv.trailer)
        return 0;

    int err =
        document_get_dialect(table->db, table->id, node->facts.progress.dialect, &exam.dialect);
    if (!err)
        err = batch_load_facts(&exam.last, table->db, table->id, node->facts.batch);
    if (!err && exam.dialect.compression == CSV_PLAIN && exam.dialect.name_count > 1) {
        err = measure(&exam, (struct text){0}, &exam.added);

        /* An append that starts with a line end continues nothing. */
        if (!err && (exam.added.size || !exam.added.field_count))
            err = examine(resumption, &exam);
    }
    intake_destroy(exam.intake);
    original_release(&exam.original);
    csv_dialect_release(&exam.dialect);
    return err == EBADMSG ? 0 : err;
}

void resumption_release(struct resumption *resumption)
{
    buffer_release(&resumption->line);
    *resumption = (struct resumption){0};
}

int resumption_add_line_end(const struct table *table, const struct node *node,
                            const struct draft *append, struct buffer *out)
{
    struct csv_dialect dialect = {0};
    char first;

    int err = draft_read(append, &first, 1, 0);
    if (err || first == '\n' || first == '\r')
        return err;
    err = document_get_dialect(table->db, table->id, node->facts.progress.dialect, &dialect);
    if (!err)
        err = csv_dialect_add_line_end(&dialect, out);
    csv_dialect_release(&dialect);
    return err ? err : buffer_status(out);
}
