// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: skipper [in-handler]
 * Spin in a leaf that keeps no frame pointer, below callers that do.
 * A walk by frame pointers reaches _start, and skips middle().
 */
#include <signal.h>

static volatile unsigned int sink;

__attribute__((noipa)) static void leaf(void)
{
	for (int i = 0; i < 1000000; i++)
		sink++;
}

__attribute__((noipa)) static void middle(void)
{
	for (int i = 0; i < 300; i++)
		leaf();
}

__attribute__((noipa)) static void outer(int number)
{
	middle();
	sink = number;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		return signal(SIGUSR1, outer) == SIG_ERR || raise(SIGUSR1);
	outer(0);
	return 0;
}
