/* A file's role: what is done with it, as decided by its path in the table's directory. */
#ifndef STORAGE_TABLE_ROLE_H
#define STORAGE_TABLE_ROLE_H

#include "storage/table/table.h"

enum role {
    ROLE_PLAIN,      /* only stored */
    ROLE_DATA,       /* delivered */
    ROLE_PROPOSAL,   /* planned */
    ROLE_DEFINITION, /* schema.sql */
    ROLE_MARKER,     /* a done_marker */
    ROLE_UNMARKED,   /* delivered once its marker comes */
    ROLE_DIRECTORY_MARKER,
    ROLE_PART, /* delivered or planned with the rest of its directory, once that has its marker */
};

static inline bool role_is_marker(enum role role)
{
    return role == ROLE_MARKER || role == ROLE_DIRECTORY_MARKER;
}

/* `path` is like "staging/a.csv". */
enum role role_of(struct table *table, const char *path);

/* The role of a file that is a fix, wherever it is. */
enum role role_of_fix(const char *path);

/* Whether a file that is put here replaces a fix, or one set aside as NAME~ or NAME.bak. */
bool role_replaces_fix(struct table *table, struct file_place place);

/* EACCES unless a file of this name may be made in `place`. */
int role_check_place(struct file_place place);

/* Where in a table's directory a path, such as "staging/a.csv", is. */
enum area {
    AREA_TOP,
    AREA_STAGING,
    AREA_REVIEW,
    AREA_FIXES,
};

enum area path_area(struct slice path);

/* Whether any name in a path, but its first, starts with . or _. */
bool path_is_hidden(struct slice path);

/* The part of a path after its inbox, such as "staging/". */
struct slice path_below_top(struct slice path);

/* What a file's checkpoint is kept under: that part, but for one in fixes/ with its slash. */
struct slice path_of_checkpoint(struct slice path);

/* If a file is not loaded because of its name, and yet looks like data: what would load it. */
const char *role_advise(struct table *table, const char *path);

/* Logs that advice, if there is any, for a file that has just arrived. */
void role_report_ignored(struct table *table, const char *path);

#endif
