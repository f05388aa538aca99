// SPDX-License-Identifier: GPL-3.0-or-later
/* relay() with FRAME_SIZE bytes of locals.  All builds have their code and tables in the same places. */
void relay(void (*callback)(void));

void relay(void (*callback)(void))
{
	char locals[FRAME_SIZE];

	callback();
	__asm__ volatile("" : : "r"(locals) : "memory");
}
