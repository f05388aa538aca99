// SPDX-License-Identifier: GPL-3.0-or-later
/* STACKTRACE_HOLD_SFRAME_BATCH: tables that are files, which the kernel keeps open. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "handover.h"
#include "registry.h"
#include "stack.h"

static struct generated code;
static int directory, closes;

static long hold(const char *name)
{
	return register_held(&code, directory, name, 0, TEXT_SIZE);
}

static long release(void)
{
	struct stacktrace_sframe entry = { .text_start = (uintptr_t)code.text, .flags = STACKTRACE_SFRAME_STORED };

	return submit_one(STACKTRACE_UNREGISTER_SFRAME_BATCH, &entry);
}

/* Since the last call.  A worker can have the file for a moment longer. */
static bool was_closed(void)
{
	char events[4096];

	usleep(100000);
	return read(closes, events, sizeof(events)) > 0;
}

static long hold_entry(struct stacktrace_held entry, size_t size, int where)
{
	long result = setup(STACKTRACE_HOLD_SFRAME_BATCH, &entry, 1, (void *)size, where);

	return result < 0 ? result : entry.result;
}

static void test_errors(void)
{
	const struct stacktrace_held good = { (uintptr_t)"table", (uintptr_t)code.text, TEXT_SIZE };
	struct stacktrace_held flagged = good;
	char long_name[NAME_MAX + 2] = "";

	flagged.flags = 1;
	require(!mkfifoat(directory, "fifo", 0600) && !mkdirat(directory, "below", 0700) &&
		!symlinkat("table", directory, "link") && !mknodat(directory, "empty", 0600, 0));
	check_equal(hold_entry(good, sizeof(good), -1), -EBADF, "EBADF: no directory");
	check_equal(hold_entry(good, sizeof(good), AT_FDCWD), -EBADF, "EBADF: AT_FDCWD");
	check_equal(hold_entry(good, sizeof(good), closes), -ENOTDIR, "ENOTDIR: another kind of descriptor");
	check_equal(hold_entry(good, sizeof(good) - 8, directory), -EINVAL, "EINVAL: a short entry");
	check_equal(hold_entry(flagged, sizeof(good), directory), -EINVAL, "EINVAL: a flag");
	check_equal(hold("missing"), -ENOENT, "ENOENT: no such file");
	check_equal(hold("/bin/sh"), -ENOENT, "ENOENT: a path cannot lead out of the directory");
	check_equal(hold(NULL), -EFAULT, "EFAULT: no name");
	check_equal(hold(memset(long_name, 'x', NAME_MAX + 1)), -ENAMETOOLONG, "ENAMETOOLONG");
	check_equal(hold("link"), -ELOOP, "ELOOP: a symbolic link");
	check_equal(hold("fifo"), -EINVAL, "EINVAL: a FIFO");
	check_equal(hold("below"), -EINVAL, "EINVAL: a directory");
	check_equal(hold("empty"), -EINVAL, "EINVAL: an empty file");
	check_equal(register_held(&(struct generated){ 0 }, directory, "table", 0, PAGE), -EFAULT,
		    "EFAULT: text that is not mapped");
	check_equal(register_held(&(struct generated){ code.table }, directory, "table", 0, PAGE), -EINVAL,
		    "EINVAL: text that is not executable");
	check(registry_matches_maps() && was_closed(), "nothing is kept of those");
}

static bool needs_right_to_read(void)
{
	return !setuid(65534) && hold("table") == -EACCES;
}

static bool is_walked_unmapped(void)
{
	struct registration range;

	return !hold("table") && walks_through(&code) && find_registered(code.text, &range) &&
	       range.table_start == STACKTRACE_HELD_TABLE && range.table_end - range.table_start == code.table_size &&
	       !strcmp(range.state, "ok") && hold("table") == -EEXIST;
}

static bool walks(void)
{
	return walks_through(&code);
}

static bool lets_go(void)
{
	return !release() && !walks();
}

static bool child_shares_it(void)
{
	return !hold("table") && in_child(walks) && in_child(lets_go) && walks();
}

