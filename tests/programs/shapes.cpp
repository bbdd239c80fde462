// C++ whose stack has a template, a lambda, an anonymous namespace and inlined methods.
#include "program.h"

#include <string>

namespace geometry
{
FRAME void spin(long rounds)
{
    BUSY(rounds);
}

template <typename Number> struct Circle {
    __attribute__((always_inline)) void grow(Number by) const
    {
        spin(static_cast<long>(by));
        KEEP_FRAME();
    }
};

namespace
{
struct Painter {
    __attribute__((always_inline)) static void stroke(const std::string &colour)
    {
        Circle<double>().grow(static_cast<double>(200000 * colour.size()));
        KEEP_FRAME();
    }
};
} // namespace

FRAME std::string draw(const std::string &colour, int coats)
{
    auto coat = [&]() FRAME { Painter::stroke(colour); };
    FOR_SECONDS(0.3 * coats)
    coat();
    return colour;
}
} // namespace geometry

int main()
{
    return geometry::draw("green", 1).empty();
}
