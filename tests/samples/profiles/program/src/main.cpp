// Of ten units of work, Grid::sweep does five, Mesh::sweep two and descend three.
// clear_buffer spends its time in the C library.
#include "spin.h"

volatile unsigned long sink;

int main() {
    demo::Grid().sweep(5);
    demo::Mesh().sweep(2);
    descend(2);
    clear_buffer();
}
