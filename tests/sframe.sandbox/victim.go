// SPDX-License-Identifier: GPL-3.0-or-later

// A Go program that is linked with the C library, and spins in a goroutine.
package main

import (
	"fmt"
	"os/user"
	"time"
)

//go:noinline
func spin(done chan<- bool) {
	for start := time.Now(); time.Since(start) < time.Second; {
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go spin(done)
	root, err := user.LookupId("0")
	fmt.Println(<-done, root.Username, err)
}
