#include "load/convert/conversion.h"

#include "base/memory.h"
#include "format/part_list.h"
#include "load/convert/converter.h"

/* Takes the output that the file's last batch kept, unless that has expired. */
static int reuse(struct conversion *conversion, struct table *table,
                 const struct input_range *range)
{
    struct blob_store *blobs = &table->store->blobs;
    struct source_record record = {0};
    struct kv_key kv_key;

    int err = source_pin(blobs, range->converted);
    if (err)
        return err;
    err = kv_get_struct(table->db, kv_key_of(&kv_key, KEYSPACE_SOURCE, range->converted),
                        &source_record_type, &record);
    if (err || !record.users) {
        source_unpin(blobs, range->converted);
        return err == ENOENT ? 0 : err;
    }
    conversion->kept = range->converted;
    conversion->kept_size = range->converted_size;
    return 0;
}

/* A file that leaves review/ has been through a batch. If that failed, the converter may be mended.
 */
static int recall(struct conversion *conversion, const struct delivery *delivery,
                  uint64_t definition)
{
    const struct inode_meta *file = &delivery->file.inode.meta;
    struct table *table = delivery->table;
    struct batch_meta last;

    int err = batch_load_meta(&last, table->db, table->id, file->batch);
    if (!err && last.range.read_under) {
        definition_release(conversion->definition);
        err = definition_load(table->db, table->id, last.range.read_under, &conversion->definition);
    }
    if (err || !last.range.converted || last.range.source != file->source)
        return err;
    return last.range.read_under || last.range.edits ||
                   (last.status != STATUS_FAILED && last.state.definition == definition)
               ? reuse(conversion, table, &last.range)
               : 0;
}

/* Adds the output for one part to `archive`, under the part's name. */
static int convert_part(struct converter_run run, const struct part_file *part,
                        struct write_buffer *archive)
{
    struct buffer bytes = {0};

    run.input.from += part->offset;
    run.input.to = run.input.from + part->size;

    int err = write_buffer_new(run.blobs, &run.output);
    if (err)
        return err;
    err = converter_run(&run);
    if (err == EBADMSG)
        error_prefix(err, "%s: ", slice_escape(slice_of(part->name)).string);
    if (!err)
        err = tar_add_header(&bytes, part->name, run.output->size, 0);
    if (!err)
        err = write_buffer_add(archive, buffer_slice(&bytes));
    if (!err)
        err = content_copy(run.blobs, content_of_write_buffer(run.output), archive);
    bytes.size = 0;
    tar_add_padding(&bytes, run.output->size);
    if (!err)
        err =
            bytes.failed ? buffer_status(&bytes) : write_buffer_add(archive, buffer_slice(&bytes));
    buffer_release(&bytes);
    write_buffer_destroy(run.output);
    return err;
}

/* The output for a directory is again an archive of parts. */
static int convert_parts(const struct converter_run *run)
{
    struct content_reader content;
    struct part_list parts = {0};
    struct buffer end = {0};

    int err = part_list_open_tar(
        &parts, content_reader_init(&content, run->blobs->db, run->blobs, run->input));
    for (size_t i = 0; i < parts.count && !err; i++)
        err = convert_part(*run, &parts.items[i], run->output);
    tar_add_end(&end);
    if (!err)
        err = end.failed ? buffer_status(&end) : write_buffer_add(run->output, buffer_slice(&end));
    buffer_release(&end);
    part_list_release(&parts);
    content_reader_release(&content);
    return err;
}

static int convert(struct conversion *conversion, const struct delivery *delivery)
{
    struct store *store = delivery->table->store;
    struct converter_run run = {&store->options, conversion->definition->schema->converter,
                                &store->blobs, delivery_content(delivery)};

    int err = write_buffer_new(&store->blobs, &conversion->output);
    run.output = conversion->output;
    if (!err)
        err = delivery->parts ? convert_parts(&run) : converter_run(&run);
    if (err != EBADMSG)
        return err ? err : write_buffer_sync(conversion->output);

    write_buffer_destroy(conversion->output);
    conversion->output = NULL;
    conversion->failure = memory_new(sizeof *conversion->failure);
    if (!conversion->failure)
        return ENOMEM;
    error_save(conversion->failure, err);
    return 0;
}

int conversion_prepare(struct conversion *conversion, const struct delivery *delivery)
{
    /* An append is delivered again with the rest of its file, and a replay has its output already.
     */
    if (delivery->origin == ORIGIN_APPEND || delivery->origin == ORIGIN_REPLAY ||
        delivery_is_fix(delivery))
        return 0;

    struct version *version = version_published(delivery->table);
    const uint64_t definition = version_state(version)->definition;
    conversion->definition = definition_retain(version->definition);
    version_release(version);

    int err = delivery->origin == ORIGIN_RENAME && delivery->file.inode.meta.state == FILE_WAITING
                  ? recall(conversion, delivery, definition)
                  : 0;
    if (err || conversion->kept || !conversion->definition ||
        !conversion->definition->schema->converter)
        return err;
    return convert(conversion, delivery);
}

int conversion_choose(const struct conversion *conversion, const struct schema *schema,
                      struct content *content)
{
    const struct schema *then = definition_schema(conversion->definition);
    const char *ran = then && then->converter ? then->converter : "";

    if (strcmp(ran, schema && schema->converter ? schema->converter : "") != 0)
        return error_set(EBADMSG, "the file has not been through the converter that schema.sql now "
                                  "names; move it to staging/ to deliver it again");
    if (conversion->failure)
        return error_restore(conversion->failure);
    if (conversion->output)
        *content = content_of_write_buffer(conversion->output);
    else if (conversion->kept)
        *content = (struct content){.source = conversion->kept, .to = conversion->kept_size};
    return 0;
}

int conversion_store(const struct conversion *conversion, struct kv *kv, struct blob_store *blobs,
                     struct input_range *range)
{
    if (conversion->kept) {
        range->converted = conversion->kept;
        range->converted_size = conversion->kept_size;
    }
    if (!conversion->output)
        return 0;
    range->converted = 0;
    range->converted_size = conversion->output->size;
    return source_add_write_buffer(kv, blobs, &range->converted, conversion->output);
}

void conversion_release(struct conversion *conversion, struct blob_store *blobs, bool was_stored)
{
    if (was_stored)
        write_buffer_detach(conversion->output);
    else
        write_buffer_destroy(conversion->output);
    source_unpin(blobs, conversion->kept);
    definition_release(conversion->definition);
    memory_free(conversion->failure);
}
