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

void bench_java(void)
{
    if (!has_peer("javac"))
        return;
    write_sources();
    succeeded(run("javac", "-d", ".", PROGRAMS "Cart.java"));
    succeeded(run("gcc", "-O2", "-shared", "-fPIC", "-o", "cart.so", PROGRAMS "cart.c"));
    compare_readers("javac", WORDS("javac", "-d", "classes", "Large.java"));
    compare_readers("Small methods for 5 s", WORDS("java", "com.shop.Cart", "5", "calls"));
}
