#include "expr/evaluator.h"

#include <errno.h>

#include "base/memory.h"
#include "expr/cast.h"
#include "expr/functions.h"
#include "expr/regex.h"

static bool is_lazy(const struct expr_node *node)
{
    return node->op >= OP_AND && node->op <= OP_GREATEST;
}

/* How many vectors a node keeps for itself while its arguments are evaluated. */
static size_t count_own_vectors(const struct expr_node *node)
{
    return is_lazy(node) ? 2 : node->argument_count;
}

static int allocate_vectors(struct evaluator *evaluator)
{
    const struct expr_program *program = evaluator->program;
    size_t *needs = memory_zeroed(program->node_count, sizeof *needs);
    size_t most = 0;

    if (!needs)
        return ENOMEM;
    for (size_t i = 0; i < program->node_count; i++) {
        const struct expr_node *node = &program->nodes[i];

        for (size_t place = 0; place < node->argument_count; place++)
            needs[i] = max(needs[i], needs[program->arguments[node->arguments + place]]);
        needs[i] += count_own_vectors(node);
        most = max(most, needs[i]);
    }
    memory_free(needs);
    evaluator->vectors = memory_new((most + 1) * sizeof *evaluator->vectors);
    return evaluator->vectors ? 0 : ENOMEM;
}

int evaluator_start(struct evaluator *evaluator, const struct expr_program *program,
                    const struct value_options *options, struct expr_host host)
{
    *evaluator = (struct evaluator){program, options, host};
    evaluator->regexes = memory_zeroed(program->node_count, sizeof(struct regex *));

    int error = evaluator->regexes ? allocate_vectors(evaluator) : ENOMEM;
    for (size_t i = 0; i < program->node_count && !error; i++)
        if (program->nodes[i].op == OP_MATCH || program->nodes[i].op == OP_REGEXP_REPLACE)
            error =
                regex_new(&evaluator->regexes[i], program->nodes[i].text, program->nodes[i].index);
    return error;
}

void evaluator_release(struct evaluator *evaluator)
{
    for (size_t i = 0; evaluator->regexes && i < evaluator->program->node_count; i++)
        regex_destroy(evaluator->regexes[i]);
    memory_free(evaluator->regexes);
    memory_free(evaluator->vectors);
    expr_arena_release(&evaluator->arena);
}

void evaluator_fail(struct evaluator *evaluator, size_t row, struct expr_fault fault)
{
    if (!(evaluator->failed & row_bit(row)))
        evaluator->faults[row] = fault;
    evaluator->failed |= row_bit(row);
}

static void fail_unless(struct evaluator *evaluator, size_t row, const struct expr_node *node,
                        const char *cause)
{
    if (cause)
        evaluator_fail(evaluator, row, (struct expr_fault){node, cause});
}

/* The work on one node. */
struct step {
    struct evaluator *evaluator;
    const struct expr_node *node;
    uint64_t rows;
    struct vector *out;
    struct vector *spare; /* the vectors that nothing above it uses */
};

static uint64_t find_true(const struct vector *vector, uint64_t rows)
{
    uint64_t found = 0;

    FOR_EACH_ROW (row, rows & ~vector->nulls)
        found |= (uint64_t)vector->values[row].truth << row;
    return found;
}

static uint64_t find_empty(const struct vector *vector, struct type type, uint64_t rows)
{
    uint64_t found = vector->nulls & rows;

    FOR_EACH_ROW (row, type.kind == TYPE_TEXT ? rows & ~found : 0)
        found |= (uint64_t)(vector->values[row].text.size == 0) << row;
    return found;
}

static void set_truths(const struct step *step, uint64_t truths, uint64_t nulls)
{
    FOR_EACH_ROW (row, step->rows)
        step->out->values[row].truth = truths >> row & 1;
    step->out->nulls = nulls;
}

static void copy_rows(struct vector *to, const struct vector *from, uint64_t rows)
{
    FOR_EACH_ROW (row, rows & ~from->nulls)
        to->values[row] = from->values[row];
    to->nulls = (to->nulls & ~rows) | (from->nulls & rows);
}

