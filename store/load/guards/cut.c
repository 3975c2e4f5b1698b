/*
 * A file server closes an upload in the same way whether it is complete or not. But transfers go in
 * blocks, and a block seldom ends at a line end. So a missing final line end, together with one
 * more sign, is taken to mean truncation, unless the table's files are known to come that way.
 */
#include "load/guards/cut.h"

#include <errno.h>

enum {
    SMALLEST_BLOCK = 512,
    SIZE_FOR_BLOCKS = 4 << 10,
    LARGE_FILE_SIZE = 32 << 10,
    LARGE_FILES_MIN = 3,
};

#define UNENDED "its last line has no line end"
#define REMEDY                                                                                     \
    ": it may be cut short; send it again, or approve it if it is whole (see the "                 \
    "final_newline option)"

/* What is known of the line ends of a table's applied files. */
struct line_ends {
    bool last_lacked_one;
    bool large_files_have_one;
};

/* Goes back through the deliveries in effect, no further than the answers need. */
static int recall_line_ends(struct kv *kv, const struct version *base, bool asks_about_large,
                            struct line_ends *known)
{
    const struct table *table = base->table;
    struct batch_meta meta;
    uint64_t files = 0;
    uint64_t large_files = 0;

    *known = (struct line_ends){0};
    for (uint64_t number = version_number(base); number; number = batch_previous_in_effect(&meta)) {
        int err = batch_load_meta(&meta, kv, table->id, number);

        if (err)
            return err;
        if (!batch_is_applied_delivery(&meta))
            continue;

        bool is_large = meta.range.to - meta.range.from > LARGE_FILE_SIZE;
        if (files++ == 0)
            known->last_lacked_one = meta.after.last_size != 0;
        if (known->last_lacked_one || !asks_about_large || (is_large && meta.after.last_size))
            return 0;
        large_files += is_large;
    }
    known->large_files_have_one = large_files >= LARGE_FILES_MIN;
    return 0;
}

static bool has_end_marker(const struct file_scan *scan)
{
    return dialect_shows_end(scan->binding.header) || scan->resolver.options.trailer ||
           scan->resolver.form->converter || scan->binding.schema->done_marker ||
           scan->range.parts == PARTS_OF_ARCHIVE;
}

/* Whether a file that was appended to nothing may start in the middle of a record. */
static bool may_lack_start(const struct file_scan *scan)
{
    switch (scan->binding.header->format) {
    case FORMAT_FIXED:
        return true;
    case FORMAT_JSONL:
        return slice_starts_with(buffer_slice(&scan->first_reject), "line 1:");
    default:
        return scan->position.is_headless && scan->resolver.options.header;
    }
}

static int guess_if_cut(struct kv *kv, const struct load_state *load, const struct version *base,
                        const char **cause)
{
    const struct delivery *delivery = load->delivery;
    const struct part_cursor *parts = &load->scan->cursor;
    const uint64_t size = load->scan->range.parts ? parts->list.items[parts->index].size
                                                  : load->content.to - load->content.from;
    const uint64_t file_size = load->range.from + load->content.head.size + size;
    const char *sign = NULL;
    struct line_ends known;

    /* The last batch of a stream is only the end of what its writer sent. */
    bool is_large = (delivery->is_stream ? file_size : size) > LARGE_FILE_SIZE;
    bool ends_with_block = (file_size > SIZE_FOR_BLOCKS && file_size % SMALLEST_BLOCK == 0) ||
                           (size > SIZE_FOR_BLOCKS && size % SMALLEST_BLOCK == 0);

    if (ends_with_block)
        sign = UNENDED ", and its size is a multiple of 512 bytes" REMEDY;
    else if (file_size > SIZE_FOR_BLOCKS && load->scan->count.ends_in_cut_row)
        sign = UNENDED " and is rejected" REMEDY;
    else if (load->scan->summary.ends_in_short_record)
        sign = UNENDED ", and is shorter than its first" REMEDY;
    else if (delivery->exit_is_hidden)
        sign = UNENDED
            ", and its writer exited with it open, with a status that cannot be seen" REMEDY;
    else if (!is_large)
        return 0;

    int err = recall_line_ends(kv, base, !sign, &known);
    if (known.large_files_have_one)
        sign = UNENDED ", as the table's other large files have" REMEDY;
    if (!err && !known.last_lacked_one)
        *cause = sign;
    return err;
}

/*
 * A sender that resumes from the count of bytes that it has sent finds no file, if the first part
 * was held. What it appends then starts in the middle of a record.
 */
static int check_rest_of_held(struct kv *kv, const struct load_state *load, const char **cause)
{
    struct table *table = load->delivery->table;
    struct number_list files = {0};
    struct batch batch = {0};
    struct kv_key prefix;
    uint64_t newest = 0;
    bool is_cut = false;

    int err = kv_list_numbers(kv, kv_key_of(&prefix, KEYSPACE_UNAPPLIED, table->id), &files);
    for (size_t i = 0; i < files.count && !err; i++) {
        struct inode inode;

        err = inode_get(kv, table, files.items[i], &inode);
        if (!err && inode.meta.state == FILE_WAITING && inode.meta.batch > newest) {
            err = batch_load(&batch, kv, table->id, inode.meta.batch);
            if (!err && slice_equal(batch.file, buffer_slice(&load->escaped_path))) {
                newest = inode.meta.batch;
                /* JSON that is cut within a line fails, and so has no last line. */
                is_cut = (batch.meta.after.last_size ||
                          load->scan->binding.header->format == FORMAT_JSONL) &&
                         !inode.meta.is_append_fragment;
            }
        }
        err = err == ENOENT ? 0 : err;
    }
    if (is_cut)
        *cause = "it has no header, and may be the rest of the cut file of its name that waits in "
                 "review/; send the whole file again";
    number_list_release(&files);
    batch_release(&batch);
    return err;
}

int cut_find_cause(struct kv *kv, const struct load_state *load, const struct version *base,
                   const char **cause)
{
    const struct file_scan *scan = load->scan;
    const struct schema *schema = scan->binding.schema;
    const enum load_origin origin = load->delivery->origin;
    bool is_unended = scan->position.last_size != 0;
    int err = 0;

    if (is_unended && schema->final_newline == FINAL_NEWLINE_REQUIRED) {
        *cause = UNENDED ", and final_newline is 'required'" REMEDY;
        return 0;
    }

    /* A follower's leader has already checked how the file was sent. */
    bool judges_sending = origin != ORIGIN_REPLAY && !load->is_quarantined;
    if (is_unended && schema->final_newline == FINAL_NEWLINE_USUAL) {
        if (judges_sending && !has_end_marker(scan))
            err = guess_if_cut(kv, load, base, cause);
        if (!*cause && schema->snapshot && version_state(base)->rows.rows &&
            scan->count.ends_in_cut_row)
            *cause = UNENDED " and is rejected: it may be cut short";
    }
    if (!err && !*cause && judges_sending && origin == ORIGIN_APPEND &&
        !load->range.before.dialect && may_lack_start(scan))
        err = check_rest_of_held(kv, load, cause);
    return err;
}
