/* at/TIME: a link to the newest applied batch at that time. */
#include "base/error.h"
#include "value/datetime.h"
#include "value/value.h"
#include "view/view.h"

/* A date stands for its last microsecond. */
static bool read_time(struct slice name, int64_t *time)
{
    static const struct value_options iso_only;
    char scratch[VALUE_MAX];
    struct slice clean;

    if (name.size < DATETIME_DATE_SIZE || !datetime_is_stored_date(name.data) ||
        value_clean((struct type){TYPE_TIMESTAMP}, &iso_only, name, scratch, &clean))
        return false;

    const struct datetime at = datetime_of_text(clean);
    *time = (datetime_epoch_day(&at) * DATETIME_DAY_SECONDS + at.second) * (int64_t)CLOCK_SECOND +
            (name.size == DATETIME_DATE_SIZE ? (int64_t)CLOCK_DAY - 1 : at.nanosecond / 1000);
    return true;
}

/* A batch that is dated after the newest was made under a wrong clock, and is passed over. */
static int find_dated_from(const struct version *version, uint64_t number, struct batch_meta *meta)
{
    int err;

    do
        err = batch_load_meta(meta, version->table->db, version->table->id, number++);
    while (!err && meta->time > version->batch.meta.time);
    return err;
}

/* ENOENT if there is none, or it has expired. */
static int find_batch(const struct version *version, int64_t time, uint64_t *found)
{
    const uint64_t first = version_state(version)->first_batch;
    struct batch_meta meta;
    uint64_t low = first;

    for (uint64_t high = version_number(version) + 1; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        const int err = find_dated_from(version, middle, &meta);

        if (err)
            return err;
        if ((int64_t)meta.time > time)
            high = middle;
        else
            low = meta.number + 1;
    }
    for (*found = low - 1; *found >= first; --*found) {
        const int err = batch_load_meta(&meta, version->table->db, version->table->id, *found);

        if (err || meta.status == STATUS_APPLIED)
            return err;
    }
    return error_plain(ENOENT);
}

static int prepare_link(struct view *view)
{
    int64_t time;

    if (!read_time(buffer_slice(&view->subject), &time))
        return error_plain(ENOENT);

    const int err = find_batch(view->version, time, &view->stamp);
    view->changed_in_batch = view->stamp;
    buffer_add_string(&view->head, "../batches/");
    buffer_add_number(&view->head, view->stamp);
    return err;
}

const struct view_type at_link_view = {.kind = VIEW_LINK, .prepare = prepare_link};
