// SPDX-License-Identifier: GPL-3.0-or-later
package main

import "time"

type Counter struct{ sum int }

//go:noinline
func (c *Counter) count() {
	for i := 0; i < 1000000; i++ {
		c.sum += i
	}
}

func main() {
	counter := Counter{}
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
		counter.count()
	}
}
