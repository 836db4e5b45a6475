package main

import (
	"os"
	"runtime/pprof"
	"sort"
)

type Grid struct{ cells []int }

func mix(x int) int { return x*31 ^ x>>3 }

func (g *Grid) Sweep() {
	for round := 0; round < 900; round++ {
		for i := range g.cells {
			g.cells[i] = mix(g.cells[i] + i)
		}
	}
}

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func main() {
	file, _ := os.Create("go.pprof")
	pprof.StartCPUProfile(file)
	g := &Grid{make([]int, 400000)}
	g.Sweep()
	sort.Ints(g.cells)
	fib(39)
	pprof.StopCPUProfile()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
