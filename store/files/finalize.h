/* What becomes of written bytes when they are complete, according to their file's role. */
#ifndef FILES_FINALIZE_H
#define FILES_FINALIZE_H

#include "files/open_file.h"

/*
 * Commits the writer's draft, and then any appends that were waiting for it. The caller holds the
 * file's turn alone. Whatever the result, the draft is gone.
 */
int commit_draft(struct open_file *file, const struct authorship *authorship);

/* Commits an appender's bytes, and takes over their draft. The caller does not hold the turn. */
int commit_append(struct open_file *file, struct draft *draft, const struct authorship *authorship);

/* Makes a draft survive a crash, as a file in review/. */
int commit_keep(struct open_file *file, struct draft *draft, bool is_append,
                const struct caller *caller);

/* Puts the stored bytes that come before the writer's draft into it, but no more than `limit`. */
int commit_unshare(struct open_file *file, uint64_t limit);

#endif
