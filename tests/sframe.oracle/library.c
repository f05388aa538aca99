// SPDX-License-Identifier: GPL-3.0-or-later
/* Functions that a program reaches through each kind of PLT entry, and a library's own code. */
#include "cases.h"

/* Too large for static TLS, so that its descriptor takes the slow way first. */
static __thread volatile int per_thread[1000];

#ifdef FAR_TEXT
__attribute__((section("far_text")))
#endif
static FRAME int implementation(int value)
{
	frames();
	return leaf(value) + 1;
}

static FRAME int (*choose(void))(int)
{
	KEEP(0);
	return implementation;
}

int chosen(int value) __attribute__((ifunc("choose")));

int in_library(int value)
{
	per_thread[0] = implementation(value);
	return leaf(per_thread[0]) + per_thread[1];
}

int by_address(int value)
{
	return leaf(value) + 1;
}

static __attribute__((constructor)) void construct(void)
{
	KEEP(leaf(0));
}

static __attribute__((destructor)) void destruct(void)
{
	KEEP(leaf(0));
}
