#include "load/apply/block_writer.h"

#include <errno.h>

#include "base/memory.h"
#include "storage/block/manifest.h"

enum {
    PARCEL_SIZE = 128 << 10 /* which stays in the processor's cache */
};

void editor_init(struct editor *editor, struct editing *shared)
{
    const struct pending *pending = shared->pending;
    bool has_heads = db_format(pending->table->db) >= DB_FORMAT_LEAN;

    *editor =
        (struct editor){shared, .builder.usual_batch = has_heads ? pending_number(pending) : 0};
}

void editor_release(struct editor *editor)
{
    buffer_release(&editor->parcel);
    patcher_release(&editor->entries);
    patcher_release(&editor->rows);
    buffer_release(&editor->patch);
    block_release(&editor->patched);
    block_builder_release(&editor->builder);
}

int editor_send_if_full(struct editor *editor)
{
    /* Within a job nothing is gained by gathering records. */
    size_t limit = db_is_in_job() ? 0 : PARCEL_SIZE;

    return editor->parcel.size > limit ? courier_send(editor->shared->courier, &editor->parcel) : 0;
}

/* Takes over the key of what is added. */
static int add_edit(struct editor *editor, size_t position, struct block_ref added)
{
    struct pending *pending = editor->shared->pending;

    pthread_mutex_lock(&editor->shared->lock);
    int err = memory_grow(&pending->edits, &pending->edit_capacity, pending->edit_count + 1,
                          sizeof *pending->edits);
    if (!err)
        pending->edits[pending->edit_count++] = (struct tree_edit){position, added};
    pthread_mutex_unlock(&editor->shared->lock);
    if (err)
        memory_free((char *)added.first_key.data);
    return err;
}

/* Gives a new block its id, and a copy of its first key. */
static int start_block(struct editor *editor, struct text first_key, struct block_ref *block)
{
    if (!editor->ids_left) {
        editor->ids_left = editor->shared->ids_at_once;
        editor->next_id = atomic_fetch_add(&editor->shared->next_block, editor->ids_left);
    }
    editor->ids_left--;
    *block = (struct block_ref){
        .id = editor->next_id++,
        .first_key = {memory_copy(first_key.data, first_key.size), first_key.size},
    };
    return block->first_key.data ? 0 : ENOMEM;
}

static int finish_block(struct editor *editor, size_t position, struct block_ref block)
{
    index_add(&editor->parcel, editor->shared->pending->table->id, &block);

    int err = add_edit(editor, position, block);
    return err ? err : editor_send_if_full(editor);
}

static int cut_block(struct editor *editor, size_t limit)
{
    struct block_ref block;
    int err = start_block(editor, block_builder_first_key(&editor->builder), &block);

    if (err)
        return err;
    block.tally = block_builder_cut(&editor->builder, limit, editor->shared->pending->table->id,
                                    block.id, &editor->parcel);
    return finish_block(editor, editor->rebuilt, block);
}

/* Half a block more is held back, so that what is left at the end is never a sliver. */
static int add_rebuilt(struct editor *editor, const struct entry *entry)
{
    int err = block_builder_add(&editor->builder, entry);

    while (!err && block_builder_size(&editor->builder) > BLOCK_PATCHED_MAX)
        err = cut_block(editor, block_builder_best_size(&editor->builder));
    return err;
}

int editor_flush(struct editor *editor)
{
    /* Keys that only ever grow would leave every halved block half empty. */
    bool is_at_end = editor->rebuilt + 1 >= tree_count(editor->shared->pending->base->tree);
    int err = 0;

    while (!err && editor->builder.count) {
        size_t size = block_builder_size(&editor->builder);

        err = cut_block(editor, size <= BLOCK_SIZE || is_at_end ? BLOCK_SIZE : size / 2);
    }
    return err;
}

static int start_rebuilding(struct editor *editor)
{
    int err = editor->position == editor->rebuilt + 1 ? 0 : editor_flush(editor);

    editor->is_rebuilding = true;
    editor->rebuilt = editor->position;
    return err ? err : add_edit(editor, editor->position, (struct block_ref){0});
}

int editor_enter(struct editor *editor, size_t position, const struct block *block, bool is_shared)
{
    editor->block = block;
    editor->position = position;
    editor->is_patched = editor->is_rebuilding = false;
    if (!block)
        return 0;

    const struct block_ref *ref = tree_at(editor->shared->pending->base->tree, position);
    editor->tally = ref->tally;
    editor->first_key = ref->first_key;
    editor->usual_batch = block->usual_batch;
    patcher_start(&editor->entries, block->bytes.data, block->head.data);
    patcher_start(&editor->rows, block->bytes.data, block->rows.at);
    return is_shared ? start_rebuilding(editor) : 0;
}

void editor_expect_most(struct editor *editor)
{
    char room[BLOCK_HEAD_MAX];

    if (editor->is_rebuilding || !editor->usual_batch)
        return;
    editor->is_patched = true;
    editor->usual_batch = editor->builder.usual_batch;
    patcher_replace_all(&editor->entries, editor->block->head,
                        block_pack_head(room, editor->usual_batch));
}

