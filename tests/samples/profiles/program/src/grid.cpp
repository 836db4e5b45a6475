#include "spin.h"

namespace demo {

void Grid::sweep(int units) {
    SPIN(units)
}

}  // namespace demo
