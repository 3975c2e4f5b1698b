#include "files/finalize.h"

#include <errno.h>

#include "base/memory.h"
#include "command/define.h"
#include "files/hidden_exit.h"
#include "files/rotated_copy.h"
#include "load/read/resume.h"
#include "storage/table/role.h"

/* Some bytes on their way to a file. */
struct commit {
    struct open_file *file;
    struct table *table;
    const struct authorship *authorship;
    struct file_state state;
    enum role role;

    struct draft *draft; /* NULL once it is the store's */
    bool is_append;
    struct draft *absorbed;
    struct resumption resumption; /* of an absorbed append */
    enum standing standing;       /* for bytes that are only stored */
};

static int look(struct commit *commit)
{
    int err = open_file_look(commit->file, &commit->state);
    const char *path = buffer_string(&commit->state.path);

    commit->role = role_of(commit->table, path);
    /*
     * A log that has been rotated to another name still delivers, through descriptors open on it.
     */
    if (commit->is_append && commit->authorship->delivers && commit->role == ROLE_PLAIN &&
        text_starts_with(text_of(path), "staging/"))
        commit->role = ROLE_DATA;
    if (commit->role == ROLE_UNMARKED && commit->authorship->spoiled[0])
        commit->role = ROLE_DATA;
    return err;
}

static void note_recorded(struct commit *commit)
{
    draft_hand_over(commit->draft);
    commit->draft = NULL;
    if (commit->absorbed)
        commit->absorbed->has_record = false;
}

static int store_bytes(void *context)
{
    struct commit *commit = context;
    struct node node;

    int err = written_file_refresh(commit->table, &commit->state.written, &node);
    if (err)
        return err;
    if (!commit->is_append)
        node.facts = (struct node_facts){node.facts.parent,  node.facts.mode,
                                         node.facts.uid,     node.facts.gid,
                                         node.facts.seconds, .nanoseconds = node.facts.nanoseconds};
    node.facts.size += commit->draft->size;
    node.facts.standing = commit->standing;
    node.facts.is_spoiled |= commit->authorship->spoiled[0] != '\0';
    err = source_add_draft(&commit->table->store->depot, &node.facts.source, commit->draft);
    return err ? err : node_put(commit->table, &node);
}

/* Stores the bytes with no batch. Those of a file that has been removed go with it. */
static int store(struct commit *commit)
{
    struct db *db = commit->table->db;
    int write_error = commit->authorship->write_error;
    int err = draft_seal(commit->draft);

    if (!err)
        err = (write_error || !commit->draft->size ? db_write_urgently : db_write)(db, store_bytes,
                                                                                   commit);
    if (err == ENOENT) {
        draft_discard(commit->draft);
        commit->draft = NULL;
        return 0;
    }
    if (err)
        return err;
    note_recorded(commit);
    open_file_note_stored(commit->file, &commit->state, true);
    hidden_exit_set(commit->table, commit->state.written.node.id,
                    commit->authorship->exit_is_hidden);
    return write_error ? error_plain(write_error) : 0;
}

static int redefine(struct commit *commit)
{
    const struct authorship *authorship = commit->authorship;
    struct defining defining = {
        .table = commit->table,
        .caller = authorship->caller,
        .content = content_of_draft(commit->draft),
        .file = commit->state.written,
        .draft = commit->absorbed ? commit->absorbed : commit->draft,
        .spoiled = authorship->spoiled[0] ? authorship->spoiled : NULL,
    };
    int err = define(&defining);

    open_file_note_stored(commit->file, &commit->state, true);
    return err;
}

static int deliver_bytes(struct commit *commit)
{
    const struct authorship *authorship = commit->authorship;
    struct delivery delivery = {
        .table = commit->table,
        .arrival = commit->is_append ? ARRIVAL_APPEND : ARRIVAL_WRITE,
        .user = user_name(authorship->caller.uid),
        .path = buffer_string(&commit->state.path),
        .file = commit->state.written,
        .draft = commit->draft,
        .ahead = commit->is_append ? NULL : commit->file->ahead,
        .spoiled = authorship->spoiled[0] ? authorship->spoiled : NULL,
        .write_error = authorship->write_error,
        .exit_is_hidden = authorship->exit_is_hidden,
        .is_stream = authorship->is_stream,
        .spares_file = commit->absorbed != NULL,
        .absorbed = commit->absorbed,
    };

    if (commit->absorbed && !delivery.spoiled)
        delivery.spoiled = node_why_spoiled(&commit->state.written.node);
    if (commit->resumption.why_held[0] && !delivery.spoiled)
        delivery.spoiled = commit->resumption.why_held;
    /* Programs remove a file that they could not complete. */
    if (commit->state.is_removed && !commit->is_append && !commit->absorbed && !delivery.spoiled)
        delivery.spoiled = "the file was removed or replaced before it was closed";

    int err = deliver(&delivery);
    if (!commit->is_append) {
        ahead_destroy(commit->file->ahead);
        commit->file->ahead = NULL;
    }
    if (delivery.is_recorded) {
        note_recorded(commit);
        open_file_note_stored(commit->file, &commit->state, delivery.file_is_stored);
    }
    return err;
}

