// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: spin [LIBRARY].  Say so, and then spin in a second thread, under LIBRARY's relay() or $DEPTH calls. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static void spin(void)
{
	puts("spinning");
	fflush(stdout);
	for (;;)
		__asm__ volatile("");
}

static __attribute__((noipa)) void descend(int depth, void (*work)(void))
{
	if (depth)
		descend(depth - 1, work);
	else
		work();
	__asm__ volatile("");
}

static void *start(void *library)
{
	if (library)
		((void (*)(void (*)(void)))dlsym(dlopen(library, RTLD_NOW), "relay"))(spin);
	descend(atoi(getenv("DEPTH") ?: "0"), spin);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, start, argv[argc > 0]));
	return pthread_join(thread, NULL);
}
