/* An undo that has begun must finish, so whatever would make it go wrong is looked for first. */
#ifndef COMMAND_UNDO_CHECK_H
#define COMMAND_UNDO_CHECK_H

#include "base/numbers.h"
#include "storage/table/version.h"

/* EINVAL unless the deliveries after the one at `at` can be made again without it. */
int undo_check_later(struct version *now, const struct number_list *in_effect, size_t at);

#endif
