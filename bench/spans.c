/* What a span costs the program that marks it. */
#include "bench.h"

void bench_spans(void)
{
    struct series alone = {0};
    struct series recorded = {0};
    for (int turn = 0; turn < runs; turn++) {
        series_add(&alone, number_from("./marker cost 20000000"));
        series_add(&recorded, number_from("./perflet record -q -o /dev/null ./marker cost 8000"));
    }
    printf("  a call while nobody records %s ns\n", series_text(&alone, 1, 1));
    printf("  a call that is recorded     %s ns\n", series_text(&recorded, 1, 1));
    grow("Processes that mark spans at once", WORDS("./perflet", "record", "-o", "/dev/null"),
         "markers", 50);
}
