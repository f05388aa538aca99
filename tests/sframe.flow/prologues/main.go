// SPDX-License-Identifier: GPL-3.0-or-later
package main

func small()
func medium()
func large()

//go:noinline
func work() {
	large()
}

func main() {
	work()
}
