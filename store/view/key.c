/* keys/KEY/: one key's row, its versions, and every decision about it. */
#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "storage/table/remembered.h"
#include "storage/table/uuid_key.h"
#include "value/key.h"
#include "view/chain.h"
#include "view/view.h"

/* Takes the next comma-separated part off a key's name, and undoes its percent-encoding. */
static struct slice take_part(struct slice *name, char room[static PATH_MAX])
{
    size_t size = 0;

    while (name->size && name->data[0] != ',' && size < PATH_MAX) {
        char digits[3] = "";
        char *end = digits;

        if (name->size >= 3 && name->data[0] == '%')
            memcpy(digits, name->data + 1, 2);
        long byte = strspn(digits, "0123456789abcdefABCDEF") == 2 ? strtol(digits, &end, 16) : 0;
        room[size++] = (char)(byte ? byte : name->data[0]);
        *name = slice_after(*name, byte ? 3 : 1);
    }
    return slice_trim((struct slice){room, size});
}

static int encode_key(const struct version *version, struct slice name, struct buffer *key)
{
    const struct definition *definition = version->definition;
    struct uuid_key uuids;
    const struct schema *schema = definition->schema;
    char room[PATH_MAX];
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < schema->key.count; i++) {
        struct type type = definition->key_types[i];

        if (i && !name.size)
            return error_plain(ENOENT);
        name = slice_after(name, i ? 1 : 0);

        struct slice value = take_part(&name, room);
        if (type.kind != TYPE_TEXT && value.size &&
            value_clean(type, &(struct value_options){.decimal_mark = '.'}, value, scratch, &value))
            return error_plain(ENOENT);

        char *at = buffer_reserve(key, value.size + KEY_PART_OVERHEAD);
        if (!at)
            return buffer_status(key);
        key->size += (size_t)(key_write_part(at, type, value) - at);
    }
    key->size -= definition_key_suffix_size(definition);
    uuid_key_init(&uuids, definition, version->columns);
    uuid_key_fold(&uuids, key->data, key->size);
    return name.size || !key->size || key_is_of_version(buffer_slice(key)) ? error_plain(ENOENT)
                                                                           : 0;
}

static int find_entry(struct view *view, struct entry *entry)
{
    return history_find(&view->history, buffer_slice(&view->subject), entry);
}

int view_resolve_key(struct view *view, struct slice name)
{
    const struct definition *definition = view->version->definition;
    struct entry entry;

    int err = definition && definition->schema->key.count
                  ? encode_key(view->version, name, &view->subject)
                  : error_plain(ENOENT);
    if (!err)
        err = find_entry(view, &entry);
    return err || entry.batch ? err : error_plain(ENOENT);
}

static int prepare_row(struct view *view)
{
    struct entry entry;
    int err = find_entry(view, &entry);

    if (err || !row_is_live(&entry.row))
        return err ? err : error_plain(ENOENT);
    view->stamp = view->changed_in_batch =
        max(entry.row.changed_in, version_state(view->version)->view_versions.header);
    return 0;
}

static int fill_row(struct view *view)
{
    struct entry entry;
    int err = find_entry(view, &entry);

    column_set_add_header(view->version->columns, &view->head);
    if (!err)
        row_add_line(&view->head, &entry.row, view->version->columns->count);
    return err;
}

const struct view_type key_current_view = {VIEW_FIXED, prepare_row, .fill = fill_row};

static int prepare_chain(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    struct entry entry;
    int err = find_entry(view, &entry);

    view->changed_in_batch = view->type == &key_plan_view
                                 ? entry.batch
                                 : max(entry.row.changed_in, state->view_versions.header);
    view->stamp =
        hash_pair(hash_pair(view->changed_in_batch, state->first_batch), state->definition);
    return err;
}

/* A render_fn over the key's chain. The position's `item` becomes 1 at the end. */
static int render_chain(struct view *view, struct position *position, struct buffer *out,
                        bool *more)
{
    struct entry entry;

    *more = position->item == 0;
    if (!*more)
        return 0;
    int err = find_entry(view, &entry);
    if (!err)
        err = view->type->add_entry(view, &entry, &position->batch, out);
    position->item = position->batch == 0;
    return err;
}

/*
 * If the chain's lines fit in one piece, adds them to the head. Otherwise it only records their
 * size, and they are rendered on demand as the body.
 */
static int fill_chain(struct view *view)
{
    struct position position = {0};
    struct buffer piece = {0};
    bool more;

    int err = render_chain(view, &position, &piece, &more);
    if (!err)
        err = buffer_status(&piece);
    if (!err && position.item)
        buffer_add_slice(&view->head, buffer_slice(&piece));
    view->body_size = err || position.item ? 0 : view->chain.size;
    buffer_release(&piece);
    return err;
}

static int fill_history(struct view *view)
{
    struct buffer live = {0};
    struct entry entry;

    history_add_header(view->version->columns, &view->head);
    int err = fill_chain(view);
    if (err || !view->body_size)
        return err;

    /* The chain has only the versions that have ended. */
    err = find_entry(view, &entry);
    if (!err)
        err = history_add_live(view, &entry, &live);
    if (!err)
        err = buffer_status(&live);
    view->body_size += live.size;
    buffer_release(&live);
    return err;
}

const struct view_type key_history_view = {VIEW_FIXED, prepare_chain, .fill = fill_history,
                                           .render = render_chain, .add_entry = history_add_key};

/* A chain_step_fn, for a line of plan.csv. */
static int add_decision(struct view *view, struct slice key, uint64_t *number, struct buffer *out)
{
    const struct decision *decision;

    int err = history_decision(&view->history, *number, key, &decision);
    if (!err && out && decision->action != ACTION_RESHAPE) {
        struct batch batch = {0};

        err = batch_load(&batch, view->table->db, view->table->id, *number);
        batch_add_prefix(&batch, out);
        decision_add_line(decision, view->version->definition, out);
        batch_release(&batch);
    }
    if (!err)
        *number = min(decision->previous, *number - 1);
    return err;
}

static int add_decisions(struct view *view, struct entry *entry, uint64_t *resume,
                         struct buffer *out)
{
    return chain_render(view, &(struct chain){entry->key, entry->batch, add_decision}, resume, out);
}

static int fill_plan(struct view *view)
{
    buffer_add_string(&view->head, "batch,file,");
    plan_add_header(view->version->definition, &view->head);
    return fill_chain(view);
}

const struct view_type key_plan_view = {VIEW_FIXED, prepare_chain, .fill = fill_plan,
                                        .render = render_chain, .add_entry = add_decisions};
