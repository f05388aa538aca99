// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: spin LIBRARY shallow|deep
 * Keep busy under the chain in LIBRARY, to be sampled.
 */
#include <string.h>

#include "chain.h"
#include "check.h"

static void spin(void)
{
	for (volatile long left = 100000000; left; left--)
		;
}

int main(int argc, char **argv)
{
	require(argc == 3);
	load_chain(argv[1])(strcmp(argv[2], "deep") ? SHALLOW : DEEP, spin);
	return 0;
}
