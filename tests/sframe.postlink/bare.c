// SPDX-License-Identifier: GPL-3.0-or-later
/* A program for x86-64 that needs no library.  It prints "ab 42". */
#include <asm/unistd.h>

void _start(void);

static void call(long number, long first, const char *second, long third)
{
	__asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
}

void _start(void)
{
	call(__NR_write, 1, "ab 42\n", 6);
	call(__NR_exit, 0, "", 0);
}
