/* Answers queries from ClickHouse, which does the adding up. */
#include "base/clock.h"
#include "base/error.h"
#include "store/clickhouse.h"
#include "store/reader.h"

#include <stdarg.h>
#include <stdio.h>

#define BOUNDARY "perflet-ids-5b1f0c7e9a3d4268b7c1e0f49d2a6c83"

enum {
    MINUTE = 60,
    STILL_ARRIVING = 30, /* seconds */
};

/* One statement at a time. Its parameters are in the request. */
struct clickhouse_session {
    const struct pfl_store_question *question;
    struct pfl_http *http;
    struct pfl_buffer text;
    struct pfl_http_request request;
    unsigned parameters;
    struct pfl_cursor reply;
};

PFL_PRINTF(2) static void say(struct clickhouse_session *session, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    session->text.failed |= length < 0;
    if (length >= 0) {
        pfl_buffer_put(&session->text, text, (size_t)length);
        free(text);
    }
}

/* In hexadecimal, a parameter needs none of ClickHouse's escapes. */
static void say_string(struct clickhouse_session *session, const char *string)
{
    struct pfl_buffer hex = {0};
    char word[24];
    for (const char *at = string; *at; at++)
        pfl_buffer_put(&hex, word, (size_t)snprintf(word, sizeof word, "%02x", (uint8_t)*at));
    pfl_buffer_put(&hex, NULL, 1);
    snprintf(word, sizeof word, "param_p%u", session->parameters);
    pfl_http_add_parameter(&session->request, word, hex.failed ? "" : (const char *)hex.bytes);
    session->text.failed |= hex.failed;
    pfl_buffer_free(&hex);
    say(session, "unhex({p%u:String})", session->parameters++);
}

static void say_label(struct clickhouse_session *session, const char *key)
{
    say(session, "labels[");
    say_string(session, key);
    say(session, "]");
}

/* With the others of its key and kind, as pfl_store_selection_matches() has it. */
static void say_condition(struct clickhouse_session *session, const struct pfl_label_condition *one)
{
    const char *before = one->is_negated ? " NOT IN (" : " IN (";
    say(session, " AND (");
    say_label(session, one->key);
    pfl_vector_each (other, &session->question->selection.conditions) {
        if (other->is_negated == one->is_negated && strcmp(other->key, one->key) == 0) {
            say(session, "%s", before);
            say_string(session, other->value);
            before = ", ";
        }
    }
    say(session, pfl_is_process_label(one->key) ? ") OR empty(stacks))" : "))");
}

static void say_selection(struct clickhouse_session *session)
{
    const struct pfl_store_selection *selection = &session->question->selection;
    say(session,
        " FROM {db:Identifier}.samples WHERE time >= toDateTime(%u) AND time <= toDateTime(%u)",
        selection->since, selection->until - 1);
    for (size_t i = 0; i < selection->conditions.count; i++) {
        const struct pfl_label_condition *conditions = selection->conditions.items;
        size_t first = 0;
        while (conditions[first].is_negated != conditions[i].is_negated ||
               strcmp(conditions[first].key, conditions[i].key) != 0)
            first++;
        if (first == i)
            say_condition(session, &conditions[i]);
    }
}

/* Defines `kept` and `step`; `kind` for the event with those labels; and `cell` for all three. */
static void say_cell(struct clickhouse_session *session, uint32_t step)
{
    const char *before = "WITH map(";
    pfl_vector_each (key, &session->question->selection.kept_keys) {
        say(session, "%s", before);
        say_string(session, *key);
        say(session, ", toString(");
        say_label(session, *key);
        before = "), ";
    }
    say(session,
        ")) AS kept, toUInt32(intDiv(toUInt32(time), %u)) AS step, "
        "sipHash64(event, mapValues(kept)) AS kind, sipHash64(kind, step) AS cell ",
        step);
}

static void begin(struct clickhouse_session *session)
{
    pfl_http_request_free(&session->request);
    session->text.size = session->parameters = 0;
}

