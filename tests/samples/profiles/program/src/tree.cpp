#include <cstring>

#include "spin.h"

extern "C" void descend(int depth) {
    if (depth > 0) {
        descend(depth - 1);
    }
    SPIN(1)
}

static char buffer[1 << 20];

void clear_buffer() {
    for (int round = 0; round < 4000; round++) {
        std::memset(buffer, round, sizeof buffer - sink % 2);
    }
}
