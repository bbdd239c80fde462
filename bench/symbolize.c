/* Random addresses in the code of Python's debug build, to function, file, line and inlined calls.
 */
#include "bench.h"

#define BINARY "/usr/bin/python3.11d"

/* Prints how many addresses of two listings have other lines, functions, or (with "files") files.
 */
static const char comparison[] =
    "import os, re, sys\n"
    "def answers(path):\n"
    "    for text in re.split(r'^0x[0-9a-f]+\\n', open(path).read(), flags=re.M)[1:]:\n"
    "        rows = text.strip().split('\\n')\n"
    "        places = [re.match(r'(.*?):(\\d+|\\?)', row).groups() for row in rows[1::2]]\n"
    "        yield ([row.split('.')[0] for row in rows[::2]], [line.strip('?0') and line for _, "
    "line in places],\n"
    "               [os.path.basename(file) for file, _ in places if 'files' in sys.argv])\n"
    "print(sum(a != b for a, b in zip(answers(sys.argv[1]), answers(sys.argv[2]), strict=True)))\n";

static void write_addresses(const char *path, int count)
{
    succeeded(run(
        "/usr/bin/python3", "-c",
        format("import os, random\n"
               "rows = [line.split() for line in os.popen('nm -S " BINARY "')]\n"
               "code = [(int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "
               "'tT']\n"
               "random.seed(1)\n"
               "with open('%s', 'w') as out:\n"
               "    for start, size in random.choices(code, [size for _, size in code], k=%d):\n"
               "        print(hex(start + random.randrange(size)), file=out)\n",
               path, count)));
}

void bench_symbolize(void)
{
    if (!has_peer(BINARY))
        return;
    write_addresses("addresses", 100000);
    write_addresses("more", 1000000);
    write_file("compare.py", comparison, strlen(comparison));
    struct runner runners[] = {
        {.name = "perflet", .line = "./perflet symbolize -e " BINARY " <addresses"},
        {.name = has_peer("addr2line") ? "addr2line -fi" : NULL,
         .line = "addr2line -fi -e " BINARY " <addresses"},
        {.name = has_peer("llvm-symbolizer") ? "llvm-symbolizer" : NULL,
         .line = "llvm-symbolizer -e " BINARY " <addresses"},
        {.name = "perflet, ten times as many", .line = "./perflet symbolize -e " BINARY " <more"},
    };
    race("100,000 addresses", runners, COUNT(runners));

    /*
     * addr2line 2.40 gives the wrong file at the start of some DWARF 5 sequences. Both peers call
     * an inlined open() by its assembler name, open64, where perflet has the name in the source.
     */
    number_from(format("%s -a >ours", runners[0].line));
    for (size_t i = 1; i < 3; i++)
        if (runners[i].name)
            agree(format("answers unlike those of %s, and none", runners[i].name),
                  number_from(format("%s -a >theirs; /usr/bin/python3 compare.py ours theirs %s",
                                     runners[i].line, i == 2 ? "files" : "")),
                  0, 10);
}
