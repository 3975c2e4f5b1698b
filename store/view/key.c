/* keys/KEY/: one key's row, its versions, and every decision about it. */
#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "schema/key.h"
#include "view/view.h"

/* Takes one part off a key's name, and undoes its percent-encoding. */
static struct text take_part(struct text *name, char room[static PATH_MAX])
{
    size_t size = 0;

    while (name->size && name->data[0] != ',' && size < PATH_MAX) {
        char digits[3] = "";
        char *end = digits;

        if (name->size >= 3 && name->data[0] == '%')
            memcpy(digits, name->data + 1, 2);
        long byte = strspn(digits, "0123456789abcdefABCDEF") == 2 ? strtol(digits, &end, 16) : 0;
        room[size++] = (char)(byte ? byte : name->data[0]);
        *name = text_after(*name, byte ? 3 : 1);
    }
    return text_trim((struct text){room, size});
}

static int encode_key(const struct definition *definition, struct text name, struct buffer *key)
{
    const struct schema *schema = definition->schema;
    char room[PATH_MAX];
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < schema->key.count; i++) {
        struct type type = definition->key_types[i];

        if (i && !name.size)
            return error_plain(ENOENT);
        name = text_after(name, i ? 1 : 0);

        struct text value = take_part(&name, room);
        if (type.kind != TYPE_TEXT && value.size &&
            value_clean(type, &(struct value_options){.decimal_mark = '.'}, value, scratch, &value))
            return error_plain(ENOENT);

        char *at = buffer_reserve(key, value.size + KEY_PART_OVERHEAD);
        if (!at)
            return buffer_status(key);
        key->size += (size_t)(key_write_part(at, type, value) - at);
    }
    key->size -= definition_key_excess(definition);
    return name.size || !key->size ? error_plain(ENOENT) : 0;
}

static int find_entry(struct view *view, struct entry *entry)
{
    return past_find(&view->past, buffer_text(&view->subject), entry);
}

int view_resolve_key(struct view *view, struct text name)
{
    const struct definition *definition = view->version->definition;
    struct entry entry;

    int err = definition && definition->schema->key.count
                  ? encode_key(definition, name, &view->subject)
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
    view->stamp = view->touched =
        larger(entry.row.since, version_state(view->version)->touches.header);
    layout_add_header(view->version->layout, &view->head);
    row_add_line(&view->head, &entry.row, view->version->layout->count);
    return 0;
}

const struct view_type key_current_view = {.kind = VIEW_FIXED, .prepare = prepare_row};

static int prepare_chain(struct view *view)
{
    const struct table_state *state = version_state(view->version);
    struct entry entry;
    int err = find_entry(view, &entry);

    view->touched =
        view->type == &key_plan_view ? entry.batch : larger(entry.row.since, state->touches.header);
    view->stamp = hash_pair(hash_pair(view->touched, state->first_batch), state->definition);
    return err;
}

static int fill_history(struct view *view)
{
    struct entry entry;
    int err = find_entry(view, &entry);

    history_add_header(view->version->layout, &view->head);
    return err ? err : history_add_key(view, &entry, &view->head);
}

const struct view_type key_history_view = {VIEW_FIXED, prepare_chain, .fill = fill_history};

/* Adds the line of one decision, and sets `*number` to the batch of the one before. */
static int add_decision(struct view *view, uint64_t *number, struct number_list *starts)
{
    const struct decision *decision;

    int err = past_decision(&view->past, *number, buffer_text(&view->subject), &decision);
    if (!err && decision->action != ACTION_RESHAPE) {
        struct batch batch = {0};

        err = batch_load(&batch, view->table->db, view->table->id, *number);
        if (!err)
            err = number_list_add(starts, view->head.size);
        batch_add_prefix(&batch, &view->head);
        decision_add_line(decision, view->version->definition, &view->head);
        batch_release(&batch);
    }
    if (!err)
        *number = smaller(decision->previous, *number - 1);
    return err;
}

static int fill_plan(struct view *view)
{
    struct number_list starts = {0};
    struct entry entry;

    buffer_add_string(&view->head, "batch,file,");
    plan_add_header(view->version->definition, &view->head);
    int err = find_entry(view, &entry);
    while (!err && entry.batch >= version_state(view->version)->first_batch)
        err = add_decision(view, &entry.batch, &starts);
    if (!err)
        err = reverse_lines(&view->head, &starts);
    number_list_release(&starts);
    return err;
}

const struct view_type key_plan_view = {VIEW_FIXED, prepare_chain, .fill = fill_plan};
