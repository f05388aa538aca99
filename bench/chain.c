// SPDX-License-Identifier: GPL-3.0-or-later
/* The chain.  FILLERS functions that never run lie before each of its own, to swell the table. */
#include "chain.h"

#define STRING(text) #text
#define EXPANDED(text) STRING(text)

static void link_0(void (*leaf)(void))
{
	leaf();
}

/* The frames differ in size, and each saves a register or more. */
#define LINK(nr, callee)								\
	__asm__(".text; .rept " EXPANDED(FILLERS) "; .cfi_startproc; .fill 4; .cfi_endproc; .endr");	\
	static __attribute__((noipa)) void link_##nr(void (*leaf)(void))		\
	{										\
		volatile char local[8 + nr % 7 * 16];					\
											\
		local[0] = 0;								\
		link_##callee(leaf);							\
		__asm__ volatile("" : : "r"(leaf), "r"(local[0]));			\
	}

#define TEN_LINKS(tens, callee)								\
	LINK(tens##0, callee) LINK(tens##1, tens##0) LINK(tens##2, tens##1)		\
	LINK(tens##3, tens##2) LINK(tens##4, tens##3) LINK(tens##5, tens##4)		\
	LINK(tens##6, tens##5) LINK(tens##7, tens##6) LINK(tens##8, tens##7)		\
	LINK(tens##9, tens##8)

TEN_LINKS(1, 0)
TEN_LINKS(2, 19)
TEN_LINKS(3, 29)
TEN_LINKS(4, 39)
TEN_LINKS(5, 49)
TEN_LINKS(6, 59)
TEN_LINKS(7, 69)
TEN_LINKS(8, 79)
TEN_LINKS(9, 89)
TEN_LINKS(10, 99)
TEN_LINKS(11, 109)

void chain(unsigned int depth, void (*leaf)(void))
{
	(depth == DEEP ? link_119 : link_19)(leaf);
}
