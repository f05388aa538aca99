// SPDX-License-Identifier: GPL-3.0-or-later
// Go links this itself, and gives it no .eh_frame.
package main

import "os"

func main() {
	os.Stdout.WriteString("ab 42\n")
}
