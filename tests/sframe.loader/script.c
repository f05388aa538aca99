// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: script STEP...
 * Steps: +LIBRARY opens it, - closes the last one still open, off and on set
 * the sysctl, list prints the registry.  Fails if a step changes errno.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "generated.h"

static void list(void)
{
	FILE *file = fopen("/proc/self/sframe", "r");
	int c;

	require(file);
	while ((c = getc(file)) != EOF)
		putchar(c);
	fclose(file);
}

/* Under qemu-user, malloc() can find that brk() fails. */
static bool kept_errno(void)
{
	return errno == EDOM || (errno == ENOMEM && !getauxval(AT_STACKTRACE_SETUP));
}

int main(int argc, char **argv)
{
	void *handles[16];
	int nr_open = 0;

	require(argc <= (int)ARRAY_SIZE(handles));
	for (int i = 1; i < argc; i++) {
		errno = EDOM;
		if (argv[i][0] == '+')
			require((handles[nr_open++] = dlopen(argv[i] + 1, RTLD_NOW)) && kept_errno());
		else if (argv[i][0] == '-')
			require(nr_open && !dlclose(handles[--nr_open]) && kept_errno());
		else if (!strcmp(argv[i], "list"))
			list();
		else
			set_sysctl(!strcmp(argv[i], "on"));
	}
	return 0;
}
