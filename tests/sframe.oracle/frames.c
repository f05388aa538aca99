// SPDX-License-Identifier: GPL-3.0-or-later
/* A frame of each shape that the compiler makes. */
#include "cases.h"

static volatile int one = 1;
static void (*volatile innermost)(void);

FRAME int leaf(int value)
{
	return value + 1;
}

static FRAME int leaf_with_locals(int value)
{
	volatile int locals[100];

	locals[one] = value;
	return locals[one];
}

static FRAME int saves_registers(void)
{
	int a = one, b = one, c = one, d = one, e = one, f = one;

	if (innermost)
		innermost();
	return leaf_with_locals(a) + (a * b ^ c * d ^ e * f);
}

static FRAME int tail_calls(void)
{
	return saves_registers();
}

static FRAME __attribute__((cold)) int rarely(void)
{
	return leaf(one) + 1;
}

static FRAME int has_cold_half(int rare)
{
	int sum = leaf(rare);

	if (rare)
		sum += rarely() * tail_calls();
	return sum + leaf(sum);
}

static FRAME void with_alloca(int size)
{
	char *buffer = __builtin_alloca(size);

	has_cold_half(0);
	has_cold_half(1);
	KEEP(buffer);
}

static FRAME void over_aligned(void)
{
	_Alignas(256) char aligned[256];

	KEEP(aligned);
	with_alloca(one * 1000);
	KEEP(aligned);
}

/* The two together make GCC keep the CFA on the stack, which takes a flexible entry. */
static FRAME void realigned(int size)
{
	_Alignas(64) char aligned[64];
	char *buffer = __builtin_alloca(size);

	KEEP(aligned);
	over_aligned();
	KEEP(buffer);
}

FRAME void through_frames(void (*callback)(void))
{
	innermost = callback;
	realigned(one * 100);
	KEEP(0);
}

void frames(void)
{
	through_frames(NULL);
}
