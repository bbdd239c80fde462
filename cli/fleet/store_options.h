/* The options that choose samples of a store, and the credentials for its server. */
#ifndef CLI_FLEET_STORE_OPTIONS_H
#define CLI_FLEET_STORE_OPTIONS_H

#include <perflet/store.h>

#define USUAL_STORE "perflet.store"

enum {
    OPTION_WHERE = 800,
    OPTION_SINCE,
    OPTION_UNTIL,
    MOST_CONDITIONS = 256,
};

// clang-format off
#define STORE_OPTIONS \
    {"where", required_argument, NULL, OPTION_WHERE}, \
    {"since", required_argument, NULL, OPTION_SINCE}, \
    {"until", required_argument, NULL, OPTION_UNTIL}
// clang-format on
#define STORE_HELP                                                                                 \
    "Of an agent's store, which is a directory (" USUAL_STORE ") or a clickhouse:// URL:\n"        \
    "      --where KEY=VALUE  only samples with this label, or with KEY!=VALUE without; repeats\n" \
    "      --since TIME       from 15m or 2d ago, from 14:05, or from '2026-03-01 14:05'\n"        \
    "      --until TIME       up to such a time\n"

/* Starts as all zeros. */
struct store_choice {
    const char *conditions[MOST_CONDITIONS + 1];
    size_t condition_count;
    uint64_t since, until;
    bool is_given;
};

/* Takes one of these options, and ignores any other. */
void store_choice_take(struct store_choice *choice, int option, const char *value);

/* Adds conditions with commas between them, and since= and until= among them. It keeps `list`. */
void store_choice_add_list(struct store_choice *choice, char *list);

/* It points into the choice. */
struct perflet_store_query store_choice_query(const struct store_choice *choice);

/* Whether an input is a store, and not a recording. */
bool store_is_at(const char *path);

/* Takes the password out of the environment, where a command would find it. NULL if there is none.
 */
const char *store_password(void);
const char *store_ca_file(void);

#endif
