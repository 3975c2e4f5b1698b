#include "load/delivery.h"

#include <errno.h>
#include <inttypes.h>

#include "command/follow.h"
#include "load/apply/merge.h"
#include "load/commit/batch_lock.h"
#include "load/guards/guards.h"
#include "load/input.h"
#include "storage/table/checkpoint.h"

enum {
    MUST_SET_ASIDE = -3,

    /* A small batch holds up every other table's, and all that it writes is on the heap at once. */
    SMALL_FILE = 32 << 10,
    SMALL_TABLE_BLOCKS = 256,
};

static int read_file(struct attempt *attempt, const struct pending *pending)
{
    const struct delivery *delivery = attempt->delivery;
    struct table *table = delivery->table;
    const struct schema *schema = version_schema(pending->base);
    struct applied_path applied = {0};
    struct content_reader content;

    if (schema && !schema->key.count && attempt->origin.size) {
        int err = path_get(table->db, table->id, attempt->origin, &applied);

        if (err)
            return err;
    }

    struct intake_request request = {
        .version = pending->base,
        .input = content_reader_init(&content, &table->store->depot, attempt->content),
        .cargo = attempt->cargo,
        .path = path_below_top(buffer_text(&attempt->shown_path)),
        .seen = applied.progress,
        .original = attempt->is_aside ? NULL : delivery->original,
    };
    attempt->intake = ahead_take(delivery->ahead, &request);
    int err = attempt->intake ? 0 : intake_read(&attempt->intake, &request);
    content_reader_release(&content);
    return err;
}

static int ask_classifier(void *context, const struct entry *stored,
                          const struct staged_item *winner, struct verdict_room *room,
                          struct verdict *verdict)
{
    const struct classifier *classifier = context;

    if (classifier->binding->compares_dropped)
        return classify_again(classifier, stored, winner, room, verdict);
    return classify(classifier, stored, winner, room, verdict);
}

static int make_plan(struct attempt *attempt, struct pending *pending, bool writes_rows)
{
    struct intake *intake = attempt->intake;
    const struct original *original = attempt->delivery->original;
    struct classifier classifier = {&intake->binding, intake->cleaner.sequence_kinds,
                                    pending->table, original ? original->latest : 0};
    bool is_snapshot = intake->binding.schema->snapshot;

    pending_set_layout(pending, intake->binding.layout);
    return merge(pending,
                 &(struct merge_request){
                     .winners = &intake->dedupe,
                     .rule = ask_classifier,
                     .context = &classifier,
                     .visits_all = is_snapshot,
                     .writes_rows = writes_rows,
                     .wants_digest = !writes_rows || is_snapshot || attempt->approved.facts.number,
                 });
}

/* Whether an approval finds anything other than what was approved. */
static bool is_stale(const struct attempt *attempt, const struct batch_facts *now)
{
    const struct batch_facts *then = &attempt->approved.facts;

    return then->number && (then->state.definition != now->state.definition ||
                            then->plan.digest != now->plan.digest);
}

/* Classifies and applies, and settles the status. `trips` gets the guards that trip. */
static int decide(struct attempt *attempt, struct pending *pending, struct buffer *trips)
{
    const struct delivery *delivery = attempt->delivery;
    bool is_guarded = !attempt->approved.facts.number;
    bool proposes = attempt_proposes(attempt);

    if (delivery->original && !attempt->is_aside)
        return make_plan(attempt, pending, true);

    int err = guards_check_file(pending, attempt, trips);
    bool is_held =
        delivery->spoiled || attempt->is_aside || (trips->size && is_guarded && !proposes);
    if (!err)
        err = make_plan(attempt, pending, !is_held && !proposes);
    if (err)
        return err;
    guards_check_plan(pending, trips);
    is_held |= trips->size && is_guarded && !proposes;
    attempt->is_stale = is_stale(attempt, &pending->batch.facts);
    if (trips->failed)
        return buffer_status(trips);
    if (is_held)
        return pending_withdraw(pending, STATUS_HELD);
    return proposes || attempt->is_stale ? pending_withdraw(pending, STATUS_PROPOSED) : 0;
}

