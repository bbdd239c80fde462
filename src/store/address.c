#include "store/address.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static const struct url_scheme {
    const char *name, *protocol;
    const char *port; /* ClickHouse's default, or NULL for others */
} schemes[] = {
    {"clickhouse", "http", ":8123"},
    {"clickhouses", "https", ":8443"},
    {"clickhouse+https", "https", ":8443"},
    {"http", "http", NULL},
    {"https", "https", NULL},
};

static bool is_name(const char *text)
{
    return *text && !text[strspn(text, NAME_LETTERS)];
}

static int read_clickhouse(struct pfl_store_address *address, const char *path,
                           struct perflet_error *error)
{
    address->kind = PFL_ADDRESS_CLICKHOUSE;
    address->database = *path ? path : "perflet";
    if (pfl_text_starts_with(address->query, "cluster="))
        address->cluster = address->query + strlen("cluster=");
    else if (*address->query)
        return pfl_fail(error, EINVAL, "a ClickHouse URL can end only in ?cluster=NAME");
    if (!is_name(address->database) || (address->cluster && !is_name(address->cluster)))
        return pfl_fail(
            error, EINVAL,
            "the name of a database or a cluster may have only letters, digits, _ and -");
    return 0;
}

static int read_receiver(struct pfl_store_address *address, const char *path,
                         struct perflet_error *error)
{
    const char *last = pfl_text_base_name(path);
    address->kind = strcmp(last, "ingest") == 0 ? PFL_ADDRESS_PYROSCOPE : PFL_ADDRESS_OTLP;
    if (address->kind == PFL_ADDRESS_PYROSCOPE || strcmp(last, "profiles") == 0)
        return 0;
    pfl_error_set(error, EINVAL, "the URL %s does not tell which protocol to speak", address->name);
    pfl_error_remedy(error, "end it in /ingest for pprof or in /v1development/profiles for OTLP, "
                            "or begin it with clickhouse://");
    return -EINVAL;
}

/* A password may hold any of the characters that separate the parts. */
static bool may_hold_password(const char *rest)
{
    const char *at = strrchr(rest, '@');
    return (at && memchr(rest, ':', (size_t)(at - rest))) || strcasestr(rest, "password=");
}

/* Cuts up `rest`, which follows the scheme. */
static int read_url(struct pfl_store_address *address, const struct url_scheme *scheme, char *rest,
                    struct pfl_arena *arena, struct perflet_error *error)
{
    char *path = strsep(&rest, "?");
    char *host = strsep(&path, "/");
    char *at = strrchr(host, '@');
    address->query = rest ? rest : "";
    if (at) {
        *at = '\0';
        address->user = host;
        host = at + 1;
    }
    if (!*host || *host == ':')
        return pfl_fail(error, EINVAL, "the URL %s has no host", address->name);
    for (char *end = path ? path + strlen(path) : NULL; end != path && end[-1] == '/';)
        *--end = '\0';

    bool has_port = strchr(strchr(host, ']') ?: host, ':');
    address->url = pfl_arena_format(arena, "%s://%s%s/%s", scheme->protocol, host,
                                    scheme->port && !has_port ? scheme->port : "",
                                    scheme->port || !path ? "" : path);
    if (!address->url)
        return pfl_fail_memory(error);
    return (scheme->port ? read_clickhouse : read_receiver)(address, path ? path : "", error);
}

int pfl_store_address_read(struct pfl_store_address *address, const char *text,
                           struct pfl_arena *arena, struct perflet_error *error)
{
    char *name = pfl_arena_copy(arena, text, strlen(text));
    char *copy = pfl_arena_copy(arena, text, strlen(text));
    if (!name || !copy)
        return pfl_fail_memory(error);
    *address = (struct pfl_store_address){.name = name, .query = ""};
    if (!strstr(text, "://"))
        return *text ? 0 : pfl_fail(error, EINVAL, "the address of the store is empty");

    address->name = pfl_text_trim(name);
    copy = pfl_text_trim(copy);
    char *rest = strstr(copy, "://");
    *rest = '\0';
    rest += strlen("://");
    if (may_hold_password(rest))
        return pfl_fail(error, EINVAL, "a URL must hold no password, since others can see it");
    for (size_t i = 0; i < PFL_COUNT(schemes); i++)
        if (strcasecmp(copy, schemes[i].name) == 0)
            return read_url(address, &schemes[i], rest, arena, error);
    return pfl_fail(error, EINVAL,
                    "a URL begins with clickhouse, clickhouses, http or https; not with '%s'",
                    copy);
}