static int ask(struct clickhouse_session *session)
{
    const struct pfl_store_question *question = session->question;
    pfl_buffer_put(&session->text, NULL, 1);
    int result = session->text.failed ? pfl_fail_memory(question->error)
                                      : pfl_clickhouse_run(session->http, &question->address,
                                                           (const char *)session->text.bytes,
                                                           &session->request, question->error);
    session->reply = pfl_cursor_over(session->request.reply.bytes, session->request.reply.size);
    return result;
}

/* `result` is that of taking the rows of a reply. */
static int check(const struct clickhouse_session *session, int result)
{
    const struct pfl_store_question *question = session->question;
    if (result == -ENOMEM)
        return pfl_fail_memory(question->error);
    return result < 0 || session->reply.failed
               ? pfl_fail(question->error, EBADMSG, "the answer of %s cannot be read",
                          question->address.name)
               : 0;
}

static int open_session(struct clickhouse_session *session,
                        const struct pfl_store_question *question)
{
    *session = (struct clickhouse_session){.question = question};
    int result = pfl_http_open(&question->address, NULL, &session->http, question->error);
    if (result == 0)
        result = pfl_clickhouse_layout(session->http, &question->address, question->error);
    return result == PFL_CLICKHOUSE_NO_TABLES
               ? pfl_fail(question->error, ENODATA,
                          "no agent has written to the database '%s' at %s",
                          question->address.database, question->address.url)
               : PFL_MIN(result, 0);
}

static int close_session(struct clickhouse_session *session, int result)
{
    pfl_http_close(session->http);
    pfl_buffer_free(&session->text);
    pfl_http_request_free(&session->request);
    return result;
}

static int measure(const struct pfl_store_question *question, struct pfl_store_extent *extent)
{
    struct clickhouse_session session;
    int result = open_session(&session, question);
    say(&session, "SELECT toUInt32(min(time)), toUInt32(max(time + greatest(duration, 1))), "
                  "max(duration), toUInt64(sum(length(stacks)))");
    say_selection(&session);
    if (result < 0 || (result = ask(&session)) < 0)
        return close_session(&session, result);
    extent->start = pfl_row_u32(&session.reply);
    extent->end = pfl_row_u32(&session.reply);
    extent->longest = pfl_row_u32(&session.reply);
    extent->entries = pfl_row_u64(&session.reply);
    return close_session(&session, check(&session, extent->end < extent->start ? -EBADMSG : 0));
}

/* Adds the totals, and maps the hash of each other cell to its number + 1. */
static int take_cells(struct pfl_cursor *in, struct pfl_loader *loader, struct pfl_map *cells)
{
    struct pfl_buffer buffer = {0};
    int result = 0;
    while (result >= 0 && pfl_cursor_left(in)) {
        uint64_t hash = pfl_row_u64(in);
        struct pfl_cursor event = pfl_row_string(in);
        const char *set = pfl_row_label_set(pfl_row_labels(in), &buffer);
        uint32_t time = pfl_row_u32(in) * pfl_loader_step(loader);
        bool is_total = pfl_cursor_u8(in);
        struct pfl_tally tally;
        tally.samples = pfl_row_u64(in);
        tally.period = pfl_row_u64(in);
        if (is_total)
            result = pfl_loader_add_total(loader, event, time, tally);
        else if (!set || (result = pfl_loader_cell(loader, event, set, time)) < 0 ||
                 !pfl_map_set(cells, hash, (uint64_t)result + 1) ||
                 pfl_loader_add_whole(loader, (uint32_t)result, tally) < 0)
            result = -ENOMEM;
    }
    pfl_buffer_free(&buffer);
    return PFL_MIN(result, 0);
}

static int take_sums(struct pfl_cursor *in, struct pfl_loader *loader, const struct pfl_map *cells)
{
    int result = 0;
    while (result == 0 && pfl_cursor_left(in)) {
        uint64_t cell = pfl_map_get(cells, pfl_row_u64(in));
        uint64_t stack = pfl_row_u64(in);
        struct pfl_tally tally;
        tally.samples = pfl_row_u64(in);
        tally.period = pfl_row_u64(in);
        if (cell) /* or else it has expired meanwhile */
            result = pfl_loader_add(loader, (uint32_t)cell - 1, stack, tally);
    }
    return result;
}

