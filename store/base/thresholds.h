/*
 * The sizes at which a load, or compaction, changes its method. None affects a result, so tests
 * shrink them, through the environment, to reach the large paths with small inputs. See
 * docs/testing.md.
 */
#ifndef BASE_THRESHOLDS_H
#define BASE_THRESHOLDS_H

#include <stddef.h>

struct thresholds {
    size_t small; /* the most bytes that a delivery may have to run whole in one transaction */
    size_t
        sample;   /* after this many rows a file counts as large, and is given to several threads */
    size_t chunk; /* about the most bytes that one of those threads reads at a time */
    size_t
        spill; /* the most bytes of rows that a thread holds, whatever the memory budget allows */
    size_t block;   /* the most bytes in a new block */
    size_t segment; /* a large batch that writes this many bytes puts them in a segment */
    size_t delta;   /* a source or a plan of this many bytes may be stored as a delta */
    size_t trim;    /* the most free pages that are left in data.mdb */
    size_t pause;   /* microseconds between the runs of compaction */
};

/* Only thresholds_read_environment writes it. */
extern struct thresholds thresholds;

/* Reads UPSERTFS_THRESHOLDS, such as "sample=4,block=500". Call it before any thread starts. */
int thresholds_read_environment(void);

/* Adds a line to the file that UPSERTFS_TRACE names, if any, so that a test can see that a path
 * ran. */
void trace_path(const char *name);

#endif
