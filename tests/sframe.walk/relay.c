// SPDX-License-Identifier: GPL-3.0-or-later
/* A library function with a frame.  Built with a table, with a frame pointer, and with neither. */
void relay(void (*callback)(void));

void relay(void (*callback)(void))
{
#ifdef JUNK
	/* Looks like a frame record, but its second word is no return address. */
	const void *volatile record[2] = { 0, (const void *)JUNK };

	__asm__ volatile("mov %0, %%rbp" : : "r"(record) : "rbp", "memory");
#endif
	callback();
	__asm__ volatile("");
}
