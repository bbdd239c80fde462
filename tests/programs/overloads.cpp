// Functions that share a name. An optimised build inlines nearly all of them, and a plain one none.
#include <cstddef>

static volatile long sink;

void scale(int count);
void scale(double factor);

void scale(int count)
{
    auto twice = [](int value) { sink = 2L * value; };
    twice(count);
}

void scale(double factor)
{
    auto twice = [](int value) { sink = 3L * value; };
    twice(static_cast<int>(factor));
}

namespace
{
enum class Colour {
    red
};
typedef struct Coordinates {
    int x;
} Point;

struct Canvas {
    explicit Canvas(short size)
    {
        sink = size;
    }
    ~Canvas()
    {
        sink = 1;
    }
    void draw(Colour /*colour*/)
    {
        sink = 2;
    }
    void draw(Colour /*colour*/) const
    {
        sink = 3;
    }
    void draw(const char *const *labels, std::size_t count) &&
    {
        sink = labels[count] != nullptr;
    }
    static void draw(const Point &point, unsigned long long id)
    {
        sink = point.x + static_cast<long>(id);
    }
};
} // namespace

static void visit(void (*callback)(int), volatile Canvas * /*canvas*/)
{
    sink = callback != nullptr;
}

static void visit(const long depth)
{
    sink = depth;
    auto first = [] { sink = 4; };
    auto second = [depth]() mutable {
        sink = depth;
        [](float weight) { sink = static_cast<long>(weight); }(2);
    };
    second();
    first();
}

int main(int argc, char **argv)
{
    scale(argc);
    scale(argc * 1.5);
    Canvas canvas(7);
    canvas.draw(Colour::red);
    static_cast<const Canvas &>(canvas).draw(Colour::red);
    Canvas(8).draw(argv, 0);
    Canvas::draw(Point{argc}, 9);
    visit(scale, &canvas);
    visit(argc);
    [] { sink = 5; }();
    [] { sink = 6; }();
}
