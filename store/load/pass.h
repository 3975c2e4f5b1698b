/*
 * One pass of a delivery through the stages: read, bind, clean, dedupe, classify, apply, commit.
 * The rows, the file's place and its line in audit.csv are committed together or not at all.
 */
#ifndef LOAD_PASS_H
#define LOAD_PASS_H

#include "load/state.h"

/* Runs under the batch lock. Its context is a struct load_state. */
int pass_run(struct kv *kv, void *context);

#endif