static void explain_status(const struct attempt *attempt, struct pending *pending,
                           const char *trips)
{
    const struct delivery *delivery = attempt->delivery;
    uint64_t status = pending->batch.facts.status;

    if (attempt->is_stale)
        pending_say(pending,
                    "the table has changed since batch %" PRIu64 " planned this file, so "
                    "nothing was applied; this is its new plan",
                    attempt->approved.facts.number);
    if (status == STATUS_HELD && attempt->verdict.size)
        pending_say(pending, "%.*s", (int)attempt->verdict.size, attempt->verdict.data);
    else if (status == STATUS_HELD && *trips)
        pending_say(pending, "%s", trips);
    else if (status == STATUS_PROPOSED && *trips)
        pending_say(pending, "delivered to staging/ it would be held: %s", trips);
    else if (status == STATUS_APPLIED && attempt->approved.facts.number)
        pending_say(pending, "approved, as planned in batch %" PRIu64,
                    attempt->approved.facts.number);
    if (delivery->original)
        pending_say(pending, "batch %" PRIu64 "'s file, delivered again by an undo",
                    delivery->original->number);
}

static struct text without_line(struct text message)
{
    const char *colon =
        text_starts_with(message, "line ") ? memchr(message.data, ':', message.size) : NULL;

    return colon ? text_after(message, (size_t)(colon - message.data)) : message;
}

/* Bytes that were set aside may fail in another way as a file, which would hide the real cause. */
static void explain_failure(struct attempt *attempt, struct pending *pending)
{
    struct buffer *cause = &attempt->verdict;
    struct text latest = text_of(error_message());

    if (!cause->size || text_equal(without_line(buffer_text(cause)), without_line(latest)))
        buffer_set(cause, latest);
    pending_say(pending, "%s%s%s", text_show(path_below_top(pending->batch.file)).string,
                text_starts_with(buffer_text(cause), "line ") ? " " : ": ", buffer_string(cause));
}

static void explain_reading(const struct intake *intake, struct pending *pending)
{
    const struct binding *binding = &intake->binding;
    uint64_t rejected = intake->rejects.count;

    if (intake->lines_skipped)
        pending_say(pending, "skipped %" PRIu64 " line%s above the header", intake->lines_skipped,
                    intake->lines_skipped == 1 ? "" : "s");
    if (intake->skipped)
        pending_say(pending, "skipped %" PRIu64 " row%s that had been applied before",
                    intake->skipped, intake->skipped == 1 ? "" : "s");
    if (binding->layout->count > binding->old_count && pending->base->tree) {
        size_t more = binding->layout->count - binding->old_count - 1;

        pending_say(pending, more ? "new column \"%s\" and %zu more" : "new column \"%s\"",
                    text_show(binding->layout->columns[binding->old_count].name).string, more);
    }
    if (intake->grown_line)
        pending_say(pending,
                    "the last copy ended within line %" PRIu64
                    "; if that part was loaded as a row, undo that copy's batch to take it out",
                    intake->grown_line);
    if (intake->footer_size)
        pending_say(pending, "skip_footer left out %.*s", (int)intake->footer.size,
                    intake->footer.data);
    if (binding->shadowed.size)
        pending_say(pending,
                    "its own column \"%s\" is left out, since another is mapped to that name",
                    text_show(binding->shadowed).string);
    if (rejected)
        pending_say(pending, "%" PRIu64 " row%s rejected, %sat %.*s", rejected,
                    rejected == 1 ? "" : "s", rejected == 1 ? "" : "the first ",
                    (int)intake->first_reject.size, intake->first_reject.data);
}

static int record_intake(struct intake *intake, struct pending *pending)
{
    struct batch_facts *facts = &pending->batch.facts;
    size_t prefix = batch_prefix_size(&pending->batch);

    facts->counts.rows = intake->count.rows;
    facts->counts.rejected = intake->rejects.count;
    facts->after = intake->progress;
    facts->skipped = intake->skipped;
    facts->volume.rejects = intake->rejects.bytes + intake->rejects.count * prefix;
    facts->volume.events = intake->count.events;
    facts->volume.events.bytes += intake->count.events.rows * prefix;
    layout_release(pending->event_layout);
    pending->event_layout = layout_retain(intake->event_layout);
    explain_reading(intake, pending);
    return rejects_store(&intake->rejects, pending->table->db, pending->table->id, facts->number);
}

