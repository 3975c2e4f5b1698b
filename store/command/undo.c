/* Takes one delivery out: restores the table to just before it, and replays the later ones. */
#include <errno.h>
#include <inttypes.h>

#include "command/follow.h"
#include "command/rewrite.h"
#include "load/commit/batch_lock.h"
#include "load/delivery.h"
#include "load/read/scan.h"

/*
 * Whether the undone batch added rows to a log that `later` is a copy of, so that the copy must go
 * on skipping them. A batch that began the file, or was a cut upload of it, is replaced by the
 * copy.
 */
static bool added_to_log(const struct batch *undone, const struct batch *later)
{
    const struct batch_facts *facts = &undone->facts;
    bool was_cut = facts->after.last_size && later->facts.skipped + 1 == facts->after.records;

    return (facts->skipped || facts->cargo.before.dialect) && !was_cut &&
           text_equal(path_below_top(undone->file), later->origin);
}

static int deliver_again(struct table *table, const struct batch *undone, uint64_t number,
                         struct undoing undoing)
{
    struct undoing after = {undoing.restore, number, undoing.last};
    struct version *now = version_working(table);
    struct original original = {0};
    struct batch batch = {0};

    if (number == undoing.last)
        after = (struct undoing){0};

    int err = batch_load(&batch, table->db, table->id, number);
    if (!err)
        err = original_load(&original, now, &batch.facts);
    version_release(now);

    if (!err && added_to_log(undone, &batch))
        batch.facts.cargo.skip = batch.facts.skipped;
    if (!err)
        err = replay_batch(&(struct delivery){.table = table,
                                              .cargo = batch.facts.cargo,
                                              .origin = batch.origin,
                                              .original = &original,
                                              .undoing = &after},
                           &batch);
    original_release(&original);
    batch_release(&batch);
    return err;
}

static struct undoing undoing_of(struct version *version)
{
    struct undoing undoing = version_state(version)->undoing;

    version_release(version);
    return undoing;
}

static int finish_undo(void *context)
{
    struct table *table = context;
    struct undoing undoing = undoing_of(version_working(table));
    struct number_list later = {0};
    struct batch undone = {0};

    if (!undoing.restore)
        return 0;
    int err = batch_load(&undone, table->db, table->id, undoing.restore);
    if (!err)
        err = batch_load(&undone, table->db, table->id, undone.facts.restored + 1);
    if (!err)
        err =
            batch_list_in_effect(table->db, table->id, undoing.cursor, undoing.restore - 1, &later);
    for (size_t i = 0; i < later.count && !err; i++)
        err = deliver_again(table, &undone, later.items[i], undoing);
    number_list_release(&later);
    batch_release(&undone);
    return err;
}

int undo_resume(struct table *table)
{
    return undoing_of(version_published(table)).restore
               ? gate_pass(table, PASSAGE_LARGE, finish_undo, table)
               : 0;
}

/* Finds where a delivery is in `list`: itself, or as an earlier undo delivered it again. */
static int find_in_effect(struct table *table, uint64_t batch, const struct number_list *list,
                          size_t *at)
{
    struct batch_facts asked;
    int err = batch_load_facts(&asked, table->db, table->id, batch);

    if (!err && !batch_is_applied_delivery(&asked))
        err = error_set(
            EINVAL, "batch %" PRIu64 " is not an applied delivery; restore takes back any other",
            batch);

    uint64_t original = batch_original(&asked);
    for (*at = 0; *at < list->count && !err; ++*at) {
        struct batch_facts facts;

        err = batch_load_facts(&facts, table->db, table->id, list->items[*at]);
        if (!err && batch_original(&facts) == original)
            return 0;
    }
    return err ? err : error_set(EINVAL, "batch %" PRIu64 " has been taken back already", batch);
}

/* An append to a snapshot table, or in its leader, delivers the file's earlier rows as well. */
static int check_apart(const struct table *table, const struct batch_facts *undone,
                       const struct batch_facts *later)
{
    struct batch_facts first;
    struct batch_facts extended = {0};
    bool rereads = later->cargo.source == undone->cargo.source && later->cargo.from == 0 &&
                   later->cargo.to > undone->cargo.to && !later->skipped;

    int err = batch_load_facts(&first, table->db, table->id, batch_original(later));
    if (!err && first.extended)
        err = batch_load_facts(&extended, table->db, table->id, first.extended);
    if (err || !(rereads || batch_original(&extended) == batch_original(undone)))
        return err;
    return error_set(EINVAL,
                     "batch %" PRIu64 " appended to that file and delivered all of it, so its rows "
                     "would come back; undo that batch first, or restore %" PRIu64
                     " and deliver the file again without them",
                     later->number, undone->number - 1);
}

