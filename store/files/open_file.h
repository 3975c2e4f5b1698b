/*
 * The state that all handles on one file share. A new file's inode is not stored until the file is
 * first finished, which saves a commit. Until then it exists only here.
 *
 * The file's writers share `write_buffer`. They are handles of one process, or with the option
 * settle of any. Appenders each have a write buffer of their own, and add whole records to the file
 * only when they commit.
 */
#ifndef FILES_OPEN_FILE_H
#define FILES_OPEN_FILE_H

#include "files/holes.h"
#include "files/table_files.h"
#include "load/request.h"

/* Who wrote some bytes, and how that went. */
struct writer_info {
    struct caller caller;
    char tainted[128]; /* why they are to be held; "" if they are not */
    int write_error;
    bool exit_is_hidden; /* as in struct delivery */
    bool delivers;       /* the file had a data name when it was opened */
    bool edits_planned;  /* it settles, and the file had a plan in review/ when it was opened */
    bool is_stream;      /* some of what the handle wrote has been delivered as it went */
};

/* An append that must wait until the file's writer has committed its own write buffer. */
struct deferred_append {
    struct write_buffer *write_buffer;
    struct writer_info writer_info;
    struct deferred_append *next;
};

/* Whether an open file has changes that are not stored yet. */
enum write_state {
    WRITE_IDLE,
    WRITE_BUFFERED, /* its writer has truncated or changed it */
    WRITE_MARKED,   /* likewise, and its done_marker has come since */
};

struct open_file {
    struct table *table;
    uint64_t id;

    /* Under the table's files->lock, though the atomic member may be read without it. */
    struct open_file *next;
    size_t handles;
    struct written_file known; /* as it was last seen, with any changes that are not stored */
    struct buffer path;        /* likewise */
    bool is_removed;
    size_t writers;
    pid_t writing_process;
    size_t appenders;
    _Atomic enum write_state write_state;
    uint64_t size; /* unless it is idle */

    /*
     * Readers and committing appenders hold this shared. Changing the members below takes it
     * exclusively. A thread holds the `write_lock` of only one file at a time.
     */
    pthread_rwlock_t write_lock;
    struct write_buffer *write_buffer;
    uint64_t base; /* how many of the stored bytes come before the write buffer's */
    struct speculation *speculation;
    struct deferred_append *deferred;
    struct writer_info writer_info; /* of all who have changed `write_buffer` */
    struct holes holes;             /* tracked only for writers that settle */

    /* For settle.c. The first changes under `write_lock`, and the second under the store's lock. */
    _Atomic uint64_t settles_at; /* by clock_steady; 0 unless it is among the store's `settling` */
    struct open_file *next_settling;
    atomic_bool is_overtaken; /* another file has been delivered at once since it last changed */
};

/* The caller holds the table's files->lock. */
void open_file_enter(struct open_file *file, enum write_state state);

static inline bool open_file_is_buffered(const struct open_file *file)
{
    return file->write_state != WRITE_IDLE;
}

/* The caller of these two holds `write_lock` exclusively. */
void open_file_stop_speculating(struct open_file *file);

/* Adds a writer's troubles to the file's `writer_info`, and names it as the last writer. */
void open_file_note_writer(struct open_file *file, const struct writer_info *writer);

/* Both take a reference, counted in `handles`, which open_file_leave drops. */
int open_file_join(struct table *table, uint64_t id, struct open_file **file);
int open_file_create(struct table *table, const struct inode *inode, struct open_file **file);
void open_file_leave(struct open_file *file);

/* The file as it is now, or last was. Start one as {0}. */
struct file_info {
    struct written_file written;
    struct buffer path;
    bool is_removed;
};

/* Fills in `state`. The file's source stays readable until the next call for this file. */
int open_file_get_info(struct open_file *file, struct file_info *state);

/* Call it after trying to store `state`. `is_stored` says whether that succeeded. */
void open_file_note_stored(struct open_file *file, const struct file_info *state, bool is_stored);

/* The caller holds the table's files->lock. By place, only a file that is not stored is found. */
struct open_file *open_file_by_id(struct table *table, uint64_t id);
struct open_file *open_file_by_place(struct table *table, struct file_place place);

/* Overlays the changes that are not stored yet on `attributes`. The same lock is held. */
void open_file_overlay(const struct open_file *file, struct attributes *attributes);

/*
 * Takes the file's `write_lock` shared, so that its writer cannot change or commit its write buffer
 * and no marker can deliver it. The file need not be open. On failure `*paused` is NULL, which
 * open_file_unlock_shared accepts.
 */
int open_file_lock_shared(struct table *table, uint64_t id, struct open_file **paused);
void open_file_unlock_shared(struct open_file *file);

/* Stores the inode of the file that is being created at `place`, if there is one. */
int open_file_store_at(struct table *table, struct file_place place);

/* Stores its inode and its changed attributes. */
int open_file_store(struct open_file *file);

#endif
