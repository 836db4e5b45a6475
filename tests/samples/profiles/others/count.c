// With no C library, so that the recording is small.
volatile int sink = 1;

int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

int odd(int n);
int even(int n) { return n ? odd(n - 1) : 1; }
int odd(int n) { return n ? even(n - 1) : 0; }

void sweep(int rounds) {
    for (int i = 0; i < rounds; i++) sink += i;
}

void _start(void) {
    sweep(1000);
    sink = fib(12) + even(300);
    __asm__("syscall" ::"a"(60), "D"(0));
}
