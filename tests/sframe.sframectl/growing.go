// SPDX-License-Identifier: GPL-3.0-or-later
// usage: growing grow|stay.  Say so, and then spin: in goroutines whose stacks have to grow, or in one.
package main

import (
	"fmt"
	"os"
)

//go:noinline
func descend(depth int) byte {
	var frame [4096]byte
	if depth > 0 {
		frame[depth] = descend(depth - 1)
	}
	return frame[depth/2]
}

func main() {
	done := make(chan byte)
	fmt.Println("spinning")
	for {
		if os.Args[1] == "grow" {
			go func() { done <- descend(60) }()
			<-done
		} else {
			descend(60)
		}
	}
}
