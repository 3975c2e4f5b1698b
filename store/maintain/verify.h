/* The tests of single things that `check` and `repair` share. Each gives EUCLEAN for damage. */
#ifndef MAINTAIN_VERIFY_H
#define MAINTAIN_VERIFY_H

#include "storage/blob/source.h"
#include "storage/table/version.h"

/* What one pass over a table's blocks has seen so far. Set the first member. */
struct row_check {
    const struct version *version;
    struct block block;
    struct buffer last_key;
    uint64_t changed_in_digits;
};

/* Give it the blocks in order. */
int verify_block(struct row_check *check, size_t position);
void row_check_release(struct row_check *check);

/* Renders a view of a usable table. */
int verify_view(struct table *table, const char *path);

/* Reads a batch's plan and rejects, and compares their sizes with its record's. */
int verify_plan(struct kv *db, uint64_t table, const struct batch *batch,
                const struct definition *definition);

/* Reads all of a source, and gives its record. */
int verify_source(struct source_reader *reader, uint64_t source, struct source_record *record);

#endif
