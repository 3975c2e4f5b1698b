/*
 * The state of one erasure. It first searches, and changes nothing:
 *
 *   1. The target is the table that was named. Its relatives are those that share its files.
 *   2. A row or a record is wanted if it has one of the values, or one of the target's keys that
 * do.
 *   3. A wanted record is marked, by its line. Each table then loses the keys of its marked
 * records.
 *   4. A relative's key marks no record, since it may stand for many people, such as a country.
 *
 * Then it copies the store without them: see maintain/copier.h.
 */
#ifndef MAINTAIN_ERASE_ERASURE_H
#define MAINTAIN_ERASE_ERASURE_H

#include "base/slice_set.h"
#include "maintain/copier.h"
#include "storage/table/version.h"

enum pattern_kind {
    BY_VALUE,
    BY_KEY,
    PATTERN_KINDS,
};

/* Some columns of the target, and the values that are wanted in them together. */
struct pattern {
    size_t count;
    const struct column *columns[SCHEMA_KEY_COLUMNS_MAX];
    struct slice_set tuples; /* each has a slice for each column, spelled by pattern_add_value */
};

/* The target or a relative. */
struct member {
    struct table *table;
    struct version *version;
    /* What it calls the columns of each pattern, or NULL. They belong to some table's definition.
     */
    const char *names[PATTERN_KINDS][SCHEMA_KEY_COLUMNS_MAX];
    struct slice_set keys; /* encoded */
    uint64_t searched_at;  /* the erasure's `news` when its files were last searched */

    /* What goes from it. */
    uint64_t known_keys;
    uint64_t live_rows;
    uint64_t records;
    uint64_t files_deleted;
    struct member *next;
};

/* The records to erase from some bytes of a source. Tables that read the same bytes share them. */
struct marks {
    uint64_t source;
    uint64_t from; /* UINT64_MAX for a file's bytes that no batch has read as one */
    uint64_t to;
    struct number_list places; /* their lines, counted through any parts; sorted between searches */
    bool is_unsearchable;      /* for some table; another may have read them well */

    /* The other records, once some batch has written them. */
    uint64_t edited;
    uint64_t edited_size;
    uint64_t edited_hash;
    bool is_plain; /* they can stand for the file, since that was plain CSV too */
};

struct erasure {
    struct job job;
    const struct erase_request *request;
    struct store *store;
    struct member *target; /* the first of the list */
    struct column field;   /* if the request names no column, but a field of the files */
    struct pattern patterns[PATTERN_KINDS];
    struct slice_set texts; /* the values and keys, as a message would quote them */
    struct marks **marks;   /* in the order of their bytes */
    size_t mark_count;
    size_t mark_capacity;
    uint64_t news;            /* how many records have been marked, and keys of the target found */
    struct number_list dirty; /* the sources that cannot stay as they are; sorted */

    struct copier copier;
};

static inline bool member_has_key(const struct member *member)
{
    return version_schema(member->version) && version_schema(member->version)->key.count;
}

/* Whether an entry's key, which may be that of a version, is to go. */
bool member_erases(const struct member *member, struct slice key);

/* Makes the marks if there are none yet. */
int erasure_get_marks(struct erasure *erasure, const struct marks *place, struct marks **found);
struct marks *erasure_find_marks(const struct erasure *erasure, const struct marks *place);

/* Which bytes a batch has read. */
struct marks marks_place_of(const struct input_range *range);

static inline bool marks_are_dirty(const struct marks *marks)
{
    return marks && (marks->places.count || marks->is_unsearchable);
}

static inline bool erasure_is_dirty(const struct erasure *erasure, uint64_t source)
{
    return number_list_has(&erasure->dirty, source);
}

/* Whether a batch's file must be written anew, or dropped. */
static inline bool erasure_edits(const struct erasure *erasure, const struct batch_meta *meta)
{
    return meta->kind == BATCH_DELIVERY &&
           (erasure_is_dirty(erasure, meta->range.converted) ||
            (!meta->range.edits && erasure_is_dirty(erasure, meta->range.source)));
}

void erasure_release(struct erasure *erasure);

#endif
