// Leaves a goroutine's stack in the way that its argument names, for half a second.
package main

/*
static volatile unsigned long sink;
void goCallback(void);

static __attribute__((noinline)) void c_leaf(void) { for (int i = 0; i < 1000000; i++) sink += i; }
static __attribute__((noinline)) void c_outer(void) { c_leaf(); sink++; }

// It uses the frame pointer's register for data, which ends the kernel's chain.
static __attribute__((noinline)) void c_frameless(void)
{
    __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
    c_leaf();
    sink++;
}

static __attribute__((noinline)) void c_calls_back(void) { goCallback(); sink++; }
*/
import "C"

import (
	"os"
	"runtime"
	"time"
)

var sink int

//go:noinline
func intoC() { C.c_outer() }

//go:noinline
func intoFramelessC() { C.c_frameless() }

//go:noinline
func throughC() { C.c_calls_back() }

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

// The stack grows, and so moves, while C frames point into it.
//
//export goCallback
func goCallback() { descend(1000, spin) }

//go:noinline
func descend(depth int, leaf func()) {
	if depth == 0 {
		leaf()
	} else {
		descend(depth-1, leaf)
	}
	sink++
}

//go:noinline
func readStatistics() {
	var statistics runtime.MemStats
	runtime.ReadMemStats(&statistics)
}

//go:noinline
func readClock() {
	for i := 0; i < 1000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func growStack() {
	done := make(chan bool)
	go func() {
		descend(5000, func() {})
		done <- true
	}()
	<-done
}

func main() {
	way := map[string]func(){"c": intoC, "frameless": intoFramelessC, "callback": throughC,
		"system": readStatistics, "vdso": readClock, "growth": growStack}[os.Args[1]]
	for end := time.Now().Add(500 * time.Millisecond); time.Now().Before(end); {
		way()
	}
}
