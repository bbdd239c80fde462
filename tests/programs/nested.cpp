// C++ with a hundred inlined calls between two frames.
#include "program.h"

FRAME void spin(long rounds)
{
    BUSY(rounds);
}

template <int depth> struct Layer {
    __attribute__((always_inline)) static void call()
    {
        Layer<depth - 1>::call();
        KEEP_FRAME();
    }
};

template <> struct Layer<0> {
    __attribute__((always_inline)) static void call()
    {
        spin(1000000);
    }
};

FRAME void middle()
{
    FOR_SECONDS(0.1)
    Layer<100>::call();
}

int main()
{
    middle();
    return 0;
}
