/* Reads from segments, keeping some of their files open. Private to storage/kv/. */
#ifndef STORAGE_KV_SEGMENT_FILES_H
#define STORAGE_KV_SEGMENT_FILES_H

#include <pthread.h>

#include "storage/kv/pointer.h"
#include "storage/kv/prefetch.h"

enum {
    SEGMENT_FILES_KEPT = 32
};

/* Set `directory`, and zero the rest. Any thread may use it. */
struct segment_files {
    int directory;
    struct prefetch prefetch;
    pthread_mutex_t lock;
    struct segment_file {
        uint64_t segment; /* 0 if the place is empty */
        int fd;
        size_t users;
    } kept[SEGMENT_FILES_KEPT];
};

void segment_files_release(struct segment_files *files);

/* Replaces `bytes` with what the pointer leads to. EUCLEAN if the file is missing or too short. */
int segment_files_read(struct segment_files *files, struct pointer pointer, struct buffer *bytes);
void segment_files_prefetch(struct segment_files *files, struct pointer pointer);

/* Closes and unlinks a segment, which no thread may be reading. */
void segment_files_unlink(struct segment_files *files, uint64_t segment);

#endif
