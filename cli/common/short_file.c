#include "common/cli.h"

char *cli_read_file(const char *path, char *text, size_t capacity)
{
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, capacity - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}
