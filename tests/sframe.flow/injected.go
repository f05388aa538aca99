// SPDX-License-Identifier: GPL-3.0-or-later
// usage: PROGRAM fault|spin
// Have a signal handler make a function seem to call the runtime: to panic, or to be preempted.
package main

import "os"

var (
	nowhere *int
	total   int
)

//go:noinline
func count() {
	total++
}

// The call gives it a frame.
//
//go:noinline
func victim(spins bool) {
	for spins {
		total++
	}
	total = *nowhere
	count()
}

//go:noinline
func caller() {
	victim(os.Args[1] == "spin")
}

func main() {
	caller()
}
