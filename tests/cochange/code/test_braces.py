import pytest

from cochange.code.braces import brace_functions

SOURCE = """\
#define OPEN { \\
    {
namespace a::b {
namespace {
template <typename T, int N = 3>
struct API Box final : public Base<T> {
    Box(int n = {}) : size{n}, other(n) { }
    ~Box() { }
    bool operator<(const Box &) const { return "}"[0] == '}'; }
    enum class Kind { one };
};
}
REGISTER(thing)
static std::map<int, int>
Box<int>::fill(int n) noexcept(true)
{
#if WIDE
    if (n) {
#else
    if (!n) {  // }
#endif
        auto f = [&]() { return 1; };
    }
}
}
extern "C" {
int table[] = { 1, 2 };
void DISPATCH(add)(char **args) { }
struct point *make(void) { }
}
"""


def test_names_and_lines():
    assert {name: (lines[0], lines[-1]) for name, lines, *_ in brace_functions(SOURCE)[0]} == {
        "a::b::Box::Box": (7, 7),
        "a::b::Box::~Box": (8, 8),
        "a::b::Box::operator<": (9, 9),
        "a::b::Box::fill": (15, 24),
        "add": (28, 28),
        "make": (29, 29),
    }


@pytest.mark.parametrize("cut", range(0, len(SOURCE), 37))
def test_any_part_of_a_file_can_be_read(cut):
    for text in (SOURCE[:cut], SOURCE[cut:]):
        for _, lines, *_ in brace_functions(text)[0]:
            assert 1 <= lines[0] <= lines[-1] <= text.count("\n") + 1


def test_functions_that_a_macro_defines_are_named_by_its_arguments():
    code = 'TEST(Grid, Sweeps) {}\nTEST(Grid,\n  Fills) {}\nCASE("a b") {}\nint MAIN(void) {}\n'
    names = [span.name for span in brace_functions(code)[0]]
    assert names == ["TEST(Grid, Sweeps)", "TEST(Grid, Fills)", 'CASE("a b")', "MAIN"]
