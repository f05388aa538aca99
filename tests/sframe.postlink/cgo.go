// SPDX-License-Identifier: GPL-3.0-or-later

// A Go program with some C in it.  It prints "ab 42".
package main

// #include <stdio.h>
// static void greet(void) { puts("ab 42"); fflush(stdout); }
import "C"

func main() {
	C.greet()
}
