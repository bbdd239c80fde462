#include "binary/java_name.h"

#include <string.h>

static void put(struct pfl_buffer *out, const char *text)
{
    pfl_buffer_put(out, text, strlen(text));
}

/* These two return what follows the type, or NULL if it is malformed. */
static const char *put_class(struct pfl_buffer *out, const char *at)
{
    size_t length = strcspn(at, ";() ");
    if (*at != 'L' || length < 2 || at[length] != ';')
        return NULL;
    for (size_t i = 1; i < length; i++)
        pfl_buffer_put(out, at[i] == '/' ? "." : at + i, 1);
    return at + length + 1;
}

static const char *put_type(struct pfl_buffer *out, const char *at)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    const char *letter = *at ? strchr(letters, *at) : NULL;
    if (letter)
        put(out, primitives[letter - letters]);
    at = letter ? at + 1 : put_class(out, at);
    while (dimensions--)
        put(out, "[]");
    return at;
}

bool pfl_java_parameters(const char *descriptor, struct pfl_buffer *parameters)
{
    const char *at = *descriptor == '(' ? descriptor + 1 : NULL;
    put(parameters, "(");
    while (at && *at != ')') {
        at = put_type(parameters, at);
        put(parameters, at && *at != ')' ? ", " : "");
    }
    pfl_buffer_string(parameters, ")");
    return at;
}

static bool put_method(const char *at, struct pfl_buffer *name, struct pfl_buffer *parameters)
{
    at = put_class(name, at);
    size_t length = at ? strcspn(at, "(;") : 0;
    if (!length || at[length] != '(')
        return false;
    put(name, ".");
    pfl_buffer_put(name, at, length);
    pfl_buffer_string(name, "");
    return pfl_java_parameters(at + length, parameters);
}

bool pfl_java_name(const char *symbol, struct pfl_buffer *name, struct pfl_buffer *parameters)
{
    size_t name_size = name->size;
    size_t parameters_size = parameters->size;
    if (put_method(symbol, name, parameters))
        return true;
    name->size = name_size;
    parameters->size = parameters_size;
    return false;
}
