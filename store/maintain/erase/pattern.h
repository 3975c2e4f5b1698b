/* Tells whether a row or a record is wanted. Values are compared as the target spells them. */
#ifndef MAINTAIN_ERASE_PATTERN_H
#define MAINTAIN_ERASE_PATTERN_H

#include "load/clean/cleaner.h"
#include "maintain/erase/erasure.h"

enum {
    TELLING_SIZE = 6 /* a shorter value is in too many records by chance */
};

/* EINVAL if the target has no such column. The second is called again whenever it has new keys. */
int patterns_start(struct erasure *erasure);
int patterns_add_keys(struct erasure *erasure);

/* Whether a member has names for all the columns of some pattern. */
bool patterns_reach(const struct erasure *erasure, const struct member *member);

/* Where a member's columns of the patterns are, in some rows. Set the first two; zero the rest. */
struct matcher {
    const struct erasure *erasure;
    const struct member *member;
    struct matched_column {
        size_t index; /* among the columns, or NAME_UNKNOWN */
        size_t field; /* of a record, or NO_FIELD */
        struct type type;
    } columns[PATTERN_KINDS][SCHEMA_KEY_COLUMNS_MAX];
    struct buffer tuple;
    struct buffer value;
};

void matcher_use_columns(struct matcher *matcher, const struct column_set *columns);
bool matcher_wants_row(struct matcher *matcher, struct slice text);

void matcher_use_binding(struct matcher *matcher, const struct binding *binding);
bool matcher_wants_record(struct matcher *matcher, const struct cleaner *cleaner, size_t row);

/* Returns ENOMEM if memory ran out, so that an answer may have been wrong; and otherwise `outcome`.
 */
int matcher_finish(struct matcher *matcher, int outcome);

#endif
