// SPDX-License-Identifier: GPL-3.0-or-later
package main

/*
static unsigned long in_c(unsigned long value)
{
	for (volatile int i = 0; i < 20000; i++)
		value = value * 31 + i;
	return value;
}
*/
import "C"

func init() {
	callC = func() { total = uint64(C.in_c(C.ulong(total))) }
}
