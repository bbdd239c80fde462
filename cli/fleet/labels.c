#include "common/cli.h"
#include "fleet/store_options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    OPTION_JSON = 256,
    USUAL_VALUES = 10,
};

static const char help[] =
    "Usage: perflet labels [OPTIONS] [KEY]\n"
    "\n"
    "Lists the labels in an agent's store, each with its ten costliest values and their CPU time.\n"
    "With a key it lists all values of that label.\n"
    "\n"
    "  -i, --input STORE      a directory (" USUAL_STORE ") or a clickhouse:// URL\n"
    "      --json             all of them, as one JSON object on each line\n"
    "\n" STORE_HELP "\n"
    "Example:\n"
    "  perflet labels --since 1h --where service=shop version\n";

struct label_listing {
    const char *wanted; /* or NULL */
    bool is_json;
    char *key;
    size_t values; /* of that key */
};

static void end_key(const struct label_listing *listing)
{
    if (!listing->wanted && !listing->is_json && listing->values > USUAL_VALUES)
        printf("%14s(%zu more)\n", "", listing->values - USUAL_VALUES);
}

static void print_json(const struct perflet_store_label *label)
{
    fputs("{\"key\": ", stdout);
    cli_write_json(stdout, label->key);
    fputs(", \"value\": ", stdout);
    cli_write_json(stdout, label->value);
    printf(", \"cpu_time\": %" PRIu64 "}\n", label->cpu_time);
}

static void print_label(const struct perflet_store_label *label, void *context)
{
    struct label_listing *listing = context;
    if (listing->wanted && strcasecmp(listing->wanted, label->key) != 0)
        return;
    if (!listing->key || strcmp(listing->key, label->key) != 0) {
        end_key(listing);
        free(listing->key);
        listing->key = cli_need(strdup(label->key));
        listing->values = 0;
    }
    if (listing->is_json) {
        print_json(label);
    } else if (++listing->values <= USUAL_VALUES || listing->wanted) {
        printf("%10.2f s  ", (double)label->cpu_time / 1e9);
        cli_write_name(stdout, label->key, "");
        putchar('=');
        cli_write_name(stdout, label->value, "");
        putchar('\n');
    }
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"json", no_argument, NULL, OPTION_JSON},
        STORE_OPTIONS,
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct store_choice choice = {0};
    struct label_listing listing = {0};
    const char *input = NULL;
    for (int option; (option = cli_next_option(&labels_command, argc, argv, ":hi:", known)) >= 0;) {
        input = option == 'i' ? optarg : input;
        listing.is_json |= option == OPTION_JSON;
        store_choice_take(&choice, option, optarg);
    }
    if (!input && optind < argc && store_is_at(argv[optind]))
        input = argv[optind++];
    if (optind < argc)
        listing.wanted = cli_trim(argv[optind++]);
    if (optind < argc)
        cli_usage("labels takes one key, so '%s' is one word too many", argv[optind]);

    struct perflet_error error;
    struct perflet_store_query query = store_choice_query(&choice);
    int status = EXIT_FAILURE;
    if (perflet_store_labels(input ? input : USUAL_STORE, &query, print_label, &listing, &error) <
        0) {
        cli_fail(&error);
        status = error.code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    } else if (!listing.key) {
        cli_say("no sample has a label '%s'", listing.wanted);
    } else {
        end_key(&listing);
        status = cli_finish(stdout);
    }
    free(listing.key);
    return status;
}

const struct cli_command labels_command = {"labels", "list the labels in an agent's store", help,
                                           run};