static void run_constant(const struct step *step)
{
    union datum value = {0};
    const char *cause =
        datum_read(&step->evaluator->arena, step->node->type, slice_of(step->node->text), &value);

    FOR_EACH_ROW (row, step->rows) {
        step->out->values[row] = value;
        fail_unless(step->evaluator, row, step->node, cause);
    }
}

static void run_column(const struct step *step)
{
    struct evaluator *evaluator = step->evaluator;
    const struct expr_node *node = step->node;
    struct vector *out = step->out;

    evaluator->host.read(evaluator->host.context, node, step->rows, out);
    if (node->type.kind == TYPE_TEXT && !node->empty_is_null)
        return;
    FOR_EACH_ROW (row, step->rows & ~evaluator->failed & ~out->nulls) {
        const struct slice text = out->values[row].text;

        if (text.size)
            fail_unless(evaluator, row, node,
                        datum_read(&evaluator->arena, node->type, text, &out->values[row]));
        else
            out->nulls |= row_bit(row);
    }
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the expression, whose depth has a limit. */
static void run(struct step step);

/* Evaluates an argument into one of the step's own vectors. Returns the rows that have not failed.
 */
static uint64_t run_argument(const struct step *step, size_t place, uint64_t rows,
                             struct vector *out)
{
    struct evaluator *evaluator = step->evaluator;

    run((struct step){evaluator, expr_argument(evaluator->program, step->node, place), rows, out,
                      step->spare + count_own_vectors(step->node)});
    return rows & ~evaluator->failed;
}

static void run_and_or(const struct step *step)
{
    const bool is_or = step->node->op == OP_OR;
    uint64_t open = step->rows; /* that no argument has decided yet */
    uint64_t unknown = 0;

    for (size_t i = 0; i < step->node->argument_count && open; i++) {
        open = run_argument(step, i, open, step->spare);

        const uint64_t truths = find_true(step->spare, open);
        unknown |= step->spare->nulls & open;
        open &= is_or ? ~truths : truths | step->spare->nulls;
    }
    set_truths(step, is_or ? ~open : open, open & unknown);
}

static void run_case(const struct step *step)
{
    const size_t last = step->node->argument_count - 1;
    uint64_t open = step->rows;

    for (size_t i = 0; i <= last && open; i += 2) {
        uint64_t chosen = open;

        if (i < last) {
            open = run_argument(step, i, open, step->spare);
            chosen = find_true(step->spare, open);
        }
        open &= ~chosen;
        chosen = run_argument(step, min(i + 1, last), chosen, step->spare);
        copy_rows(step->out, step->spare, chosen);
    }
}

/* The last argument is taken as it is, so coalesce(a, '') is never NULL. */
static void run_coalesce(const struct step *step)
{
    uint64_t open = step->rows;

    for (size_t i = 0; i < step->node->argument_count && open; i++) {
        open = run_argument(step, i, open, step->spare);
        copy_rows(step->out, step->spare, open);
        open = find_empty(step->spare, step->node->type, open);
    }
}

static void run_in(const struct step *step)
{
    const struct type type = expr_argument(step->evaluator->program, step->node, 0)->type;
    struct vector *wanted = &step->spare[0];
    struct vector *other = &step->spare[1];
    uint64_t open = run_argument(step, 0, step->rows, wanted);
    uint64_t unknown = wanted->nulls;
    uint64_t found = 0;

    open &= ~unknown;
    for (size_t i = 1; i < step->node->argument_count && open; i++) {
        open = run_argument(step, i, open, other);
        unknown |= other->nulls & open;
        FOR_EACH_ROW (row, open & ~other->nulls)
            found |= (uint64_t)(datum_compare(type, wanted->values[row], other->values[row]) == 0)
                     << row;
        open &= ~found;
    }
    set_truths(step, found, unknown & ~found);
}

/* NULLs are passed over. */
static void run_extreme(const struct step *step)
{
    struct vector *best = step->out;
    uint64_t rows = best->nulls = step->rows;

    for (size_t i = 0; i < step->node->argument_count; i++) {
        rows = run_argument(step, i, rows, step->spare);

        const uint64_t given = rows & ~step->spare->nulls;
        uint64_t better = given & best->nulls;
        FOR_EACH_ROW (row, given & ~better) {
            const int order =
                datum_compare(step->node->type, step->spare->values[row], best->values[row]);

            better |= (uint64_t)(step->node->op == OP_LEAST ? order < 0 : order > 0) << row;
        }
        copy_rows(best, step->spare, better);
    }
}

static NOINLINE void call_for_each(const struct step *step, uint64_t rows)
{
    struct evaluator *evaluator = step->evaluator;
    const struct expr_node *node = step->node;
    function_fn *const function = expr_function(node->op);
    struct call call;

    call.program = evaluator->program;
    call.node = node;
    call.options = evaluator->options;
    call.arena = &evaluator->arena;
    call.regex = evaluator->regexes[node - evaluator->program->nodes];
    FOR_EACH_ROW (row, rows) {
        for (size_t i = 0; i < node->argument_count; i++)
            call.arguments[i] = step->spare[i].values[row];
        call.result = &step->out->values[row];
        call.is_null = false;
        call.at_fault.size = 0;
        if (!function) {
            call.result->truth = evaluator->host.has_key(evaluator->host.context, &call, row);
            continue;
        }

        const char *cause = function(&call);
        if (cause)
            evaluator_fail(evaluator, row,
                           (struct expr_fault){node, cause,
                                               call.at_fault.size ? call.at_fault : slice_of("")});
        step->out->nulls |= (uint64_t)call.is_null << row;
    }
}

static void run_function(const struct step *step)
{
    const struct expr_node *node = step->node;
    uint64_t rows = step->rows;
    uint64_t nulls = 0;

    for (size_t i = 0; i < node->argument_count; i++) {
        rows = run_argument(step, i, rows, &step->spare[i]);
        if (node->op >= OP_IN_TABLE)
            nulls |= step->spare[i].nulls;
        FOR_EACH_ROW (row, node->op < OP_IN_TABLE ? rows & step->spare[i].nulls : 0)
            step->spare[i].values[row].text = slice_of("");
    }
    step->out->nulls = nulls;
    if (node->op == OP_IS_NULL)
        set_truths(
            step,
            find_empty(step->spare, expr_argument(step->evaluator->program, node, 0)->type, rows),
            0);
    else
        call_for_each(step, rows & ~nulls);
}

static void run(struct step step)
{
    static void (*const runners[])(const struct step *step) = {
        [OP_CONSTANT] = run_constant, [OP_INPUT] = run_column,      [OP_OUTPUT] = run_column,
        [OP_MEASURE] = run_column,    [OP_AND] = run_and_or,        [OP_OR] = run_and_or,
        [OP_CASE] = run_case,         [OP_COALESCE] = run_coalesce, [OP_IN] = run_in,
        [OP_LEAST] = run_extreme,     [OP_GREATEST] = run_extreme,
    };
    const enum expr_op op = step.node->op;

    step.out->nulls = op == OP_NULL ? step.rows : 0;
    if (op != OP_NULL && step.rows)
        (op < COUNT_OF(runners) ? runners[op] : run_function)(&step);
}
/* NOLINTEND(misc-no-recursion) */

static const struct vector *run_root(struct evaluator *evaluator, uint32_t root, uint64_t rows)
{
    evaluator->failed = 0;
    run((struct step){evaluator, &evaluator->program->nodes[root], rows, evaluator->vectors,
                      evaluator->vectors + 1});
    return evaluator->vectors;
}

uint64_t evaluator_test(struct evaluator *evaluator, uint32_t root, uint64_t rows,
                        uint64_t *unknown)
{
    const struct vector *result = run_root(evaluator, root, rows);

    rows &= ~evaluator->failed;
    *unknown = result->nulls & rows;
    return find_true(result, rows);
}

void evaluator_compute(struct evaluator *evaluator, uint32_t root, uint64_t rows,
                       struct slice *texts)
{
    const struct expr_node *node = &evaluator->program->nodes[root];
    const struct vector *result = run_root(evaluator, root, rows);

    FOR_EACH_ROW (row, rows) {
        texts[row] = slice_of("");
        if (!((result->nulls | evaluator->failed) & row_bit(row)))
            fail_unless(
                evaluator, row, node,
                datum_spell(&evaluator->arena, node->type, result->values[row], &texts[row]));
    }
}
