#include "maintain/erase/stored_file.h"

#include "base/error.h"
#include "storage/table/role.h"

/* The version has the blocks of today, which only tell that the table has held rows. */
static int visit(const struct member *member, const struct batch_meta *then,
                 struct scan_request *request, const struct batch_meta *applied,
                 const struct scan_visitor *visitor)
{
    struct table *table = member->table;
    struct original original = {0};
    struct content_reader content;

    request->kv = table->db;
    request->range.skip = 0;
    request->path = path_below_top(request->file);
    request->input = content_reader_init(&content, table->db, &table->store->blobs,
                                         input_range_content(&request->range));

    int err = job_make_version(table, then, member->version->blocks, &request->version);
    if (!err && applied) {
        err = original_load(&original, table->db, request->version, applied);
        request->original = &original;
    }
    if (!err)
        err = scan_visit(request, visitor);
    request->original = NULL;
    original_release(&original);
    version_release(request->version);
    content_reader_release(&content);
    return err;
}

/* The table as a batch found it, with the definition that its file was read under. */
static int load_state(const struct member *member, const struct batch_meta *meta,
                      struct batch_meta *then)
{
    const struct table *table = member->table;
    struct batch_meta read_as;

    int err = batch_load_meta(then, table->db, table->id, meta->number - 1);
    if (!err)
        err = batch_load_meta(&read_as, table->db, table->id, batch_read_as(meta));
    if (err)
        return err;
    then->state.definition = read_as.state.definition;
    then->state.columns = read_as.state.columns;
    then->state.last_restore = 0;
    return 0;
}

/* A file that came before the first definition can be read only under a later one. */
static void supply_definition(const struct member *member, struct batch_meta *then)
{
    if (!then->state.definition)
        *then = member->version->batch.meta;
}

int stored_file_visit_batch(const struct member *member, const struct batch *batch,
                            const struct scan_visitor *visitor)
{
    const struct batch_meta *meta = &batch->meta;
    struct scan_request request = {.range = meta->range, .file = batch->file};
    struct batch_meta then;

    int err = load_state(member, meta, &then);
    if (err)
        return err;
    supply_definition(member, &then);
    err = visit(member, &then, &request, meta->status == STATUS_APPLIED ? meta : NULL, visitor);
    return !err && request.range.parts != meta->range.parts
               ? error_set(EBADMSG, "it has several files")
               : err;
}

int stored_file_locate(const struct member *member, const struct inode *inode, struct batch *batch,
                       struct marks *place)
{
    const struct input_range *range = &batch->meta.range;

    const int err = batch_load(batch, member->table->db, member->table->id, inode->meta.batch);
    const bool is_kept = batch->meta.number >= version_state(member->version)->first_batch;
    const bool is_same = is_kept && range->source == inode->meta.source && !range->from &&
                         !range->edits && range->to == inode->meta.size;

    *place = (struct marks){inode->meta.source, is_same ? 0 : UINT64_MAX, inode->meta.size};
    return err;
}

static int visit_inode(const struct member *member, const struct inode *inode,
                       const struct batch *batch, struct slice path,
                       const struct scan_visitor *visitor)
{
    const struct input_range *last = &batch->meta.range;
    const bool is_as_batch = batch->meta.number && inode->meta.state != FILE_UNAPPLIED &&
                             last->parts != PARTS_OF_DIRECTORY;
    struct batch_meta then = member->version->batch.meta;
    struct scan_request request = {
        .range = {inode->meta.source, .to = inode->meta.size, .read_under = last->read_under,
                  .fallback = inode->meta.position.is_headless ? inode->meta.position.dialect
                                                               : last->fallback,
                  .is_fix = inode->meta.is_fix || path_area(path) == AREA_FIXES},
        .file = is_as_batch ? batch->file : path,
        .is_append_fragment = inode->meta.is_append_fragment,
    };

    const int err = is_as_batch ? load_state(member, &batch->meta, &then) : 0;
    supply_definition(member, &then);
    return err ? err : visit(member, &then, &request, NULL, visitor);
}

int stored_file_visit_inode(const struct member *member, const struct inode *inode,
                            const struct scan_visitor *visitor)
{
    struct table *table = member->table;
    struct buffer path = {0};
    struct batch batch = {0};

    int err = batch_load(&batch, table->db, table->id, inode->meta.batch);
    if (!err)
        err = inode_path(table->db, table, inode_place(inode), &path);
    /* Only its converter could read it, and that has not been asked. */
    if (!err && (batch.meta.range.converted
                     ? !batch.meta.range.edits
                     : member->version->definition && version_schema(member->version)->converter))
        err = error_set(EBADMSG, "it needs a converter");
    if (!err)
        err = visit_inode(member, inode, &batch, buffer_slice(&path), visitor);
    batch_release(&batch);
    buffer_release(&path);
    return err;
}

int stored_file_list(const struct member *member,
                     int (*visit_file)(void *context, const struct inode *inode, const char *path),
                     void *context)
{
    struct table *table = member->table;
    struct number_list ids = {0};
    struct buffer path = {0};
    struct kv_key prefix;

    int err = kv_list_numbers(table->db, kv_key_of(&prefix, KEYSPACE_INODE, table->id), &ids);
    for (size_t i = 0; i < ids.count && !err; i++) {
        struct inode inode;

        err = inode_get(table->db, table, ids.items[i], &inode);
        if (err || inode_is_directory(&inode) || !inode.meta.size ||
            inode.meta.parent == FILE_TABLE)
            continue;
        err = inode_path(table->db, table, inode_place(&inode), &path);

        const enum role role = role_of(table, buffer_string(&path));
        if (!err && role != ROLE_MARKER && role != ROLE_DIRECTORY_MARKER)
            err = visit_file(context, &inode, buffer_string(&path));
    }
    number_list_release(&ids);
    buffer_release(&path);
    return err;
}
