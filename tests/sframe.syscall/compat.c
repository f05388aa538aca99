// SPDX-License-Identifier: GPL-3.0-or-later
/* A 32-bit program, with no libc.  Exits with 0 if it is not offered the call. */
#define AT_STACKTRACE_SETUP 0x53465231

int find_announcement(const unsigned long *stack);

int find_announcement(const unsigned long *stack)
{
	const unsigned long *word = stack + stack[0] + 2;

	while (*word++)
		;
	for (; word[0]; word += 2)
		if (word[0] == AT_STACKTRACE_SETUP)
			return 1;
	return 0;
}

__asm__(".globl _start\n"
	"_start: push %esp; call find_announcement; mov %eax, %ebx; mov $1, %eax; int $0x80");
