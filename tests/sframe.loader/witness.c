// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A library that notes whether it was registered at each moment when its code
 * runs without being called.  An IFUNC resolver cannot count on libc yet.
 */
#include <fcntl.h>
#include <sys/syscall.h>

#include "arch.h"
#include "witness.h"

static struct witness seen;

static bool is_registered(void)
{
	static const char name[] = "libwitness.so\n";
	static char text[4096];
	long fd = raw_syscall(SYS_openat, AT_FDCWD, (long)"/proc/self/sframe", O_RDONLY);
	unsigned long matched = 0;
	long size;

	while ((size = raw_syscall(SYS_read, fd, (long)text, sizeof(text))) > 0)
		for (long i = 0; i < size && name[matched]; i++)
			matched = text[i] == name[matched] ? matched + 1 : 0;
	raw_syscall(SYS_close, fd, 0, 0);
	return !name[matched];
}

static struct witness *get_seen(void)
{
	return &seen;
}

static __typeof__(get_seen) *resolve(void)
{
	seen.in_resolver = is_registered();
	return get_seen;
}

static struct witness *indirect(void) __attribute__((ifunc("resolve")));

struct witness *witness(void)
{
	return indirect();
}

__attribute__((constructor)) static void construct(void)
{
	seen.in_constructor = is_registered();
}

__attribute__((destructor)) static void destruct(void)
{
	if (seen.in_destructor)
		*seen.in_destructor = is_registered();
}
