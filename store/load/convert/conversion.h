/*
 * What a converter made of a delivery's file. It is made before the batch lock is taken, so a slow
 * converter holds up nothing but its own file. It is then kept as a source of the batch.
 */
#ifndef LOAD_CONVERT_CONVERSION_H
#define LOAD_CONVERT_CONVERSION_H

#include "load/request.h"

/* Start one as {0}. At most one of `output`, `kept` and `failure` is set. */
struct conversion {
    struct definition *definition; /* that names the converter; NULL if none does */
    struct write_buffer *output;
    uint64_t kept; /* a pinned source: the output of the batch that planned or held this file */
    uint64_t kept_size;
    struct error *failure;
};

/* A fault of the file or of the converter is no error yet: conversion_choose reports it. */
int conversion_prepare(struct conversion *conversion, const struct delivery *delivery);

/* For a pass under `schema`: sets `*content` to the output, if it should read that. */
int conversion_choose(const struct conversion *conversion, const struct schema *schema,
                      struct content *content);

/* Inside an update: makes the output a source, and says which in `range`. */
int conversion_store(const struct conversion *conversion, struct kv *kv, struct blob_store *blobs,
                     struct input_range *range);

void conversion_release(struct conversion *conversion, struct blob_store *blobs, bool was_stored);

#endif