/* Makes the patch of the block in hand: of all of it, or only as far as the last change. */
static OUT_OF_LINE int finish_patch(struct editor *editor, bool is_whole)
{
    char length[PACK_NUMBER_MAX];

    patcher_finish(&editor->entries, is_whole ? editor->block->entries.end : editor->entry_end);
    patcher_finish(&editor->rows, is_whole ? editor->block->rows.end : editor->row_end);
    editor->patch.size = 0;
    patch_add_bytes(
        &editor->patch,
        (struct text){length, (size_t)(pack_number_at(length, editor->entries.size) - length)});
    buffer_add_text(&editor->patch, buffer_text(&editor->entries.steps));
    buffer_add_text(&editor->patch, buffer_text(&editor->rows.steps));
    return editor->entries.steps.failed || editor->rows.steps.failed
               ? error_plain(ENOMEM)
               : buffer_status(&editor->patch);
}

/* Hands what the finished patch makes over to the builder. */
static OUT_OF_LINE int rebuild_instead(struct editor *editor)
{
    struct block *patched = &editor->patched;
    struct entry entry;

    patched->bytes.size = 0;
    patch_apply(buffer_text(&editor->patch), buffer_text(&editor->block->bytes), &patched->bytes);
    block_rewind(patched);

    int err = patched->bytes.failed ? buffer_status(&patched->bytes) : start_rebuilding(editor);
    while (!err && block_next(patched, &entry))
        err = add_rebuilt(editor, &entry);
    return err;
}

static inline int rebuild_if_patch_is_full(struct editor *editor)
{
    if (editor->entries.steps.size + editor->rows.steps.size <= BLOCK_PATCH_MAX)
        return 0;

    int err = finish_patch(editor, false);
    return err ? err : rebuild_instead(editor);
}

static void patch_row(struct editor *editor, const struct row *old, const struct row *new,
                      struct buffer *room)
{
    struct text line = {editor->block->row_at, row_is_live(old) ? old->text.size + 1 : 0};

    editor->row_end = line.data + line.size;
    if (old->fields == new->fields && old->text.data == new->text.data &&
        old->text.size == new->text.size)
        return;
    room->size = 0;
    if (row_is_live(old))
        tally_subtract(&editor->tally, tally_of_line(old->text.size, old->fields));
    if (row_is_live(new)) {
        tally_add(&editor->tally, tally_of_line(new->text.size, new->fields));
        row_add_padded(room, new, 0);
    }
    patcher_replace(&editor->rows, line, buffer_text(room));
}

int editor_put(struct editor *editor, const struct entry *stored, const struct entry *entry)
{
    const struct block *block = editor->block;
    struct buffer *room = &editor->patch;

    if (editor->is_rebuilding || !block) {
        int err = editor->is_rebuilding ? 0 : start_rebuilding(editor);

        return err ? err : add_rebuilt(editor, entry);
    }

    if (!stored->batch && text_compare(entry->key, editor->first_key) < 0)
        editor->first_key = entry->key;
    editor->is_patched = true;
    room->size = 0;
    block_pack_entry(room, entry, editor->usual_batch);
    editor->entry_end = stored->batch ? block->entries.at : block->entry_at;
    patcher_replace(&editor->entries,
                    (struct text){block->entry_at, (size_t)(editor->entry_end - block->entry_at)},
                    buffer_text(room));
    patch_row(editor, &stored->row, &entry->row, room);
    return room->failed ? buffer_status(room) : rebuild_if_patch_is_full(editor);
}

int editor_touch(struct editor *editor, const struct entry *stored, uint64_t batch)
{
    if (editor->is_rebuilding)
        return add_rebuilt(editor,
                           &(struct entry){stored->key, stored->sequence, batch, stored->row});

    const struct text old = block_batch_bytes(stored);
    const uint64_t wanted = batch == editor->usual_batch ? 0 : batch;
    char number[PACK_NUMBER_MAX];

    if (wanted == (old.data[0] ? stored->batch : 0))
        return 0;
    editor->is_patched = true;
    editor->entry_end = editor->block->entries.at;
    editor->row_end = editor->block->rows.at;
    patcher_replace_all(&editor->entries, old,
                        (struct text){number, (size_t)(pack_number_at(number, wanted) - number)});
    return rebuild_if_patch_is_full(editor);
}

int editor_leave(struct editor *editor)
{
    const struct pending *pending = editor->shared->pending;
    struct buffer *composed = &editor->patched.patch;
    struct address address;
    struct block_ref block;

    if (editor->is_rebuilding || !editor->is_patched)
        return 0;
    int err = finish_patch(editor, true);
    if (err)
        return err;

    const struct block_ref *old = tree_at(pending->base->tree, editor->position);
    struct text patch = buffer_text(&editor->patch);
    if (old->base) {
        composed->size = 0;
        patch_compose(buffer_text(&editor->block->patch), patch, composed);
        patch = buffer_text(composed);
    }
    if (composed->failed)
        return buffer_status(composed);
    if (patch.size > BLOCK_PATCH_MAX ||
        editor->entries.size + editor->rows.size > BLOCK_PATCHED_MAX)
        return rebuild_instead(editor);

    err = start_block(editor, editor->first_key, &block);
    if (err)
        return err;
    block.base = old->base ? old->base : old->id;
    block.tally = editor->tally;
    db_parcel_add(&editor->parcel, address_in(&address, SPACE_BLOCK, pending->table->id, block.id),
                  &patch, 1);
    return finish_block(editor, editor->position, block);
}
