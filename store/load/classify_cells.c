#include "load/classify_cells.h"

#include "base/error.h"
#include "format/csv/writer.h"
#include "storage/table/remembered.h"

/* Places in the list of sequences that a partial row remembers. */
enum {
    LISTED_HIGHEST = 1,
    LISTED_DELETE = 2,
};

static struct slice find_listed(struct slice list, uint64_t place)
{
    struct unpack in = unpack_of(list);
    struct slice sequence = {0};

    for (; place && unpack_has_more(&in); place--)
        sequence = unpack_slice(&in);
    return sequence;
}

/* Returns a sequence's place in the list, to which it is added if need be. */
static uint64_t list_sequence(struct buffer *list, struct slice sequence)
{
    uint64_t place = 1;

    for (struct unpack in = unpack_of(buffer_slice(list)); unpack_has_more(&in); place++)
        if (slice_equal(unpack_slice(&in), sequence))
            return place;
    pack_slice(list, sequence);
    return place;
}

/* A column that no row has given keeps what it shows, such as its default, with no rank. */
static void add_stored(struct combination *combination, const struct entry *stored)
{
    struct remembered remembered = remembered_unpack(stored->sequence);
    const struct slice highest = remembered_sequence(stored->sequence);
    const struct slice deleted = find_listed(remembered.head, LISTED_DELETE);
    struct slice text = stored->row.text;

    if (!row_is_live(&stored->row)) {
        combination_add_delete(combination, (struct rank){highest, PLACE_STORED_DELETE});
        return;
    }
    combination->top = (struct rank){highest, PLACE_STORED_ROW};
    if (deleted.size)
        combination_add_delete(combination, (struct rank){deleted, PLACE_STORED_DELETE});
    for (size_t i = 0; i < combination->count; i++) {
        struct cell *cell = &combination->cells[i];
        const struct slice listed = csv_take_field(&remembered.cells);
        uint64_t place = 0;

        cell->value = csv_take_field(&text);
        if (!listed.size && cell->value.size)
            cell->rank = combination->top;
        else if (listed.size && slice_to_number(listed, &place) && place)
            cell->rank = (struct rank){find_listed(remembered.head, place), PLACE_STORED_ROW};
    }
}

/* Adds a column's value to `combined`, and its cell to `cells`. */
static void add_column(const struct bound_column *column, const struct cell *cell, bool was_live,
                       struct merge_room *room)
{
    const bool is_given = combination_shows(&room->combination, cell);
    const size_t start = room->combined.size;

    if (is_given || (was_live && !cell->rank.place))
        buffer_add_slice(&room->combined, cell->value);
    else
        csv_add_field(&room->combined, column->fixed);

    const uint64_t place = is_given ? list_sequence(&room->sequences, cell->rank.sequence) : 0;
    if (place != (room->combined.size > start ? LISTED_HIGHEST : 0))
        buffer_add_number(&room->cells, place);
}

/* Leaves the live row in `room->combined`, and sets what its entry is to remember. */
static int spell_combination(const struct binding *binding, bool was_live, struct merge_room *room,
                             struct merge_result *result)
{
    const struct combination *combination = &room->combination;
    const size_t count = binding->columns->count;
    /* Without a sequence nothing remembers which columns were emptied, so a delete resets all. */
    const bool starts_afresh =
        !combination->top.sequence.size && !rank_is_stored(combination->deleted);

    room->combined.size = room->cells.size = room->sequences.size = 0;
    pack_slice(&room->sequences, combination->top.sequence);
    pack_slice(&room->sequences, combination->deleted.sequence);
    for (size_t i = 0; i < count; i++) {
        if (i) {
            buffer_add_char(&room->combined, ',');
            buffer_add_char(&room->cells, ',');
        }
        add_column(&binding->bound[i], &combination->cells[i], was_live && !starts_afresh, room);
    }

    /* Without a sequence, whatever comes later wins. */
    result->sequence = combination->top.sequence;
    if (result->sequence.size &&
        (room->cells.size >= count || combination->deleted.sequence.size)) {
        remembered_start(&room->remembered, buffer_slice(&room->sequences));
        buffer_add_slice(&room->remembered, buffer_slice(&room->cells));
        result->sequence = buffer_slice(&room->remembered);
    }
    return room->combined.failed || room->cells.failed || room->sequences.failed
               ? error_plain(ENOMEM)
               : buffer_status(&room->remembered);
}