static int commit_whole(struct commit *commit)
{
    bool is_twin = false;

    if (commit->role == ROLE_DEFINITION)
        return redefine(commit);
    if (!commit->draft->size || (commit->role != ROLE_DATA && commit->role != ROLE_PROPOSAL))
        return store(commit);

    int err = 0;
    if (commit->role == ROLE_DATA && !commit->authorship->spoiled[0])
        err = twin_check(commit->table, node_place(&commit->state.written.node),
                         content_of_draft(commit->draft), &is_twin);
    if (!is_twin)
        return err ? err : deliver_bytes(commit);
    commit->standing = STANDING_APPLIED;
    return store(commit);
}

/* DELIVERY_NEEDS_WHOLE if the bytes cannot be dealt with apart from the file's others. */
static int commit_addition(struct commit *commit)
{
    node_touch(&commit->state.written.node);
    commit->state.written.changes |= CHANGE_MTIME;
    if (commit->role == ROLE_DATA)
        return deliver_bytes(commit);
    if (commit->role == ROLE_PROPOSAL || commit->role == ROLE_DEFINITION)
        return DELIVERY_NEEDS_WHOLE;
    return store(commit);
}

/* A new draft with `size` of the file's stored bytes, then `between`, then those of `more`. */
static int join(struct table *table, const struct node *node, uint64_t size, struct text between,
                const struct draft *more, struct draft **joined)
{
    struct depot *depot = &table->store->depot;

    int err = draft_new(depot, joined);
    if (!err)
        err = content_copy(depot, (struct content){.source = node->facts.source, .to = size},
                           *joined);
    if (!err && between.size)
        err = draft_add(*joined, between);
    if (!err && more)
        err = content_copy(depot, content_of_draft(more), *joined);
    if (err) {
        draft_destroy(*joined);
        *joined = NULL;
    }
    return err;
}

/* Decides what bytes that follow an applied line with no line end do to that line. */
static int follow_last_line(struct commit *commit, bool continues_line, struct buffer *line_end)
{
    const struct node *node = &commit->state.written.node;
    struct resumption *resumption = &commit->resumption;
    struct version *version = version_published(commit->table);

    int err = resumption_examine(resumption, version, node, commit->draft);
    version_release(version);
    if (continues_line && !resumption->changes_row)
        resumption_release(resumption);
    if (err || continues_line || resumption->may_continue)
        return err;
    return resumption_add_line_end(commit->table, node, commit->draft, line_end);
}

/* The caller holds the file's turn alone. */
static int commit_as_whole(struct commit *commit, bool continues_line)
{
    const struct node *node = &commit->state.written.node;
    struct buffer line_end = {0};
    struct draft *whole;
    int err = 0;

    if (commit->role == ROLE_DATA && node->facts.standing == STANDING_APPLIED &&
        node->facts.progress.last_size)
        err = follow_last_line(commit, continues_line, &line_end);
    if (!err)
        err = join(commit->table, node, node->facts.size, buffer_text(&line_end), commit->draft,
                   &whole);
    buffer_release(&line_end);
    if (err)
        return err;
    commit->absorbed = commit->draft;
    commit->draft = whole;
    commit->is_append = false;
    return commit_whole(commit);
}

/* A draft that is left has met an error. If it was kept, the next mount finds it. */
static void commit_release(struct commit *commit)
{
    draft_destroy(commit->draft);
    draft_destroy(commit->absorbed);
    resumption_release(&commit->resumption);
    buffer_release(&commit->state.path);
}

static int append_alone(struct open_file *file, struct draft *draft,
                        const struct authorship *authorship, bool continues_line)
{
    struct commit commit = {file, file->table, authorship, .draft = draft, .is_append = true};

    int err = look(&commit);
    /* A write at the end of a line that has no line end changes that line. */
    if (!err && continues_line && commit.role == ROLE_DATA &&
        commit.state.written.node.facts.progress.last_size)
        err = DELIVERY_NEEDS_WHOLE;
    else if (!err)
        err = commit_addition(&commit);
    if (err == DELIVERY_NEEDS_WHOLE)
        err = commit_as_whole(&commit, continues_line);
    commit_release(&commit);
    return err;
}