/* Moves the reply to the end of `sums`. */
static void keep_reply(struct clickhouse_session *session, struct pfl_buffer *sums)
{
    pfl_buffer_put(sums, session->request.reply.bytes, session->request.reply.size);
    begin(session);
}

/* The whole minutes of the selection that the table of minutes can stand for, if there are any. */
static struct pfl_store_extent choose_minutes(const struct pfl_store_selection *selection,
                                              uint32_t step)
{
    bool can_serve = !selection->skips_stacks && (step % MINUTE == 0 || step == UINT32_MAX);
    pfl_vector_each (condition, &selection->conditions)
        can_serve &= pfl_is_in_series(condition->key);
    pfl_vector_each (key, &selection->kept_keys)
        can_serve &= pfl_is_in_series(*key);
    uint64_t start = ((uint64_t)selection->since + MINUTE - 1) / MINUTE * MINUTE;
    uint64_t end = PFL_MIN(selection->until, pfl_wall_time() / PFL_SECOND - STILL_ARRIVING);
    end -= end % MINUTE;
    return can_serve && start < end
               ? (struct pfl_store_extent){.start = (uint32_t)start, .end = (uint32_t)end}
               : (struct pfl_store_extent){0};
}

/*
 * The minutes are not written in one step with the samples, so they count only if their total is
 * right. Returns 1 if it is, and `sums` has them; 0 if not; or a failure.
 */
static int sum_minutes(struct clickhouse_session *session, struct pfl_store_extent minutes,
                       uint32_t step, struct pfl_buffer *sums)
{
    say(session,
        "SELECT sipHash64(kind, toUInt32(intDiv(toUInt32(minute), %u))) AS cell, stack, "
        "sum(count), sum(amount) FROM {db:Identifier}.minutes AS rows GLOBAL JOIN (",
        step);
    say_cell(session, step);
    say(session, "SELECT DISTINCT " PFL_SERIES " AS series, kind");
    say_selection(session);
    say(session,
        " AND notEmpty(stacks)) AS chosen USING series WHERE minute >= toDateTime(%u) AND "
        "minute < toDateTime(%u) GROUP BY cell, stack",
        minutes.start, minutes.end);
    int result = ask(session);
    struct pfl_tally total = {0};
    while (pfl_cursor_take(&session->reply, 2 * sizeof(uint64_t))) {
        total.samples += pfl_row_u64(&session->reply);
        total.period += pfl_row_u64(&session->reply);
    }
    keep_reply(session, sums);

    say(session, "SELECT sum(samples), sum(value)");
    say_selection(session);
    say(session, " AND notEmpty(stacks) AND time >= toDateTime(%u) AND time < toDateTime(%u)",
        minutes.start, minutes.end);
    if (result == 0 && (result = ask(session)) == 0)
        result = pfl_row_u64(&session->reply) == total.samples &&
                 pfl_row_u64(&session->reply) == total.period;
    begin(session);
    sums->size = result > 0 ? sums->size : 0;
    return result;
}

static int sum_stacks(struct clickhouse_session *session, uint32_t step, struct pfl_buffer *sums)
{
    struct pfl_store_extent minutes = choose_minutes(&session->question->selection, step);
    int result = minutes.end ? sum_minutes(session, minutes, step, sums) : 0;
    if (result < 0)
        return result;
    say(session, "SELECT cell, stack, sum(count), sum(amount) FROM (");
    say_cell(session, step);
    say(session, "SELECT cell, stacks, counts, values");
    say_selection(session);
    if (session->question->selection.skips_stacks)
        say(session, " AND event != '" PFL_CPU_EVENT "'");
    if (result > 0)
        say(session, " AND (time < toDateTime(%u) OR time >= toDateTime(%u))", minutes.start,
            minutes.end);
    say(session, ") ARRAY JOIN stacks AS stack, counts AS count, values AS amount "
                 "GROUP BY cell, stack");
    result = ask(session);
    keep_reply(session, sums);
    return result == 0 && sums->failed ? pfl_fail_memory(session->question->error) : result;
}