static bool covers_own_table(void)
{
	size_t count;

	require(!register_text(&code, 0, TEXT_SIZE));
	count = count_registered("");
	return !hold("table") && count_registered("") == count && !release() && release() == -ENOENT && walks();
}

static bool falls_back_to_own_table(void)
{
	int file = openat(directory, "damaged", O_WRONLY | O_CREAT, 0600);

	require(!ftruncate(file, PAGE) && !register_text(&code, 0, TEXT_SIZE));
	return !hold("damaged") && walks();
}

static bool is_closed_when_released(void)
{
	was_closed();
	return !hold("table") && !was_closed() && !release() && was_closed();
}

static bool is_closed_with_text(void)
{
	was_closed();
	return !hold("table") && !munmap(code.text, PAGE) && was_closed() && registry_matches_maps();
}

static bool holds(void)
{
	return !hold("table");
}

/* As one who restores a process would. */
static bool its_line_can_be_replayed(void)
{
	struct registration range;

	require(!hold("table") && find_registered(code.text, &range) && !release());
	return !register_unread((void *)range.table_start, range.table_end - range.table_start, code.text, TEXT_SIZE) &&
	       registry_matches_maps();
}

static struct generated inner;
static bool is_inner_walked;

static void call_inner(void)
{
	is_inner_walked = walk_from(&inner)->depth > 5 && walk_ended("outermost") && !kernel_walk.guesses;
}

/* All held tables are said to have the same address. */
static bool two_are_told_apart(void)
{
	inner = generate_at((uint8_t *)map(NULL, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC) + FUNCTION_OFFSET);
	write_held_table(&inner, directory, "inner");
	require(holds() && !register_held(&inner, directory, "inner", 0, TEXT_SIZE));
	call_generated(&code, call_inner);
	return is_inner_walked;
}

static bool outlives_its_name(void)
{
	write_held_table(&code, directory, "brief");
	return !hold("brief") && !unlinkat(directory, "brief", 0) && walks();
}

static bool is_in_memory(int file)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, file, 0);
	unsigned char is_resident;

	require(page != MAP_FAILED && !mincore(page, PAGE, &is_resident) && !munmap(page, PAGE));
	return is_resident & 1;
}

/* The current directory is the only one with a disk behind it. */
static bool is_read_from_disk(void)
{
	int here = open(".", O_PATH), file;
	bool is_whole;

	write_held_table(&code, here, "held-table");
	file = open("held-table", O_RDONLY);
	require(!fsync(file) && !posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
	walks_at_once = false;
	require(!register_held(&code, here, "held-table", 0, TEXT_SIZE));
	is_whole = !is_in_memory(file) && walks() && is_in_memory(file);
	unlink("held-table");
	return is_whole;
}

int main(void)
{
	char path[] = "/tmp/held-XXXXXX";

	code = generate();
	require(mkdtemp(path) && !chmod(path, 0755));
	directory = open(path, O_PATH);
	write_held_table(&code, directory, "table");
	closes = inotify_init1(IN_NONBLOCK);
	require(inotify_add_watch(closes, path, IN_CLOSE_NOWRITE) >= 0);
	walks_at_once = true;

	test_errors();
	check(in_child(needs_right_to_read), "EACCES: a file that the process cannot read");
	check(in_child(is_walked_unmapped), "a held table is listed, and serves the very first walk");
	check(in_child(child_shares_it), "a child of fork has it, and can let go of it alone");
	check(in_child(covers_own_table), "it can lie over a range, which comes back");
	check(in_child(falls_back_to_own_table), "and is used where it is damaged");
	check(in_child(is_closed_when_released), "the file is closed when it is unregistered");
	check(in_child(is_closed_with_text), "or its text goes");
	check(in_child(holds) && was_closed(), "or the process ends");
	check(in_child(its_line_can_be_replayed), "its line in /proc is taken back, to no effect");
	check(in_child(two_are_told_apart), "two tables are told apart");
	check(in_child(outlives_its_name), "a table outlives its name");
	check(in_child(is_read_from_disk), "a deferred walk waits for one that is only on disk");
	return checks_done();
}
