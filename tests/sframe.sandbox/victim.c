// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: victim [overflow].  Call through a dlopened library, with a bug on request. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int offset;

static __attribute__((noipa)) void callback(void)
{
	volatile char *block = malloc(8);

	if (block)
		block[offset] = 0;
	free((void *)block);
	printf("called back, as user %d\n", geteuid());
}

int main(int argc, char **argv)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	(void)argv;
	offset = argc > 1 ? 8 : 0;
	((void (*)(void (*)(void)))dlsym(library, "relay"))(callback);
	return dlclose(library);
}
