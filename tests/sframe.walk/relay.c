// SPDX-License-Identifier: GPL-3.0-or-later
/* A library function with a frame.  Built with a table, with a frame pointer, and with neither. */
void relay(void (*callback)(void));

void relay(void (*callback)(void))
{
#ifdef JUNK
	/* Looks like a frame record or a save area, but what it holds is no return address. */
	const void *volatile record[15] = { [1] = (const void *)JUNK, [14] = (const void *)JUNK };

#if defined __x86_64__
	__asm__ volatile("mov %0, %%rbp" : : "r"(record) : "rbp", "memory");
#elif defined __aarch64__
	__asm__ volatile("mov x29, %0" : : "r"(record) : "x29", "memory");
#else
	__asm__ volatile("stg %0, 0(%%r15)" : : "d"(record) : "memory");
#endif
#endif
	callback();
	__asm__ volatile("");
}

void (*on_signal)(void);
void handler(int number);

void handler(int number)
{
	on_signal();
	__asm__ volatile("" : : "r"(number));
}
