// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: stress SECONDS
 * Lend, damage tables and kill lenders, while others run the files, rewrite them, exec and unmount.
 * Run it under a profiler.  The kernel's log is the judge.
 */
#include <fcntl.h>
#include <linux/sframe_device.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"

#define PLACE "/dev/shm/stress"
#define NR_FILES 8

/* Under the kernel's checkers on a busy host, half a minute can pass with one loan. */
#define MOST_EXTRA_SECONDS 120

static struct { atomic_long loans, replacements, runs, execs, unmounts, deaths, changes; } *counts;

/* Half of the files are on the file system that comes and goes. */
static int open_any(int flags)
{
	char path[64];
	int number = random() % NR_FILES;

	snprintf(path, sizeof(path), PLACE "/%s%d", number % 2 ? "mount/" : "", number);
	return open(path, flags, 0755);
}

/* As a user of its own, so that a share is charged too. */
static void lend_by_mapping(int lender)
{
	int file = open_any(O_RDONLY);
	struct stacktrace_mapping mapping;
	struct generated code;

	if (file < 0)
		return;
	code = map_text(file);
	mapping = describe_mapping(&code);
	require(!setresuid(1000 + random() % 2, 0, 0));
	if (begin_mapped_loan(lender, &mapping) >= 0) {
		struct stacktrace_loan loan = describe_loan(mapping.fd, mapping.ticket);

		for (int i = 0; i < 8; i++)
			counts->replacements += !replace_table(lender, &loan) && i;
		close(mapping.fd);
	}
	munmap(code.text, TEXT_SIZE);
	close(file);
}

static void be_lender(int ready)
{
	int lender = open_lender();

	close(ready);
	for (;;) {
		int file = open_any(O_PATH);
		struct stacktrace_loan loan = describe_loan(file, 0);

		if (random() % 4 == 0)
			((uint8_t *)loan.table_start)[random() % loan.table_length] = random();
		if (begin_loan(lender, file, &loan.ticket) >= 0 && !fill_loan(lender, &loan))
			counts->loans++;
		close(file);
		lend_by_mapping(lender);
	}
}

/* To set the module's hooks can take longer than the rest of a lender's life, so most get the time for that. */
static void kill_lender(void)
{
	int ready[2];
	pid_t lender;

	require(!pipe(ready));
	lender = fork();
	if (!lender)
		be_lender(ready[1]);
	close(ready[1]);
	require(random() % 4 == 0 || !read(ready[0], &(char){ 0 }, 1));
	close(ready[0]);
	usleep(random() % 500000);
	require(lender > 0 && !kill(lender, SIGKILL) && waitpid(lender, NULL, 0) == lender);
	counts->deaths++;
}

/* While there is a lender, the module keeps its hooks, and the others can begin at once. */
static void keep_lender(void)
{
	int lender = open_lender();

	usleep(random() % 4000000);
	close(lender);
	usleep(random() % 500000);
}

static void spin(void)
{
	for (volatile int i = 0; i < 50000; i++)
		;
}

static void exec_from_function(void)
{
	execl("/proc/self/exe", "stress", NULL);
}

static void run_file(void)
{
	int file = open_any(O_RDONLY);
	struct generated code;
	char line[4096];

	if (file < 0)
		return;
	code = map_text(file);
	close(file);
	call_generated(&code, spin);
	munmap(code.text + 2 * PAGE, PAGE);
	call_generated(&code, spin);

	file = open("/proc/self/sframe", O_RDONLY);
	if (file >= 0)
		require(read(file, line, sizeof(line)) > 0 && !close(file));
	else
		require(!sframe_ask_device(SFRAME_IOC_FIND_LENT, &(struct sframe_lent_text){ getpid() }) || errno == ENOENT);
	if (random() % 8 == 0) {
		if (!fork())
			call_generated(&code, exec_from_function);
		wait(NULL);
		counts->execs++;
	}
	munmap(code.text, TEXT_SIZE);
	counts->runs++;
}

/* A file has its text before it has its name. */
static void replace_file(int number)
{
	char directory[64], path[80], self[32];
	int file;

	snprintf(directory, sizeof(directory), PLACE "/%s", number % 2 ? "mount" : "");
	snprintf(path, sizeof(path), "%s/%d", directory, number);
	file = write_text(open(directory, O_TMPFILE | O_RDWR, 0755));
	snprintf(self, sizeof(self), "/proc/self/fd/%d", file);
	unlink(path);
	linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
	close(file);
}

static void change_file(void)
{
	int file = open_any(O_RDWR);

	if (file >= 0 && random() % 2)
		require(pwrite(file, "x", 1, 0) == 1);
	else if (file >= 0)
		munmap(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0), PAGE);
	close(file);
	replace_file(random() % NR_FILES);
	counts->changes++;
	usleep(5000);
}

static void mount_and_unmount(void)
{
	require(!mount("none", PLACE "/mount", "tmpfs", 0, NULL));
	for (int number = 1; number < NR_FILES; number += 2)
		replace_file(number);
	usleep(random() % 100000);
	require(!umount(PLACE "/mount") || !umount2(PLACE "/mount", MNT_DETACH));
	counts->unmounts++;
}

static bool all_have_acted(void)
{
	return counts->loans && counts->replacements && counts->runs && counts->execs && counts->changes &&
	       counts->unmounts && counts->deaths;
}

int main(int argc, char **argv)
{
	void (*const roles[])(void) = {
		kill_lender, kill_lender, run_file, run_file, change_file, mount_and_unmount, keep_lender
	};
	bool all_ended_well = true;
	time_t end;
	int status;

	if (argc < 2)
		return 0;
	end = time(NULL) + atoi(argv[1]);
	counts = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(!mkdir(PLACE, 0755) && !mkdir(PLACE "/mount", 0755));

	/* Room for a few loans, so that they also have to give way. */
	write_number("/proc/sys/kernel/stacktrace_setup_lent_kb", 24);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (fork())
			continue;
		srandom(i + 1);
		while (time(NULL) < end + (all_have_acted() ? 0 : MOST_EXTRA_SECONDS))
			roles[i]();
		_exit(0);
	}
	while (wait(&status) > 0)
		all_ended_well &= !status;

	printf("%ld loans, %ld runs, %ld execs, %ld changes, %ld unmounts, %ld deaths\n", counts->loans, counts->runs,
	       counts->execs, counts->changes, counts->unmounts, counts->deaths);
	check(all_ended_well, "every process lasts to the end");
	check(all_have_acted(), "and gets to do its part");

	/* One loan and its table take just over 2 KB. */
	write_number("/proc/sys/kernel/stacktrace_setup_lent_kb", 3);
	check_equal(lend(open_lender(), write_text(memfd_create("text", 0))), 0, "all of the cap has come back");
	write_number("/proc/sys/kernel/stacktrace_setup_lent_kb", 512 * 1024);
	require(!system("rm -r " PLACE));
	return checks_done();
}