/* All the stages but the last. */
static int load(struct attempt *attempt, struct pending *pending)
{
    const struct delivery *delivery = attempt->delivery;
    bool is_partial = !attempt->is_aside && delivery->arrival != ARRIVAL_WRITE &&
                      delivery->arrival != ARRIVAL_RENAME;
    struct buffer trips = {0};

    if (delivery->spoiled)
        pending_say(pending, "%s", delivery->spoiled);
    int err = read_file(attempt, pending);
    if (err == EBADMSG) {
        pending->batch.facts.status = STATUS_FAILED;
        explain_failure(attempt, pending);
        return is_partial ? MUST_SET_ASIDE : 0;
    }
    if (!err && is_partial && delivery->spoiled)
        return MUST_SET_ASIDE;
    if (!err)
        err = decide(attempt, pending, &trips);
    if (!err && is_partial && pending->batch.facts.status != STATUS_APPLIED) {
        buffer_set(&attempt->verdict, buffer_text(&trips));
        err = MUST_SET_ASIDE;
    }
    if (!err) {
        explain_status(attempt, pending, buffer_string(&trips));
        if (attempt->resumption.may_continue)
            pending_say(pending, "its first bytes complete line %" PRIu64 ", which was cut short",
                        attempt->cargo.before.lines + 1);
        if (attempt->is_stale)
            pending->batch.file = buffer_text(&attempt->review_path);
        err = record_intake(attempt->intake, pending);
    }
    buffer_release(&trips);
    return err;
}

static int try_once(void *context)
{
    struct attempt *attempt = context;
    const struct delivery *delivery = attempt->delivery;
    struct pending pending;

    pending_begin(&pending, delivery->table, BATCH_DELIVERY, buffer_text(&attempt->shown_path),
                  text_of(delivery->user.string));
    struct batch_facts *facts = &pending.batch.facts;
    facts->is_stream = delivery->is_stream;
    if (delivery->original) {
        facts->original = facts->read_as = delivery->original->number;
        facts->undo = facts->state.undoing.restore;
    } else if (delivery->absorbed && delivery->file.node.facts.standing == STANDING_APPLIED) {
        facts->extended = delivery->file.node.facts.batch;
    }
    if (delivery->following)
        facts->state.following = *delivery->following;
    if (delivery->undoing)
        facts->state.undoing = *delivery->undoing;

    int err = 0;
    if (attempt->breakdown.code) {
        facts->status = STATUS_FAILED;
        pending_say(&pending, "%s", attempt->breakdown.message);
    } else if (facts->state.undoing.restore && !delivery->undoing) {
        err = error_set(EBUSY, "an undo of the table is unfinished");
    } else {
        err = attempt_choose_cargo(attempt, &pending);
        facts->cargo = attempt->cargo;
        pending.batch.origin = attempt->origin;
        if (!err)
            err = load(attempt, &pending);
    }
    if (!err && delivery->draft)
        err = draft_seal(delivery->draft);
    if (!err)
        err = pending_publish(&pending, attempt_place, attempt);
    attempt->status = (enum batch_status)facts->status;
    buffer_set(&attempt->message, buffer_text(&pending.message));
    pending_release(&pending);
    return err;
}

static bool is_small(const struct delivery *delivery)
{
    struct content content = {
        .source = delivery->cargo.source, .from = delivery->cargo.from, .to = delivery->cargo.to};
    struct buffer start = {0};

    if (delivery->draft)
        content = content_of_draft(delivery->draft);
    else if (delivery->arrival == ARRIVAL_RENAME)
        content = (struct content){.source = delivery->file.node.facts.source,
                                   .to = delivery->file.node.facts.size};

    struct version *version = version_published(delivery->table);
    const struct schema *schema = version_schema(version);
    size_t limit = SMALL_FILE;
    if (tree_count(version->tree) <= SMALL_TABLE_BLOCKS)
        limit = DRAFT_MEMORY_MAX;
    else if ((delivery->original ? delivery->original->definition->schema : schema)->snapshot)
        limit = 0;
    version_release(version);

    bool is_small = content.to - content.from <= limit &&
                    content_load(&delivery->table->store->depot, content, 8, &start) == 0 &&
                    csv_compression_of(buffer_text(&start)) == CSV_PLAIN;
    buffer_release(&start);
    return is_small;
}

