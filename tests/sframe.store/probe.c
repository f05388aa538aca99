// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: probe STEP...
 * Each step prints a word.  +LIBRARY opens it, - closes it, "walk" goes through
 * it and "self" through this program alone.  "tables" and "files" count stored
 * tables and descriptors.  "sandbox" installs a filter, "unlimit" allows more
 * descriptors, and !COMMAND runs that.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "registry.h"
#include "stack.h"

static const char *judge(void)
{
	size_t at = 0;

	for (size_t i = 0; i < kernel_stack.depth; i++) {
		while (at < true_stack.depth && true_stack.frames[at] != kernel_stack.frames[i])
			at++;
		if (at++ == true_stack.depth)
			return "wrong";
	}
	return kernel_stack.depth == true_stack.depth && !kernel_walk.guesses ? "complete" : "cut";
}

static int count_files(void)
{
	int count = 0;

	for (int fd = 0; fd < 64; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

#define LOW_HALF_OF(argument) (offsetof(struct seccomp_data, args[argument]) + 4 * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))

/* As if written from a trace of the stock loader: it knows no new call, and no other way to open. */
static void enter_sandbox(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 600, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, LOW_HALF_OF(2)),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_NONBLOCK, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ ARRAY_SIZE(code), code }));
}

int main(int argc, char **argv)
{
	void *library = NULL;

	setbuf(stdout, NULL);
	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];

		errno = EDOM;
		if (step[0] == '+') {
			require((library = dlopen(step + 1, RTLD_NOW)) && errno == EDOM);
		} else if (step[0] == '-') {
			require(!dlclose(library) && errno == EDOM);
		} else if (step[0] == '!') {
			require(!system(step + 1));
		} else if (!strcmp(step, "sandbox")) {
			enter_sandbox();
		} else if (!strcmp(step, "unlimit")) {
			require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
		} else if (!strcmp(step, "tables") || !strcmp(step, "files")) {
			printf("%d ", step[0] == 't' ? (int)count_stored_tables() : count_files());
		} else {
			if (!strcmp(step, "walk"))
				((void (*)(void (*)(void)))dlsym(library, "relay"))(capture_stacks);
			else
				capture_stacks();
			printf("%s ", judge());
		}
	}
	return 0;
}
