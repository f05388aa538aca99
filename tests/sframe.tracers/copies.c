// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: copies [DAX-DIRECTORY]
 * The kernel's copies of tables: where there is no page cache, beside a file system that hangs, and at their limit.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "server.h"
#include "stack.h"
#include "stored.h"

/* More than can be copied at one time. */
#define NR_HUNG 80
#define NR_LARGE 12

static struct generated code;
static struct walk_source source;
static size_t whole;

static void ask(void)
{
	raw_syscall(SYS_getppid, 0, 0, 0);
}

/* At the time of the event alone.  The frames below the generated one depend on the caller. */
static bool gets_through(void)
{
	call_generated(&code, ask);
	require(take_walk(&source, &kernel_walk));
	return kernel_walk.depth >= whole;
}

static bool soon_gets_through(void)
{
	for (int tries = 0; tries < 100; tries++) {
		if (gets_through())
			return true;
		usleep(100000);
	}
	return false;
}

static void use_table(int directory, int number)
{
	char name[16];

	snprintf(name, sizeof(name), "%d", number);
	unregister_stored(code.text);
	require(!register_stored(&code, directory, name, 0, TEXT_SIZE));
}

static void test_dax(const char *path)
{
	int directory = open(path, O_PATH);
	struct statx status;

	write_stored_table(&code, directory, "0");
	require(!statx(directory, "0", 0, 0, &status) && (status.stx_attributes & STATX_ATTR_DAX));
	use_table(directory, 0);
	check(soon_gets_through(), "a stored table serves under DAX");
}

static void test_fuse(void)
{
	char sound_path[] = "/tmp/sound-XXXXXX", hung_path[] = "/tmp/hung-XXXXXX";
	pid_t sound = serve(mkdtemp(sound_path), code.table, code.table_size, false);
	pid_t hung = serve(mkdtemp(hung_path), code.table, code.table_size, true);
	int sound_directory = open(sound_path, O_PATH), hung_directory = open(hung_path, O_PATH), nr_through = 0;

	use_table(sound_directory, 0);
	check(!gets_through() && soon_gets_through(), "a table that never reaches the page cache serves once it is copied");

	for (int i = 0; i < NR_HUNG; i++) {
		use_table(hung_directory, i);
		nr_through += gets_through();
		usleep(10000);
	}
	check_equal(nr_through, 0, "one on a file system that hangs cuts the stack, and does not stop the task");
	use_table(sound_directory, 1);
	check(soon_gets_through(), "nor do many of those keep another from being copied");

	check(!close(sound_directory) && !close(hung_directory) && !umount(sound_path) && !umount(hung_path),
	      "both file systems can be unmounted");
	kill(sound, SIGKILL);
	kill(hung, SIGKILL);
	require(wait(NULL) > 0 && wait(NULL) > 0 && !rmdir(sound_path) && !rmdir(hung_path));
}

static long memory_figure(const char *name)
{
	char text[8192] = "";
	int file = open("/proc/meminfo", O_RDONLY);

	require(read(file, text, sizeof(text) - 1) > 0 && !close(file) && strstr(text, name));
	return atol(strstr(text, name) + strlen(name)) * 1024;
}

/* Each table is padded to a little less than a third of the limit. */
static void test_limit(void)
{
	const long limit = memory_figure("MemTotal:") / 32, before = memory_figure("VmallocUsed:");
	int directory = open("/dev/shm", O_PATH), nr_through = 0;
	long most = 0;

	for (int i = 0; i < NR_LARGE; i++) {
		char name[16];
		int file;

		snprintf(name, sizeof(name), "%d", i);
		write_stored_table(&code, directory, name);
		file = openat(directory, name, O_WRONLY);
		require(!ftruncate(file, limit * 3 / 10) && !close(file) && !usleep(20000));
		use_table(directory, i);
		nr_through += gets_through() && !usleep(400000) && gets_through();
		if (memory_figure("VmallocUsed:") - before > most)
			most = memory_figure("VmallocUsed:") - before;
		require(!unlinkat(directory, name, 0));
	}
	printf("the copies took up to %ld of %ld bytes\n", most, limit);
	check(most > limit / 2 && most <= limit, "the copies take a 32nd of memory at most");
	check_equal(nr_through, NR_LARGE, "and the tables beyond that still serve");
}

int main(int argc, char **argv)
{
	code = generate();
	source = open_bare_walks(0, GETPPID, false);
	gets_through();
	whole = kernel_walk.depth + 1;

	if (argc > 1) {
		test_dax(argv[1]);
	} else {
		test_fuse();
		test_limit();
	}
	return checks_done();
}