/* The cells are asked for last, so that they include those of batches which arrive meanwhile. */
static int load_sums(struct clickhouse_session *session, struct pfl_loader *loader)
{
    struct pfl_buffer sums = {0};
    struct pfl_map cells = {0};
    int result = sum_stacks(session, pfl_loader_step(loader), &sums);
    say_cell(session, pfl_loader_step(loader));
    say(session, "SELECT cell, any(event), any(kept), any(step), empty(stacks) AS is_total, "
                 "sum(samples), sum(value)");
    say_selection(session);
    say(session, " GROUP BY cell, is_total");
    if (result == 0 && (result = ask(session)) == 0)
        result = check(session, take_cells(&session->reply, loader, &cells));
    session->reply = pfl_cursor_over(sums.bytes, sums.size);
    if (result == 0)
        result = check(session, take_sums(&session->reply, loader, &cells));
    pfl_map_free(&cells);
    pfl_buffer_free(&sums);
    return result;
}

/* The ids go as an external table, which is a part of a form. */
static int load_definitions(struct clickhouse_session *session, struct pfl_loader *loader,
                            enum pfl_store_table table)
{
    static const char head[] =
        "--" BOUNDARY
        "\r\nContent-Disposition: form-data; name=\"wanted\"; filename=\"wanted\"\r\n\r\n";
    static const char tail[] = "\r\n--" BOUNDARY "--\r\n";
    struct pfl_http_request *request = &session->request;
    begin(session);
    request->headers[0] = "Content-Type: multipart/form-data; boundary=" BOUNDARY;
    pfl_http_add_parameter(request, "wanted_structure", "id UInt64");
    pfl_http_add_parameter(request, "wanted_format", "RowBinary");
    pfl_buffer_put(&request->body, head, strlen(head));
    pfl_loader_put_wanted(loader, table, &request->body);
    pfl_buffer_put(&request->body, tail, strlen(tail));
    say(session, "SELECT %s WHERE id IN wanted",
        table == PFL_STORE_STACKS ? PFL_STACK_COLUMNS " FROM {db:Identifier}.stacks"
                                  : PFL_FRAME_COLUMNS " FROM {db:Identifier}.frames");
    int result = ask(session);
    return result < 0 ? result : check(session, pfl_loader_define(loader, table, session->reply));
}

static int load(const struct pfl_store_question *question, struct pfl_loader *loader)
{
    struct clickhouse_session session;
    int result = open_session(&session, question);
    if (result == 0)
        result = load_sums(&session, loader);
    if (result == 0)
        result = load_definitions(&session, loader, PFL_STORE_STACKS);
    if (result == 0)
        result = load_definitions(&session, loader, PFL_STORE_FRAMES);
    return close_session(&session, result);
}

static int sum_labels(const struct pfl_store_question *question, struct pfl_label_sums *sums)
{
    struct clickhouse_session session;
    int result = open_session(&session, question);
    say(&session, "SELECT map(key, text), sumIf(value, event = '" PFL_CPU_EVENT "') FROM ("
                  "SELECT labels, event, value");
    say_selection(&session);
    say(&session, " AND notEmpty(stacks)) ARRAY JOIN mapKeys(labels) AS key, "
                  "mapValues(labels) AS text GROUP BY key, text");
    if (result < 0 || (result = ask(&session)) < 0)
        return close_session(&session, result);

    struct pfl_buffer buffer = {0};
    while (result == 0 && pfl_cursor_left(&session.reply)) {
        const char *set = pfl_row_label_set(pfl_row_labels(&session.reply), &buffer);
        result = set ? pfl_label_sums_add(sums, set, pfl_row_u64(&session.reply)) : -ENOMEM;
    }
    pfl_buffer_free(&buffer);
    return close_session(&session, check(&session, result));
}

const struct pfl_store_reader pfl_clickhouse_reader = {measure, load, sum_labels};