static void end_try(struct attempt *attempt)
{
    intake_destroy(attempt->intake);
    attempt->intake = NULL;
    source_unpin(&attempt->delivery->table->store->depot, attempt->pinned);
    attempt->pinned = 0;
}

static int try_large(void *context)
{
    struct attempt *attempt = context;
    struct budget *budget = &attempt->delivery->table->store->budget;

    budget_sit(budget);
    int err = try_once(attempt);
    budget_stand(budget);
    return err;
}

static int try_loading(struct attempt *attempt)
{
    struct delivery *delivery = attempt->delivery;
    bool small = is_small(delivery);

    for (;;) {
        int err = gate_pass(delivery->table, small ? PASSAGE_SMALL : PASSAGE_LARGE,
                            small ? try_once : try_large, attempt);
        bool sets_aside = err == MUST_SET_ASIDE;

        if (sets_aside)
            err = attempt_set_aside(attempt);
        end_try(attempt);
        if (err || !sets_aside)
            return err;
    }
}

/* After the system's error, a writer's bytes still go to review/ if they can. */
static int salvage(struct attempt *attempt, int cause)
{
    struct delivery *delivery = attempt->delivery;

    error_save(&attempt->breakdown, cause);
    int err = draft_seal(delivery->draft);
    if (!err && delivery->arrival == ARRIVAL_APPEND && !attempt->is_aside)
        err = attempt_set_aside(attempt);
    if (!err)
        err = gate_pass(delivery->table, PASSAGE_URGENT, try_once, attempt);
    delivery->is_recorded = !err;
    return error_restore(&attempt->breakdown);
}

static void add_as_utf8(struct buffer *out, struct text text)
{
    while (text.size) {
        size_t size = text_character_size(text);

        if (size)
            buffer_add(out, text.data, size);
        else
            buffer_printf(out, "\\x%02X", (unsigned char)text.data[0]);
        text = text_after(text, larger(size, 1));
    }
}

static int prepare(struct attempt *attempt)
{
    struct delivery *delivery = attempt->delivery;
    struct buffer path = {0};
    int err = 0;

    add_as_utf8(&attempt->shown_path, text_of(delivery->path));
    if (delivery->arrival == ARRIVAL_RENAME)
        err = node_path(delivery->table, node_place(&delivery->file.node), &path);
    add_as_utf8(&attempt->review_path, buffer_text(&path));
    buffer_release(&path);
    if (!err && (attempt->shown_path.failed || attempt->review_path.failed))
        err = error_plain(ENOMEM);
    if (!err && delivery->draft) {
        ahead_finish(delivery->ahead, delivery->draft->size);
        err = draft_start_sealing(delivery->draft);
    }
    if (!err && delivery->arrival != ARRIVAL_REPLAY && !delivery->is_command)
        follow_catch_up(delivery->table);
    return !err && !delivery->undoing ? undo_resume(delivery->table) : err;
}

static int report(struct attempt *attempt)
{
    const char *message = buffer_string(&attempt->message);

    attempt->delivery->is_recorded = true;
    if (attempt->is_stale)
        return error_set(EAGAIN, "%s", message);
    if (attempt->status < STATUS_HELD)
        return 0;
    return error_set(attempt->delivery->write_error ? attempt->delivery->write_error : EBADMSG,
                     "%s: %s", batch_status_name(attempt->status), message);
}

int deliver(struct delivery *delivery)
{
    struct attempt attempt = {.delivery = delivery};

    int err = prepare(&attempt);
    if (!err)
        err = try_loading(&attempt);
    if (!err)
        err = report(&attempt);
    else if (err > 0 && delivery->draft && !attempt.shown_path.failed)
        err = salvage(&attempt, err);
    if (!delivery->is_recorded)
        delivery->file_is_stored = delivery->file.is_stored;
    else
        follow_wake(delivery->table);

    if (delivery->is_recorded)
        draft_hand_over(attempt.copy);
    else
        draft_destroy(attempt.copy);
    batch_release(&attempt.approved);
    buffer_release(&attempt.shown_path);
    buffer_release(&attempt.review_path);
    buffer_release(&attempt.head);
    buffer_release(&attempt.verdict);
    buffer_release(&attempt.line_end);
    resumption_release(&attempt.resumption);
    buffer_release(&attempt.message);
    return err;
}
