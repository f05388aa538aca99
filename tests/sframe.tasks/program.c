// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: program [ROUNDS]
 * A service in miniature.  In each round it computes, allocates, and waits for 30 ms and for 10 ms.
 */
#include <stdlib.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline)) static

static void *volatile block;
static volatile int counter;

OWN_FRAME void compute(void)
{
	for (int i = 0; i < 5000000; i++)
		counter++;
}

OWN_FRAME void allocate(void)
{
	block = malloc(100);
	free(block);
}

OWN_FRAME void wait_long(void)
{
	counter = usleep(30000);
}

OWN_FRAME void wait_briefly(void)
{
	counter = usleep(10000);
}

OWN_FRAME void serve(void)
{
	compute();
	allocate();
	wait_long();
	wait_briefly();
	counter = 0;
}

int main(int argc, char **argv)
{
	for (int rounds = argc > 1 ? atoi(argv[1]) : 30; rounds; rounds--)
		serve();
	return 0;
}
