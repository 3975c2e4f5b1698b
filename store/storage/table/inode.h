/*
 * A table's files and directories. Each has a node: the numbers of a struct node_facts, then its
 * name. Its directory has a name record for it: two numbers, its id and its S_IF type. A file under
 * staging/ or review/ that has bytes and is not applied also has an empty record among the
 * unsettled, so that status.txt need not look at the rest.
 */
#ifndef STORAGE_TABLE_INODE_H
#define STORAGE_TABLE_INODE_H

#include <limits.h>
#include <sys/stat.h>

#include "storage/table/batch.h"
#include "storage/table/catalog.h"

/* These numbers are stored. */
enum standing {
    STANDING_LOOSE = 0,   /* stored, and no more */
    STANDING_APPLIED = 1, /* all of its bytes */
    STANDING_WAITING = 2, /* in review/, after a batch that proposed, held or failed it */
};

struct node_facts {
    uint64_t parent;
    uint64_t mode;
    uint64_t uid;
    uint64_t gid;
    uint64_t seconds; /* the mtime */
    uint64_t nanoseconds;
    uint64_t source;
    uint64_t size;

    uint64_t standing;
    uint64_t batch;           /* that last read it */
    uint64_t is_spoiled;      /* it is loose, and its writer died or failed */
    uint64_t is_appendage;    /* it is a header and bytes that were appended to another file */
    struct progress progress; /* if it is applied */
};

struct node {
    uint64_t id;
    struct node_facts facts;
    char name[NAME_MAX + 1];
};

static inline bool node_is_directory(const struct node *node)
{
    return S_ISDIR(node->facts.mode);
}

/* Why a loose file is to be held when it is delivered, or NULL. */
static inline const char *node_why_spoiled(const struct node *node)
{
    return node->facts.is_spoiled ? "its writer died or failed while it had another name" : NULL;
}

/* A node that is not stored yet, with a new id and the present time. The name must fit. */
void node_init(struct node *node, struct table *table, struct file_place place, mode_t mode,
               const struct caller *owner);
void node_move(struct node *node, struct file_place place);
void node_touch(struct node *node);
void node_change(struct node *node, unsigned which, const struct attributes *wanted);
struct attributes node_attributes(const struct node *node);

/* Both give ENOENT if there is none. */
int node_get(struct table *table, uint64_t id, struct node *node);
int node_find(struct table *table, struct file_place place, struct node *node);

int node_list(struct table *table, uint64_t directory, list_fn *take, void *context);
int node_is_empty(struct table *table, uint64_t directory, bool *is_empty);

/* Sets `path` to something like "staging/a/b.csv". */
int node_path(struct table *table, struct file_place place, struct buffer *path);

static inline struct file_place node_place(const struct node *node)
{
    return (struct file_place){node->facts.parent, node->name};
}

/*
 * These are for a job. They keep names, marks, directories' times and the count of each source's
 * users in step. Putting a node where another file is replaces that file.
 */
int node_put(struct table *table, const struct node *node);
int node_delete(struct table *table, const struct node *node);

/*
 * Gives a node the place `path` under the directory `top`, and makes the directories on the way.
 * If another file is there, and `number` is not 0, the name gets that number: orders.42.csv.
 */
int node_settle(struct table *table, struct node *node, uint64_t top, struct text path,
                uint64_t number);

/* How long a name is without its ".csv" or ".csv.gz". */
size_t name_stem_size(struct text name);

/* Numbers the node's name if another file has its place. */
int node_make_way(struct table *table, struct node *node, uint64_t number);

#endif
