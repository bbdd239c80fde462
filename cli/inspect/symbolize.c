#include "common/cli.h"
#include "common/progress.h"

#include <perflet/symbolizer.h>

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_DEBUG_DIR = 256,
    BLOCK = 1 << 20,
    BATCH = 1 << 17,
    LOOK_AHEAD = 8,
};

static const char help[] =
    "Usage: perflet symbolize -e ELF [OPTIONS] [ADDRESS...]\n"
    "\n"
    "Names hexadecimal addresses of a binary, as its symbol table has them. Without any, it reads\n"
    "them from stdin. Each gets two lines for its function and its FILE:LINE, and two more for "
    "each\n"
    "function that this was inlined into, as from addr2line -f -i.\n"
    "\n"
    "  -e, --exe ELF         the binary, or its separate debug file\n"
    "  -a, --addresses       print each address on a line before its names\n"
    "      --debug-dir DIRS  look here too for separate debug files; colons separate\n"
    "\n"
    "Example:\n"
    "  perflet symbolize -a -e ./program 0x1234 0x1f00\n";

struct question {
    uint64_t address;
    const struct perflet_frame *frame; /* NULL until it is answered */
    struct question *original;
};

struct session {
    struct perflet_symbolizer *symbolizer;
    const char *path;
    bool shows_addresses;
    int status;
    struct question *questions; /* has room for a batch, and as much again for sorting it */
    size_t count;
};

static void write_frame(const struct perflet_frame *frame)
{
    char digits[16];
    char *at = digits + sizeof digits;
    *--at = '\n';
    for (uint32_t line = frame->line; line || *at == '\n'; line /= 10)
        *--at = (char)('0' + line % 10);
    *--at = ':';
    cli_write_name(stdout, frame->flags & PERFLET_FRAME_UNNAMED ? "??" : frame->function, "");
    putchar('\n');
    cli_write_name(stdout, frame->file ? frame->file : "??", "");
    fwrite(at, 1, (size_t)(digits + sizeof digits - at), stdout);
}

static int compare_questions(const void *left, const void *right)
{
    uint64_t a = ((const struct question *)left)->address;
    uint64_t b = ((const struct question *)right)->address;
    return (a > b) - (a < b);
}

/* Neighbours share most of their work, so the addresses are looked up in their own order. */
static void answer_all(struct session *session)
{
    struct question *asked = session->questions;
    struct question *sorted = memcpy(asked + session->count, asked, session->count * sizeof *asked);
    qsort(sorted, session->count, sizeof *sorted, compare_questions);
    progress_begin("naming addresses of", session->path);
    for (const struct question *at = sorted; at < sorted + session->count; at++) {
        struct perflet_error error;
        if (!at->frame && perflet_symbolizer_lookup(session->symbolizer, at->address,
                                                    &at->original->frame, &error) < 0) {
            progress_end();
            exit(cli_fail(&error));
        }
    }
    progress_end();
    for (size_t i = 0; i < session->count; i++) {
        if (i + LOOK_AHEAD < session->count)
            __builtin_prefetch(asked[i + LOOK_AHEAD].frame);
        if (session->shows_addresses)
            printf("0x%016" PRIx64 "\n", asked[i].address);
        for (const struct perflet_frame *frame = asked[i].frame; frame; frame = frame->inlined_into)
            write_frame(frame);
    }
    session->count = 0;
}

/* A word that is no address still gets its answer, so that the others keep their places. */
static void ask(struct session *session, const char *word)
{
    static const struct perflet_frame unknown = {.flags = PERFLET_FRAME_UNNAMED};
    struct question *question = &session->questions[session->count++];
    char *end;
    errno = 0;
    *question = (struct question){strtoull(word, &end, 16), NULL, question};
    if (*end || errno || !isxdigit((unsigned char)*word)) {
        cli_say("'%.40s' is not a hexadecimal address", word);
        session->status = EXIT_FAILURE;
        question->frame = &unknown;
    }
    if (session->count == BATCH)
        answer_all(session);
}

/* What has come is answered before waiting for more, so another program can ask in turns. */
static void answer_input(struct session *session)
{
    static char text[BLOCK + 1];
    static const char marked[] = "\xef\xbb\xbf"; /* as editors on Windows begin a file */
    char word[64];
    size_t length = 0;
    for (ssize_t size = 1; size > 0 && fflush(stdout) == 0;) {
        size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, text, BLOCK));
        if (size < 0) {
            cli_say("cannot read stdin: %s", strerror(errno));
            session->status = EXIT_FAILURE;
        }
        text[size > 0 ? size : 0] = '\n';
        for (ssize_t i = 0; i < (size > 0 ? size : 1); i++) {
            if ((unsigned char)text[i] > ' ' && length < sizeof word - 1)
                word[length++] = text[i];
            if ((unsigned char)text[i] > ' ' || !length)
                continue;
            word[length] = '\0';
            size_t skipped = strncmp(word, marked, 3) == 0 ? 3 : 0;
            if (length > skipped)
                ask(session, word + skipped);
            length = 0;
        }
        answer_all(session);
    }
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"exe", required_argument, NULL, 'e'},
        {"addresses", no_argument, NULL, 'a'},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct perflet_symbolizer_options options = {.size = sizeof options, .progress = progress_note};
    struct session session = {0};
    /* addr2line's -f, -i and -C ask for what is always done. */
    for (int option;
         (option = cli_next_option(&symbolize_command, argc, argv, ":he:afiC", known)) >= 0;) {
        options.path = option == 'e' ? optarg : options.path;
        options.debug_directories = option == OPTION_DEBUG_DIR ? optarg : options.debug_directories;
        session.shows_addresses |= option == 'a';
    }
    if (!options.path)
        cli_usage("symbolize needs a binary, as in 'perflet symbolize -e ./program 0x1234'");

    struct perflet_error error;
    if (perflet_symbolizer_open(&options, &session.symbolizer, &error) < 0)
        return cli_fail(&error);
    session.path = options.path;
    session.questions = cli_need(calloc(2 * (size_t)BATCH, sizeof *session.questions));
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    for (int i = optind; i < argc; i++)
        ask(&session, cli_trim(argv[i]));
    answer_all(&session);
    if (optind == argc)
        answer_input(&session);

    int status = cli_finish(stdout);
    for (size_t i = 0; perflet_symbolizer_notice(session.symbolizer, i); i++)
        cli_say("%s", perflet_symbolizer_notice(session.symbolizer, i));
    free(session.questions);
    perflet_symbolizer_close(session.symbolizer);
    return status ? status : session.status;
}

const struct cli_command symbolize_command = {"symbolize", "name the addresses of a binary", help,
                                              run};
