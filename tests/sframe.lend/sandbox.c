// SPDX-License-Identifier: GPL-3.0-or-later
/* What a parser can still do once it has entered its sandbox. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "lend/sandbox.h"

static bool status_has(pid_t pid, const char *wanted)
{
	char line[256];
	bool found = false;
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	status = fopen(line, "r");
	require(status);
	while (fgets(line, sizeof(line), status))
		found |= !strcmp(line, wanted);
	fclose(status);
	return found;
}

int main(void)
{
	static const char *const names[] = {
		"it can allocate", "but not beyond its limit", "it cannot open a file", "or a socket", "or fork",
		"or send a signal", "it has no other descriptor",
#ifndef __s390x__
		"it can have no shared memory, which the limit would omit",
#endif
	};
	bool results[8];
	struct problem problem;
	int output[2], lifeline[2], status;
	pid_t self = getpid(), child;

	require(!pipe(output) && !pipe(lifeline));
	prepare_sandbox();
	child = fork();
	if (!child) {
		void *volatile memory;

		require(enter_sandbox(-1, output[1], lifeline[0], &(struct limits){ 2, 256 << 20 }, &problem));
		results[0] = (memory = malloc(64 << 20));
		results[1] = !(memory = malloc(256 << 20));
		results[2] = open("/dev/null", O_RDONLY) < 0 && errno == EPERM;
		results[3] = socket(AF_UNIX, SOCK_STREAM, 0) < 0 && errno == EPERM;
		results[4] = _Fork() < 0;
		results[5] = kill(self, 0) < 0;
		results[6] = write(STDOUT_FILENO, "", 0) < 0 && errno == EBADF;
		results[7] = mmap(NULL, 1, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
		require(write(output[1], results, sizeof(results)) > 0);
		for (;;)
			;
	}
	close(output[1]);
	require(read(output[0], results, sizeof(results)) == sizeof(results));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		check(results[i], "%s", names[i]);
	check(status_has(child, "Uid:\t65534\t65534\t65534\t65534\n"), "it is nobody");
	check(status_has(child, "CapPrm:\t0000000000000000\n"), "with no capability");
	check(waitpid(child, &status, 0) == child && WIFSIGNALED(status), "it cannot compute for ever");

	require(!pipe(output));
	child = fork();
	if (!child) {
		require(enter_sandbox(-1, output[1], lifeline[0], &(struct limits){ 1000, 256 << 20 }, &problem));
		for (require(write(output[1], "", 1) == 1);;)
			;
	}
	require(read(output[0], results, 1) == 1 && !close(lifeline[1]));
	alarm(60);
	check(waitpid(child, &status, 0) == child && WIFSIGNALED(status), "it dies with its job");
	return checks_done();
}
