/* A handle: the state of one open of a file. What handles share is in open_file.h. */
#ifndef FILES_HANDLE_H
#define FILES_HANDLE_H

#include "files/open_file.h"

struct handle {
    struct open_file *file;
    struct table *table;
    uint64_t id;
    bool appends;
    uint64_t settle;    /* if not 0, it leaves what it writes to be committed by settle.c */
    bool writes_at_end; /* it has O_APPEND and settles, so it is a writer and not an appender */

    /* Under the table's files->lock. */
    bool is_counted; /* among the file's appenders */
    atomic_bool is_writer;

    pthread_mutex_t commit_lock; /* keeps its commits in order; taken before `lock` */
    atomic_bool has_work;
    atomic_bool exit_is_hidden; /* the next finish moves this to `writer_info` */

    pthread_mutex_t lock;
    struct writer_info writer_info;
    bool is_touched; /* it created the file or opened a marker: finish it even with no bytes */
    struct source_reader reader;
    struct write_buffer *pending; /* what an appender has written and not committed */
    int stream_error;             /* a streamed delivery's error, not yet reported */

    /* For stream.c: times by clock_steady. `first_write` is 0 while nothing new is pending. */
    _Atomic uint64_t first_write;
    _Atomic uint64_t last_write;
    struct handle *next_stream; /* under the store's lock, as are the next two */
    pthread_t streamer;
    bool has_streamer;
    atomic_bool is_streaming;
};

/* Makes a new handle the file's writer, or one of its appenders, and carries out O_TRUNC. */
int handle_start_writing(struct handle *handle, int flags);

/* Stops counting the handle as a writer or appender, unless it must be finished first. */
bool handle_drop_idle_claim(struct handle *handle);

#endif