/* Whether such a file's rows were rejected depended on values that have been dropped. */
static int check_required_columns(const struct binding *binding)
{
    for (size_t i = binding->layout->count; i < binding->cell_count; i++) {
        const struct cell *cell = &binding->cells[i];

        if (cell->not_null && !cell_is_given(cell) && !cell->fixed.size &&
            !binding->schema->snapshot)
            return error_set(EBADMSG,
                             "it lacks the column \"%s\", which was NOT NULL and has been dropped",
                             text_show(cell->name).string);
    }
    return 0;
}

static int check_readable(struct version *now, const struct batch_facts *facts)
{
    const struct cargo *cargo = &facts->cargo;
    struct content bytes = {.source = cargo->source, .from = cargo->from, .to = cargo->to};
    struct original original = {0};
    struct content_reader content;
    struct intake *intake = NULL;
    struct intake_request request = {
        .version = now,
        .input = content_reader_init(&content, &now->table->store->depot, bytes),
        .cargo = *cargo,
        .original = &original,
    };

    int err = original_load(&original, now, facts);
    if (!err)
        err = intake_open(&intake, &request);
    if (!err)
        err = check_required_columns(&intake->binding);
    intake_destroy(intake);
    content_reader_release(&content);
    original_release(&original);
    if (err != EBADMSG)
        return err;
    return error_prefix(EINVAL,
                        "nothing was undone; use restore, since the file of batch %" PRIu64
                        " cannot be read as it was then: ",
                        facts->number);
}

/* An undo that has begun must finish, so whatever would make it go wrong is looked for first. */
static int check_later(struct version *now, const struct number_list *in_effect, size_t at)
{
    const struct table *table = now->table;
    struct batch_facts undone;
    struct batch_facts later;

    int err = batch_load_facts(&undone, table->db, table->id, in_effect->items[at]);
    while (!err && ++at < in_effect->count) {
        err = batch_load_facts(&later, table->db, table->id, in_effect->items[at]);
        if (!err)
            err = check_apart(table, &undone, &later);
        if (!err)
            err = check_readable(now, &later);
    }
    return err;
}

int undo(struct table *table, uint64_t batch, struct text user)
{
    struct number_list in_effect = {0};
    struct pending pending;
    size_t at = 0;

    pending_begin(&pending, table, BATCH_RESTORE, text_of("control"), user);
    uint64_t first = pending_state(&pending)->first_batch;
    int err = batch_list_in_effect(table->db, table->id, first - 1, version_number(pending.base),
                                   &in_effect);
    if (!err)
        err = find_in_effect(table, batch, &in_effect, &at);
    if (!err)
        err = check_later(pending.base, &in_effect, at);
    pending.batch.facts.undo = pending_number(&pending);
    if (!err)
        err = restore(&pending, in_effect.items[at] - 1);
    if (!err) {
        size_t later = in_effect.count - at - 1;

        if (later)
            pending_state(&pending)->undoing =
                (struct undoing){pending_number(&pending), in_effect.items[at],
                                 in_effect.items[in_effect.count - 1]};
        pending_say(&pending,
                    "undo %" PRIu64 ": restores batch %" PRIu64
                    ", and delivers %zu later file%s again",
                    batch, in_effect.items[at] - 1, later, later == 1 ? "" : "s");
        err = pending_publish(&pending, restore_paths, NULL);
    }
    pending_release(&pending);
    number_list_release(&in_effect);
    return err ? err : finish_undo(table);
}

int undo_find_in_source(const struct table *table, uint64_t head, uint64_t source, uint64_t end,
                        uint64_t *undone)
{
    struct batch_facts facts;

    *undone = 0;
    for (;;) {
        int err = batch_load_facts(&facts, table->db, table->id, head);
        if (err || !facts.state.last_restore)
            return err;
        err = batch_load_facts(&facts, table->db, table->id, facts.state.last_restore);
        if (err)
            return err;

        /* An undo leaves earlier undos in effect. A plain restore may take them back. */
        head = facts.undo ? facts.number - 1 : batch_previous_in_effect(&facts);
        if (!facts.undo)
            continue;
        err = batch_load_facts(&facts, table->db, table->id, facts.restored + 1);
        if (err || (facts.cargo.source == source && facts.cargo.to <= end)) {
            *undone = err ? 0 : facts.number;
            return err;
        }
    }
}