static bool keeps_anything_new(const struct combination *combination)
{
    bool keeps = !rank_is_stored(combination->top) || !rank_is_stored(combination->deleted);

    for (size_t i = 0; i < combination->count && !keeps; i++)
        keeps = !rank_is_stored(combination->cells[i].rank) &&
                combination_shows(combination, &combination->cells[i]);
    return keeps;
}

/* Whether a new key's only row is the same as cells and as text, as in most first loads. */
static bool is_whole_row(const struct classifier *classifier, const struct sort_row *row)
{
    bool is_whole = !memchr(sort_row_text(row).data, CELL_EMPTY[0], row->text_size);

    for (size_t i = 0; i < classifier->binding->columns->count; i++)
        is_whole &= !classifier->binding->bound[i].fixed.size;
    return is_whole;
}

int classify_partial(const struct classifier *classifier, const struct entry *stored,
                     const struct sort_item *winner, struct merge_room *room,
                     struct merge_result *result)
{
    const struct binding *binding = classifier->binding;
    struct combination *combination = &room->combination;
    const bool was_live = row_is_live(&stored->row);

    if (!stored->batch && room->rows.count == 1 && is_whole_row(classifier, winner->row))
        return classify(classifier, stored, winner, room, result);

    int err = combination_reset(combination, binding->columns->count);
    if (err)
        return err;
    add_stored(combination, stored);
    err = combination_add_rows(combination, room->rows);
    /* The winner is then a delete, or is late, as it would be in any table. */
    if (err || !combination_is_live(combination) || !keeps_anything_new(combination))
        return err ? err : classify(classifier, stored, winner, room, result);

    struct decision *decision = &result->decision;
    result->is_decided = true;
    decision->action = ACTION_UNCHANGED;
    decision->line = winner->row->line - classifier->lines_before;
    decision->duplicates = winner->duplicates;
    err = spell_combination(binding, was_live, room, result);

    const struct slice text = buffer_slice(&room->combined);
    if (!err && !was_live)
        return classify_as_insert(classifier, winner->row, text, binding->columns->count, room,
                                  decision);
    if (err || !rows_differ(binding->columns, binding->policies, stored->row.text, text, room))
        return err;
    return merge_result_update(result, room, binding->columns->count,
                               rank_is_stored(combination->top) ? stored->row.hidden
                                                                : sort_row_hidden(winner->row));
}

/* Rows that tie in their sequence are combined in the order of their arrival. */
int classify_version(const struct classifier *classifier, const struct entry *stored,
                     const struct sort_item *winner, struct merge_room *room,
                     struct merge_result *result)
{
    const struct remembered old = remembered_unpack(stored->sequence);
    struct combination *combination = &room->combination;

    int err = combination_reset(combination, 0);
    if (old.head.size && old.head.data[0] != VERSION_ROW)
        combination_add_delete(combination, (struct rank){.place = PLACE_STORED_DELETE});
    if (!err && old.head.size && old.head.data[0] != VERSION_DELETE)
        err =
            combination_add_cells(combination, (struct rank){.place = PLACE_STORED_ROW}, old.cells);
    if (!err)
        err = combination_add_rows(combination, classifier->binding->schema->partial
                                                    ? room->rows
                                                    : (struct sort_list){winner, 1});

    const char kind = (char)(!combination_is_live(combination) ? VERSION_DELETE
                             : combination->deleted.place      ? VERSION_ROW_AFTER_DELETE
                                                               : VERSION_ROW);
    remembered_start(&room->remembered, (struct slice){&kind, 1});
    for (size_t i = 0; kind != VERSION_DELETE && i < combination->count; i++) {
        const struct cell *cell = &combination->cells[i];

        if (i)
            buffer_add_char(&room->remembered, ',');
        if (combination_shows(combination, cell))
            buffer_add_slice(&room->remembered,
                             cell->value.size ? cell->value : slice_of(CELL_EMPTY));
    }
    result->sequence = buffer_slice(&room->remembered);
    result->is_decided = !slice_equal(result->sequence, stored->sequence);
    result->decision.action = ACTION_RESHAPE;
    return err ? err : buffer_status(&room->remembered);
}