static void commit_deferred(struct open_file *file)
{
    while (file->deferred) {
        struct deferred_append *append = file->deferred;
        int err = append_alone(file, append->draft, &append->authorship, false);

        if (err && err != EBADMSG)
            store_report(file->table->store, file->table, "storing an append");
        file->deferred = append->next;
        memory_free(append);
    }
}

int commit_draft(struct open_file *file, const struct authorship *authorship)
{
    struct commit commit = {file, file->table, authorship, .draft = file->draft};
    struct error outcome;
    int err = 0;

    if (file->base && file->draft->size) {
        commit.draft = NULL;
        err = append_alone(file, file->draft, authorship, true);
    } else if (file->draft && !file->base) {
        err = look(&commit);
        mutex_lock(&file->table->files_lock, RANK_FILES);
        if (file->is_marked && commit.role == ROLE_UNMARKED)
            commit.role = ROLE_DATA;
        mutex_unlock(&file->table->files_lock);
        /* Only the delivery of a whole file can use what was read ahead. */
        if (commit.role != ROLE_DATA && commit.role != ROLE_PROPOSAL) {
            ahead_destroy(file->ahead);
            file->ahead = NULL;
        }
        if (!err)
            err = commit_whole(&commit);
    }
    error_save(&outcome, err);
    ahead_destroy(file->ahead);
    commit_release(&commit);
    file->ahead = NULL;
    file->draft = NULL;
    file->base = 0;

    mutex_lock(&file->table->files_lock, RANK_FILES);
    file->is_drafted = file->is_marked = false;
    mutex_unlock(&file->table->files_lock);
    commit_deferred(file);
    return err ? error_restore(&outcome) : 0;
}

static bool is_drafted(struct open_file *file)
{
    mutex_lock(&file->table->files_lock, RANK_FILES);
    bool is_drafted = file->is_drafted;
    mutex_unlock(&file->table->files_lock);
    return is_drafted;
}

static int defer(struct open_file *file, struct draft *draft, const struct authorship *authorship)
{
    struct deferred_append *append = memory_new(sizeof *append);
    struct deferred_append **end = &file->deferred;

    int err = append ? commit_keep(file, draft, true, &authorship->caller) : ENOMEM;
    if (err) {
        memory_free(append);
        draft_destroy(draft);
        return err;
    }
    *append = (struct deferred_append){draft, *authorship, NULL};
    while (*end)
        end = &(*end)->next;
    *end = append;
    return 0;
}

int commit_append(struct open_file *file, struct draft *draft, const struct authorship *authorship)
{
    struct commit commit = {file, file->table, authorship, .draft = draft, .is_append = true};

    rwlock_read(&file->turn, RANK_TURN);
    int err = is_drafted(file) ? DELIVERY_NEEDS_WHOLE : look(&commit);
    if (!err)
        err = commit_addition(&commit);
    rwlock_unlock(&file->turn);

    if (err == DELIVERY_NEEDS_WHOLE) {
        commit.draft = NULL;
        rwlock_write(&file->turn, RANK_TURN);
        err = is_drafted(file) ? defer(file, draft, authorship)
                               : append_alone(file, draft, authorship, false);
        rwlock_unlock(&file->turn);
    }
    commit_release(&commit);
    return err;
}

int commit_keep(struct open_file *file, struct draft *draft, bool is_append,
                const struct caller *caller)
{
    struct file_state state = {0};
    const struct node_facts *facts = &state.written.node.facts;

    int err = open_file_look(file, &state);
    struct draft_label label = {
        .table = file->table->id,
        .is_append = is_append,
        .dialect = is_append ? facts->progress.dialect : 0,
        .writer = caller->uid,
        .mode = facts->mode,
        .uid = facts->uid,
        .gid = facts->gid,
    };
    if (!err)
        err = draft_keep(draft, &label, buffer_string(&state.path));
    buffer_release(&state.path);
    return err;
}

int commit_unshare(struct open_file *file, uint64_t limit)
{
    struct file_state state = {0};
    struct draft *whole = NULL;

    int err = open_file_look(file, &state);
    if (!err)
        err = join(file->table, &state.written.node, smaller(limit, file->base), (struct text){0},
                   limit > file->base ? file->draft : NULL, &whole);
    buffer_release(&state.path);
    if (!err && file->draft->has_record)
        err = commit_keep(file, whole, false,
                          &(struct caller){(uid_t)state.written.node.facts.uid, 0});
    if (err) {
        draft_destroy(whole);
        return err;
    }
    draft_discard(file->draft);
    file->draft = whole;
    file->base = 0;
    return 0;
}
