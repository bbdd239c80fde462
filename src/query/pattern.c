#include "query/pattern.h"

#include "base/error.h"

#include <stdio.h>
#include <strings.h>

static const char special_characters[] = "^$.*+?()[]{}|\\";

/* Such as "[preempted]". It must not become a set of letters in a profile that lacks it. */
static bool is_word_in_brackets(const char *text)
{
    size_t length = strlen(text);
    return length > 5 && *text == '[' && strchr(text, ']') == text + length - 1 &&
           strspn(text + 1, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") >= 4;
}

/* "main$" is anchored even though Java has names such as "lambda$main$0". */
static bool is_spelled_so(const char *text, const struct pfl_labels *labels)
{
    bool is_anchored = *text == '^' || text[strlen(text) - 1] == '$';
    pfl_vector_each (label, &labels->list)
        if (is_anchored ? strcasecmp(label->text, text) == 0
                        : strcasestr(label->text, text) != NULL)
            return true;
    return false;
}

int pfl_pattern_open(struct pfl_pattern *pattern, const char *text, const struct pfl_labels *labels,
                     struct perflet_error *error)
{
    *pattern = (struct pfl_pattern){.text = text};
    if (!text || !strpbrk(text, special_characters))
        return 0;
    if (is_word_in_brackets(text) || is_spelled_so(text, labels)) {
        pattern->sees_additions = true;
        return 0;
    }
    int code = regcomp(&pattern->expression, text, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, &pattern->expression, reason, sizeof reason);
        return pfl_fail(error, EINVAL, "'%s' is no regular expression (%s), and is in no name",
                        text, reason);
    }
    pattern->is_expression = true;
    pattern->sees_additions = strstr(text, "\\[") || strstr(text, "\\(");
    return 0;
}

static bool matches_text(const struct pfl_pattern *pattern, const char *text)
{
    return pattern->is_expression ? regexec(&pattern->expression, text, 0, NULL, 0) == 0
                                  : strcasestr(text, pattern->text) != NULL;
}

/* A comparison has one name for all the unnamed code of a binary. */
static bool is_unnamed_code_of(const char *text, const char *binary)
{
    char name[320];
    return *text == '[' && snprintf(name, sizeof name, PFL_UNNAMED_FORMAT, binary) > 0 &&
           strcasecmp(name, text) == 0;
}

bool pfl_pattern_matches(const struct pfl_pattern *pattern, const struct pfl_label *label)
{
    if (!pattern->text)
        return false;
    if (pattern->sees_additions && matches_text(pattern, label->text))
        return true;
    if (label->frame && (label->frame->flags & PERFLET_FRAME_UNNAMED) &&
        is_unnamed_code_of(pattern->text, label->binary))
        return true;
    /* The label's own copy of the name has escapes for odd bytes. */
    return label->frame &&
           (matches_text(pattern, label->frame->function) ||
            (label->name != label->frame->function && matches_text(pattern, label->name)));
}

void pfl_pattern_free(struct pfl_pattern *pattern)
{
    if (pattern->is_expression)
        regfree(&pattern->expression);
    *pattern = (struct pfl_pattern){0};
}
