/*
 * Detects a file that is only part of an upload: its start, which was cut short, or the rest of a
 * start that was held. It also enforces the final_newline option. An append that continues an
 * applied file's cut line is the job of read/resume.h.
 */
#ifndef LOAD_GUARDS_CUT_H
#define LOAD_GUARDS_CUT_H

#include "load/state.h"

/* Call this once the file is read. If it should be held, sets `*cause` to a static string. */
int cut_find_cause(struct kv *kv, const struct load_state *load, const struct version *base,
                   const char **cause);

#endif
