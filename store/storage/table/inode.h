/*
 * A table's files and directories. Each has an inode, and a name record in its directory. A file
 * under staging/ or review/ that has bytes and is not applied also has an empty record in
 * KEYSPACE_UNAPPLIED, so that status.txt need not scan every file. So has a directory that waits.
 */
#ifndef STORAGE_TABLE_INODE_H
#define STORAGE_TABLE_INODE_H

#include <limits.h>
#include <sys/stat.h>

#include "storage/table/batch.h"
#include "storage/table/table.h"

/* These numbers are stored. */
enum file_state {
    FILE_UNAPPLIED = 0, /* only stored */
    FILE_APPLIED = 1,   /* all of its bytes have been applied */
    FILE_WAITING = 2,   /* in review/, after a batch that proposed, held or failed it */
};

/* What changes a file's state. docs/design.md has the diagram. */
enum file_event {
    FILE_GOT_BYTES, /* that no batch has read */
    FILE_WAS_APPLIED,
    FILE_WAS_NOT_APPLIED,  /* its batch was proposed, held or failed */
    FILE_FOUND_ROTATED,    /* it is a compressed copy of an applied file */
    FILE_MOVED_TO_STAGING, /* these three are renames that make no batch */
    FILE_MOVED_TO_REVIEW,
    FILE_MOVED_OUT,
};

struct inode_meta {
    uint64_t parent;
    uint64_t mode;
    uint64_t uid;
    uint64_t gid;
    uint64_t seconds; /* the mtime */
    uint64_t nanoseconds;
    uint64_t source;
    uint64_t size;

    uint64_t state;
    uint64_t batch;              /* the last batch that read it */
    uint64_t is_tainted;         /* it is unapplied, and its writer died or failed */
    uint64_t is_append_fragment; /* it is a header and bytes that were appended to another file */
    /* If it is applied. For a directory, only a `fingerprint`: of the files that its batch found.
     */
    struct read_position position;
    bool waits_with_directory; /* it is unapplied, and its directory's batch stands for it */
    bool is_fix;               /* its last batch read it as one */
};

struct inode {
    uint64_t id;
    struct inode_meta meta;
    char name[NAME_MAX + 1];
};

struct name_record {
    uint64_t id;
    uint64_t type; /* its S_IFMT bits */
};

static inline bool inode_is_directory(const struct inode *inode)
{
    return S_ISDIR(inode->meta.mode);
}

/* Why an unapplied file must be held when it is delivered, or NULL. */
static inline const char *inode_why_tainted(const struct inode *inode)
{
    return inode->meta.is_tainted ? "its writer died or failed while it had another name" : NULL;
}

/* An inode that is not stored yet, with a new id and the present time. The name must fit. */
void inode_init(struct inode *inode, struct table *table, struct file_place place, mode_t mode,
                const struct caller *owner);
void inode_move(struct inode *inode, struct file_place place);
void inode_note_event(struct inode *inode, enum file_event event);
void inode_touch(struct inode *inode);
void inode_change(struct inode *inode, unsigned which, const struct attributes *wanted);
struct attributes inode_attributes(const struct inode *inode);

/* Both give ENOENT if there is none. */
int inode_get(struct kv *kv, struct table *table, uint64_t id, struct inode *inode);
int inode_find(struct kv *kv, struct table *table, struct file_place place, struct inode *inode);

int inode_list(struct kv *kv, struct table *table, uint64_t directory, list_fn *take,
               void *context);
/* Lists the names that start with that of `start`. Each is given without that start. */
int inode_list_named_like(struct kv *kv, struct table *table, struct file_place start,
                          list_fn *take, void *context);
int inode_list_ids(struct kv *kv, struct table *table, uint64_t directory, struct number_list *ids);
int inode_is_empty(struct kv *kv, struct table *table, uint64_t directory, bool *is_empty);

/* Sets `path` to something like "staging/a/b.csv". */
int inode_path(struct kv *kv, struct table *table, struct file_place place, struct buffer *path);

static inline struct file_place inode_place(const struct inode *inode)
{
    return (struct file_place){inode->meta.parent, inode->name};
}

/*
 * Call these inside an update. They also maintain name records, unapplied marks, directory mtimes
 * and the sources' user counts. Putting an inode where another file is replaces that file.
 */
int inode_put(struct kv *kv, struct table *table, const struct inode *inode);
int inode_delete(struct kv *kv, struct table *table, const struct inode *inode);

/*
 * Gives an inode the place `path` under the directory `top`, and makes the directories on the way.
 * If another file is there, and `number` is not 0, the name gets that number: orders.42.csv.
 */
int inode_move_to_path(struct kv *kv, struct table *table, struct inode *inode, uint64_t top,
                       struct slice path, uint64_t number);

/* How long a name is without its ".csv" or ".csv.gz". */
size_t name_stem_size(struct slice name);

/* Lists the file at `place`, and those whose name is its name with such a number. */
int inode_list_numbered(struct kv *kv, struct table *table, struct file_place place,
                        struct number_list *ids);

/* If another file has the inode's name, inserts `number` into the name to make it unique. */
int inode_avoid_name_clash(struct kv *kv, struct table *table, struct inode *inode,
                           uint64_t number);

extern const struct serial_type inode_meta_type;
extern const struct serial_type inode_type;
extern const struct serial_type name_record_type;

/* Whether it is the table's directory, schema.sql or an inbox, none of which can be removed. */
static inline bool inode_is_part_of_table(const struct inode *inode)
{
    return inode->id <= FILE_SCHEMA ||
           (inode->meta.parent == FILE_TABLE && inode_is_directory(inode));
}

/* It has no fixed id, since tables of formats 1 and 2 get it only with their upgrade. */
#define FIXES_PLACE ((struct file_place){FILE_TABLE, "fixes"})

/* Inside an update: makes fixes/ if the format has it, or gives it the owner and mode of staging/.
 */
int inode_update_fixes(struct kv *kv, struct table *table);

#endif
