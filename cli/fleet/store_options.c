#include "fleet/store_options.h"

#include "common/cli.h"
#include "common/times.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

void store_choice_take(struct store_choice *choice, int option, const char *value)
{
    static uint64_t now; /* one for all, so that ranges which meet leave no gap */
    now = now ? now : (uint64_t)time(NULL);
    choice->is_given |= option >= OPTION_WHERE && option <= OPTION_UNTIL;
    if (option == OPTION_SINCE)
        choice->since = cli_moment("--since", value, now);
    else if (option == OPTION_UNTIL)
        choice->until = cli_moment("--until", value, now);
    else if (option == OPTION_WHERE && choice->condition_count == MOST_CONDITIONS)
        cli_usage("there can be at most %d conditions", MOST_CONDITIONS);
    else if (option == OPTION_WHERE)
        choice->conditions[choice->condition_count++] = value;
}

/* Like strsep() at a comma, except that \, is a comma in a word. */
static char *next_word(char **list)
{
    char *word = *list;
    char *to = word;
    char *from = word;
    for (; *from && *from != ','; from++)
        *to++ = *(from += from[0] == '\\' && from[1] == ',');
    *list = *from ? from + 1 : NULL;
    *to = '\0';
    return cli_trim(word);
}

/* What follows "KEY=" in a word, or NULL. */
static const char *value_of(const char *word, const char *key)
{
    if (strncasecmp(word, key, strlen(key)) != 0)
        return NULL;
    word += strlen(key) + strspn(word + strlen(key), " ");
    return *word == '=' ? word + 1 : NULL;
}

void store_choice_add_list(struct store_choice *choice, char *list)
{
    while (list) {
        const char *word = next_word(&list);
        if (value_of(word, "since"))
            store_choice_take(choice, OPTION_SINCE, value_of(word, "since"));
        else if (value_of(word, "until"))
            store_choice_take(choice, OPTION_UNTIL, value_of(word, "until"));
        else
            store_choice_take(choice, OPTION_WHERE, word);
    }
}

struct perflet_store_query store_choice_query(const struct store_choice *choice)
{
    return (struct perflet_store_query){
        .size = sizeof(struct perflet_store_query),
        .password = store_password(),
        .ca_file = store_ca_file(),
        .conditions = choice->conditions,
        .since = choice->since,
        .until = choice->until,
    };
}

/* perf's own directories have a file named data. */
bool store_is_at(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool is_store = fd >= 0 ? faccessat(fd, "data", F_OK, 0) < 0 : strstr(path, "://") != NULL;
    if (fd >= 0)
        close(fd);
    return is_store;
}

const char *store_password(void)
{
    static char password[4096];
    const char *path = getenv("PERFLET_PASSWORD_FILE");
    if (getenv("PERFLET_PASSWORD")) {
        snprintf(password, sizeof password, "%s", getenv("PERFLET_PASSWORD"));
        unsetenv("PERFLET_PASSWORD");
    }
    if (!*password && path && *path) {
        FILE *file = fopen(path, "re");
        if (!file || (!fgets(password, sizeof password, file) && ferror(file))) {
            cli_say("cannot read PERFLET_PASSWORD_FILE: %s", strerror(errno));
            exit(EXIT_FAILURE);
        }
        fclose(file);
    }
    password[strcspn(password, "\r\n")] = '\0';
    return *password ? password : NULL;
}

const char *store_ca_file(void)
{
    const char *path = getenv("SSL_CERT_FILE");
    return path && *path ? path : NULL;
}
