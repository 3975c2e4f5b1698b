/* Assertions on what a reader makes of a file, at each speed and however the bytes arrive. */
#ifndef TESTS_CSV_EXPECT_H
#define TESTS_CSV_EXPECT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "csv_transcript.h"

/* A string literal, NULs and all. */
#define BYTES(literal) ((struct slice){literal, sizeof(literal) - 1})

static const struct trial keyed = {.keys = {"id"}};

static inline void expect_outcome(struct trial trial, struct slice file, bool refusal,
                                  const char *wanted)
{
    const size_t read_sizes[] = {0, file.size < 10000 ? 1 : 4099};
    struct buffer out = {0};

    for (enum cpu_level speed = CPU_GENERAL; speed <= CPU_AVX2; speed++) {
        cpu_limit_level(speed);
        for (size_t i = 0; i < COUNT_OF(read_sizes); i++) {
            trial.later_reads = read_sizes[i];

            const char *outcome = transcribe_outcome(&trial, file, &out);
            const char *message = strstr(outcome, " refused: ");
            if (!refusal)
                assert_string_equal(outcome, wanted);
            else if (!message || !strstr(message, wanted))
                fail_msg("wanted a refusal with \"%s\", got \"%.2000s\"", wanted, outcome);
        }
    }
    buffer_release(&out);
}

static inline void expect_bytes(struct trial trial, struct slice file, const char *transcript)
{
    expect_outcome(trial, file, false, transcript);
}

static inline void expect(struct trial trial, const char *file, const char *transcript)
{
    expect_bytes(trial, slice_of(file), transcript);
}

static inline void refuse_bytes(struct trial trial, struct slice file, const char *words)
{
    expect_outcome(trial, file, true, words);
}

static inline void refuse(struct trial trial, const char *file, const char *words)
{
    refuse_bytes(trial, slice_of(file), words);
}

#endif
