/*
 * What every view has in common. A view is a head, which is kept in memory, and then a body, which
 * its type makes on demand: either at any offset, or piece by piece from a position.
 */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include "storage/table/history_cursor.h"
#include "view/seek_index.h"

/* Adds an entry's lines. If more are to come, it leaves `*resume` above 0, as chain_render does. */
typedef int entry_fn(struct view *view, struct entry *entry, uint64_t *resume, struct buffer *out);

struct view_type {
    enum view_kind kind;

    /*
     * Sets the head, the body's size, the stamp and `changed_in_batch`. For a growing view it also
     * runs on a temporary view of each newer version.
     */
    int (*prepare)(struct view *view);
    /*
     * Optional. Sets the head and the body's size on first use, where that is too costly to do in
     * `prepare`.
     */
    int (*fill)(struct view *view);

    /* Reads exactly these bytes of the body. Several threads may call it at once. */
    int (*read)(struct view *view, char *into, size_t size, uint64_t offset);
    /* The alternative to `read`, for a body that is rendered in order: see seek_index.h. */
    render_fn *render;
    locate_fn *locate;
    entry_fn *add_entry; /* for a `render` that goes entry by entry */

    /* Lists a directory. A directory holds no version of its own, so it is passed the newest. */
    int (*list)(struct view *view, struct version *version, list_fn *take, void *context);
    const struct member *members; /* of a directory whose names are fixed */

    /* These shrink and free `own`. After `trim` the view can still be read. */
    void (*trim)(struct view *view);
    void (*release)(struct view *view);

    bool shows_only_rows; /* it is fixed, and reads no plan or source */
};

/* What a view knows of the chain that it walked last: see chain.h. */
struct chain_index {
    struct buffer key;          /* empty unless that chain is long */
    uint64_t size;              /* in bytes, of all the chain's lines */
    uint64_t stride;            /* how many decisions a segment has */
    struct number_list marks;   /* the newest batch of each segment, newest first */
    struct number_list segment; /* the batches of one segment, newest first */
    struct number_list starts;  /* a short chain's line offsets, for reversing the lines */
};

struct view {
    const struct view_type *type;
    struct table *table;
    struct version *version;
    bool keeps_only_rows; /* of that version */

    /* The batch, key or partition that the view's path names, if any. */
    struct batch batch;    /* number 0: the table as a whole */
    struct buffer subject; /* such as an encoded key, a time, or a partition's path */
    uint64_t since;        /* the N of since/N */
    uint64_t first_block;  /* the first that was made after that batch */
    bool shows_all_rows;   /* as updates, even those that have not changed */

    uint64_t stamp;
    uint64_t changed_in_batch; /* the batch that last changed its bytes */
    uint64_t mtime;            /* if not 0, used in place of that batch's time */

    pthread_mutex_t lock; /* guards the members below, and a growing view's version */
    struct buffer head;
    uint64_t body_size;
    bool is_filled;
    struct seek_index seek_index;
    struct history_cursor history;
    struct plan_reader plan;
    struct chain_index chain;
    struct column_set *columns;    /* the batch's, if the view needs it */
    struct definition *definition; /* likewise */
    void *own;                     /* for the type to use */
    size_t own_size;               /* the bytes of `own` that remain after a trim */
};

/* What a table's views remember from one opening to the next. Start one as {0}. */
struct view_cache {
    /* Under the table's lock: the hash of status.txt as last rendered, and its mtime then. */
    uint64_t status_stamp;
    uint64_t status_mtime;
    /* Likewise: the line about the most changed columns, for each batch that was waiting then. */
    struct buffer changed_lines;

    pthread_mutex_t partition_lock; /* held while partitions are made */
    struct partitions *partitions;  /* of the newest version asked for so far */
};

void view_cache_destroy(struct view_cache *cache);

extern const struct view_type audit_view, rejects_view, events_view, changes_view, history_view,
    current_view, earlier_view, plan_view, source_view, columns_view, status_view, key_current_view,
    key_history_view, key_plan_view, versions_view, partition_view, partitions_view, summary_view,
    diff_view, to_fix_view, report_view, at_link_view, since_view, create_view, status_json_view;

/* view_open, for the table as it stands: it runs no load. */
int view_new(struct table *table, const char *path, struct view **opened);

/* Runs its type's `prepare`. */
int view_prepare(struct view *view);

/* These resolve the part of a path after keys/ or partitions/, and set the view's `subject`. */
int view_resolve_key(struct view *view, struct slice name);
int view_resolve_partition(struct view *view, struct slice path);

static inline bool view_is_of_batch(const struct view *view)
{
    return view->batch.meta.number != 0;
}

/* Sets `view->columns` to the columns of its batch, or else of its version. */
int view_load_columns(struct view *view);

/*
 * For views that go batch by batch. Advances `position` to the first batch, at or after it, that
 * the view shows, and loads that batch. A view of one batch shows only that one. Others show the
 * applied batches that have not expired. Clears `more` if none is left.
 */
int view_batch_at(struct view *view, struct position *position, struct batch *batch, bool *more);

/*
 * Implements a locate_fn for such a view by binary search. `size_after` gives the body's size as of
 * a batch, and must not decrease from batch `first` on.
 */
int view_locate_batch(struct view *view, uint64_t first,
                      uint64_t (*size_after)(const struct view *view,
                                             const struct table_state *state),
                      uint64_t offset, struct position *position, uint64_t *start);

/* Loads the chunk of a batch's plan that follows the position's key, and moves the position on. */
int view_next_chunk(struct view *view, uint64_t batch, struct position *position, bool *found);

/*
 * A render_fn that calls the type's `add_entry` for each of the table's entries. The position's
 * `item` is a block, its `offset` counts that block's finished entries, and its `batch` is passed
 * as `resume`.
 */
int view_render_block(struct view *view, struct position *position, struct buffer *out, bool *more);

/* The entry_fn of history.csv, and the line that it ends with if the row is live. */
int history_add_key(struct view *view, struct entry *entry, uint64_t *resume, struct buffer *out);
int history_add_live(struct view *view, const struct entry *entry, struct buffer *out);
void history_add_header(const struct column_set *columns, struct buffer *out);

/* Renders the whole body, for a view whose size is known in no other way. */
int view_measure(struct view *view, uint64_t *size);

/* A `prepare` for the views that a batch has only if it has planned rows. */
int view_prepare_planned(struct view *view);

/* Adds a line for status.txt about the columns that a batch changes most, if there are any. */
int view_add_most_changed(const struct version *version, const struct batch_meta *meta,
                          struct buffer *out);

/* Renders the whole view, and gives EUCLEAN unless that comes to its size. */
int view_verify(struct view *view);

/* What changes.csv and since/ share. A stamp is the batch and its time, with commas around them. */
void changes_add_header(const struct column_set *columns, struct buffer *out);
void changes_add_stamp(const struct batch_meta *meta, struct buffer *out);
void changes_add_lines(struct slice stamp, const struct row *before, const struct row *after,
                       size_t width, struct buffer *out);

/* Whether since/ has this batch. */
bool view_reaches_back_to(const struct version *version, uint64_t batch);

#endif
