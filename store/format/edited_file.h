/*
 * What an erasure leaves of a file: its other records as plain CSV under a header, and "edits",
 * which hold all else that its reader said. Read together they give the records as they were, with
 * their lines, whatever the format was. Each erased record still counts, but has nothing in it.
 *
 * A batch's edits are:
 *
 *     numbers  the `fingerprint` and `last_size` of where its reading ended
 *     number   how many earlier copies of a log it begins with; then, for each,
 *     numbers  the fingerprint of that copy, and the records to skip after it
 *     slices   the edits of each part, or of its one file
 *
 * Those of a file are:
 *
 *     slice    its dialect, as a tagged record
 *     numbers  whether it had no header; its lines; the footer's records, and its rows
 *     number   the size of the header in the CSV; then, for each run of like records,
 *     number   how many they are
 *     slice    their shape
 *
 * A shape is:
 *
 *     number   an enum edited_kind, plus 4 if typed numbers were floating point
 *     number   the step to a record's line from that of the one before, or from 0
 *     slices   a bit for each field that is absent, and for each that is typed; or empty
 *     slices   of a faulty record: its error with a NUL, column, message, and fields as CSV
 *     number   and the size of its text, which the CSV has as it stood
 */
#ifndef FORMAT_EDITED_FILE_H
#define FORMAT_EDITED_FILE_H

#include "base/buffer.h"
#include "format/input.h"
#include "format/reader.h"

/* These numbers are stored. */
enum edited_kind {
    EDITED_WHOLE = 0,
    EDITED_ERASED = 1,
    EDITED_FAULTY = 2,
    EDITED_HAS_DOUBLES = 4,
};

/* What a load needs to know a log again, since the edited records hash otherwise. */
struct edited_log {
    uint64_t fingerprint;
    uint64_t last_size;
    uint64_t skip;
};

/* `seen` is the fingerprint of the copy that was applied last. */
struct edited_log edits_read_log(struct slice edits, uint64_t seen);

/* `edits` must outlive the reader, which cannot be forked. */
int edited_reader_open(struct reader **opened, struct byte_input input, struct slice edits,
                       size_t part);

#endif
