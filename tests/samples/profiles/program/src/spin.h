#pragma once

// One unit of work, written out in the caller so that the time is the caller's own.
#define SPIN(units)                                  \
    for (long i = 0; i < (units) * 40000000L; i++) {  \
        sink = sink * 3 + 1;                         \
    }

extern volatile unsigned long sink;

namespace demo {
struct Grid {
    void sweep(int units);
};
struct Mesh {
    void sweep(int units);
};
}  // namespace demo

extern "C" void descend(int depth);
void clear_buffer();
