#include "spin.h"

void demo::Mesh::sweep(int units) {
    SPIN(units)
}
