/* What reading a JVM costs the recorder, at the default rate. */
#include "bench.h"

#define PROGRAMS SOURCE_DIRECTORY "/tests/programs/"

enum {
    CLASSES = 400,
};

/* Generics and lambdas give javac work. */
static void write_sources(void)
{
    FILE *file = fopen("Large.java", "w");
    if (!file)
        err(1, "Large.java");
    fputs("import java.util.*;\nimport java.util.stream.*;\n", file);
    for (int i = 0; i < CLASSES; i++)
        fprintf(file,
                "class C%d<T extends Comparable<T>> {\n"
                "  List<T> items = new ArrayList<>();\n"
                "  Map<Integer, List<String>> group(C%d<T> other) {\n"
                "    return Stream.concat(items.stream(), other.items.stream()).sorted()\n"
                "      .map(item -> item + \"%d\").filter(text -> !text.isEmpty())\n"
                "      .collect(Collectors.groupingBy(String::length));\n"
                "  }\n"
                "}\n",
                i, i / 2, i);
    fclose(file);
}

/* The number in the recorder's "Samples: ... (1.25 s)". */
static double sampled_seconds(const char *summary)
{
    const char *line = strstr(summary, "Samples: ");
    const char *bracket = line ? strchr(line, '(') : NULL;
    if (!bracket)
        errx(1, "no summary in:\n%s", summary);
    return strtod(bracket + 1, NULL);
}

static void measure(const char *title, const char *const *command)
{
    const char *frames[] = {"--frames=native", "--frames=all"};
    struct series shares[COUNT(frames)] = {0};
    for (int turn = 0; turn < runs; turn++) {
        for (size_t way = 0; way < COUNT(frames); way++) {
            struct watched watched =
                watch(NULL, WORDS("./perflet", "record", "-e", "cpu-clock", frames[way]), command);
            series_add(&shares[way],
                       watched.cpu_seconds / sampled_seconds(succeeded(watched.recorder).err));
        }
    }
    printf("%s: the recorder's CPU time, naming included, is this share of the program's\n", title);
    printf("  %-24s %24s %%\n", "without Java's frames", series_text(&shares[0], 100, 1));
    printf("  %-24s %24s %%\n", "by default", series_text(&shares[1], 100, 1));
}

void bench_java(void)
{
    if (!has_peer("javac"))
        return;
    write_sources();
    succeeded(run("javac", "-d", ".", PROGRAMS "Cart.java"));
    succeeded(run("gcc", "-O2", "-shared", "-fPIC", "-o", "cart.so", PROGRAMS "cart.c"));
    measure("javac", WORDS("javac", "-d", "classes", "Large.java"));
    measure("Small methods for 5 s", WORDS("java", "com.shop.Cart", "5", "calls"));
}
