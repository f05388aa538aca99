// SPDX-License-Identifier: GPL-3.0-or-later

// Spends its time on the thread's stack: in copying the stacks of new goroutines as they grow,
// or with an argument, in the runtime's own tracebacks.
package main

import (
	"fmt"
	"os"
	"runtime"
)

//go:noinline
func descend(depth int) int {
	var room [256]int

	if room[depth] = depth; depth == 0 {
		return 0
	}
	return descend(depth-1) + room[depth/2]
}

//go:noinline
func trace() (total int) {
	var callers [8]uintptr

	for range 500 {
		total += runtime.Callers(0, callers[:])
	}
	return total
}

//go:noinline
func task(results chan int) {
	if len(os.Args) > 1 {
		results <- trace()
	} else {
		results <- descend(50)
	}
}

func main() {
	results := make(chan int)

	fmt.Println("ready")
	for {
		go task(results)
		<-results
	}
}
