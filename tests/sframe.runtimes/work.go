// SPDX-License-Identifier: GPL-3.0-or-later
// Goroutines that compute, allocate and call C, and are preempted while they do.
package main

/*
__attribute__((noinline)) static long hot(long value)
{
	for (volatile int i = 0; i < 2000; i++)
		value = value * 31 + i;
	return value;
}
*/
import "C"

import "fmt"

var garbage []byte

//go:noinline
func descend(depth int, value int64) int64 {
	if depth > 0 {
		return descend(depth-1, value) + 1
	}
	for i := int64(0); i < 20000; i++ {
		value = value*31 + i
	}
	garbage = make([]byte, 1000)
	return int64(C.hot(C.long(value)))
}

func work() {
	for value := int64(0); ; {
		value = descend(5, value)
	}
}

func main() {
	for i := 0; i < 3; i++ {
		go work()
	}
	fmt.Println(descend(5, 0))
	select {}
}
