// SPDX-License-Identifier: GPL-3.0-or-later
/* STACKTRACE_HOLD_SFRAME_BATCH: tables in files of their own, which the process does not map. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "stack.h"
#include "stored.h"

/* Where the table has two fields of its one entry. */
#define FUNCTION_START 28
#define ROWS_OFFSET (FUNCTION_START + 12)

#define NR_TABLES 200

static struct generated code;
static char path[] = "/tmp/stored-XXXXXX";
static int directory;

static long hold(const char *name)
{
	return register_stored(&code, directory, name, 0, TEXT_SIZE);
}

static long release(void)
{
	return unregister_stored(code.text);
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
	check_equal(hold_entry(good, sizeof(good), STDOUT_FILENO), -ENOTDIR, "ENOTDIR: another kind of descriptor");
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
	check_equal(register_stored(&(struct generated){ 0 }, directory, "table", 0, PAGE), -EFAULT,
		    "EFAULT: text that is not mapped");
	check_equal(register_stored(&(struct generated){ code.table }, directory, "table", 0, PAGE), -EINVAL,
		    "EINVAL: text that is not executable");
	check(registry_matches_maps(), "nothing is kept of those");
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

/* On s390x, a child's first access to each page is a fault, which a walk at the time of an event cannot take. */
static bool child_walks(void)
{
	for (volatile char *byte = __builtin_frame_address(0); byte < (char *)environ; byte++)
		(void)*byte;
	return walks();
}

static bool child_shares_it(void)
{
	return !hold("table") && in_child(child_walks) && in_child(lets_go) && walks();
}

static bool covers_own_table(void)
{
	size_t count;

	require(!register_text(&code, 0, TEXT_SIZE));
	count = count_registered("");
	return !hold("table") && count_registered("") == count && !release() && release() == -ENOENT && walks();
}

static bool covers_same_text_only(void)
{
	require(!register_text(&code, 0, TEXT_SIZE));
	return register_stored(&code, directory, "table", 0, TEXT_SIZE - 1) == -EEXIST &&
	       register_stored(&code, directory, "table", 1, TEXT_SIZE - 1) == -EEXIST && !hold("table") &&
	       register_text(&code, 0, TEXT_SIZE) == -EEXIST;
}

static bool outlives_table_beneath(void)
{
	return !register_text(&code, 0, TEXT_SIZE) && !hold("table") && !unregister(code.table) && walks();
}

static size_t damaged_byte;

static bool is_followed(void)
{
	return !walk_from(&code)->guesses && walk_ended("outermost");
}

static bool falls_back(void)
{
	code.table[damaged_byte] ^= 0xff;
	write_stored_table(&code, directory, "damaged");
	code.table[damaged_byte] ^= 0xff;
	require(!hold("damaged") && !is_followed());
	require(!release() && !register_text(&code, 0, TEXT_SIZE) && !hold("damaged"));
	return is_followed() && walks() && !usleep(100000) && walks();
}

static bool falls_back_for_byte(size_t offset)
{
	damaged_byte = offset;
	return in_child(falls_back);
}

static bool falls_back_at_fault(void)
{
	write_stored_table(&code, directory, "damaged");
	require(!register_text(&code, 0, TEXT_SIZE) && !hold("damaged"));
	return openat(directory, "damaged", O_WRONLY | O_TRUNC) >= 0 && walks();
}

static bool holds(void)
{
	return !hold("table");
}

static bool goes_with_text(void)
{
	return holds() && !munmap(code.text, PAGE) && registry_matches_maps();
}

static bool its_line_is_refused(void)
{
	struct registration range;

	require(holds() && find_registered(code.text, &range) && !release());
	return register_unread((void *)range.table_start, range.table_end - range.table_start, code.text, TEXT_SIZE) ==
	       -EFAULT;
}

static bool cannot_be_mapped(void)
{
	struct stacktrace_sframe entry = {
		(uintptr_t)code.table, code.table_size, (uintptr_t)code.text, TEXT_SIZE, 0, STACKTRACE_SFRAME_STORED
	};

	return submit_one(STACKTRACE_REGISTER_SFRAME_BATCH, &entry) == -EINVAL;
}

static long nr_open_files(void)
{
	FILE *file = fopen("/proc/sys/fs/file-nr", "r");
	long count;

	require(file && fscanf(file, "%ld", &count) == 1 && !fclose(file));
	return count;
}

static bool takes_no_open_file(void)
{
	long before = nr_open_files();
	char name[16];

	for (int i = 0; i < NR_TABLES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		write_stored_table(&code, directory, name);
		require(!register_stored(&code, directory, name, i, 1));
	}
	return nr_open_files() < before + NR_TABLES / 10;
}

/* On a file system of its own, and in use. */
static void hold_on_mount(void)
{
	require(!mount("none", path, "tmpfs", 0, NULL));
	directory = open(path, O_PATH);
	write_stored_table(&code, directory, "table");
	require(!usleep(50000) && holds() && walks() && !usleep(100000) && walks());
}

static bool lets_unmount(void)
{
	require(!register_text(&code, 0, TEXT_SIZE));
	hold_on_mount();
	return !close(directory) && !umount(path) && walks() && !release();
}

static bool lets_remount(void)
{
	hold_on_mount();
	return !unlinkat(directory, "table", 0) && walks() && !mount(NULL, path, NULL, MS_REMOUNT | MS_RDONLY, NULL);
}

static bool has_free_space_again(void)
{
	struct statvfs space;

	hold_on_mount();
	require(!unlinkat(directory, "table", 0) && !statvfs(path, &space) && space.f_bfree < space.f_blocks && !release());
	for (int tries = 0; tries < 300 && !statvfs(path, &space) && space.f_bfree < space.f_blocks; tries++)
		usleep(100000);
	return space.f_bfree == space.f_blocks;
}

static bool on_own_mount(bool (*body)(void))
{
	bool result = in_child(body);

	umount2(path, MNT_DETACH);
	return result;
}

static struct generated inner;
static bool is_inner_walked;

static void call_inner(void)
{
	is_inner_walked = walk_from(&inner)->depth > 5 && walk_ended("outermost") && !kernel_walk.guesses;
}

/* All stored tables are said to have the same address. */
static bool two_are_told_apart(void)
{
	inner = generate_at((uint8_t *)map(NULL, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC) + FUNCTION_OFFSET);
	write_stored_table(&inner, directory, "inner");
	require(holds() && !register_stored(&inner, directory, "inner", 0, TEXT_SIZE));
	call_generated(&code, call_inner);
	return is_inner_walked;
}

static bool outlives_its_name(void)
{
	write_stored_table(&code, directory, "brief");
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

	write_stored_table(&code, here, "stored-table");
	file = open("stored-table", O_RDONLY);
	require(!fsync(file) && !posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
	walks_at_once = false;
	require(!register_stored(&code, here, "stored-table", 0, TEXT_SIZE));
	is_whole = !is_in_memory(file) && walks() && is_in_memory(file);
	unlink("stored-table");
	return is_whole;
}

int main(void)
{
	code = generate();
	require(mkdtemp(path) && !chmod(path, 0755));
	directory = open(path, O_PATH);
	write_stored_table(&code, directory, "table");
	walks_at_once = true;

	test_errors();
	check(in_child(needs_right_to_read), "EACCES: a file that the process cannot read");
	check(in_child(is_walked_unmapped), "a stored table is listed, and serves the very first walk");
	check(in_child(child_shares_it), "a child of fork has it, and can let go of it alone");
	check(in_child(covers_own_table), "it can lie over a range, which comes back");
	check(in_child(covers_same_text_only), "but only over one with the very same text");
	check(in_child(outlives_table_beneath), "the range beneath can end first");
	check(falls_back_for_byte(0), "a walk goes to the range beneath when the header is bad");
	check(falls_back_for_byte(FUNCTION_START + 1), "or there is no entry");
	check(falls_back_for_byte(ROWS_OFFSET + 1), "or the entry is bad");
	check(in_child(falls_back_at_fault), "or the table cannot be read");
	check(in_child(goes_with_text), "a stored table ends with its text");
	check(in_child(its_line_is_refused), "EFAULT: its line in /proc names no memory");
	check(in_child(cannot_be_mapped), "EINVAL: registering with the flag for stored tables");
	check(in_child(takes_no_open_file), "stored tables take nothing of fs.file-max");
	check(on_own_mount(lets_unmount), "their file system can be unmounted");
	check(on_own_mount(lets_remount), "or made read-only, even after one has been deleted");
	check(on_own_mount(has_free_space_again), "a deleted one takes space only while it is registered");
	check(in_child(two_are_told_apart), "two tables are told apart");
	check(in_child(outlives_its_name), "a table outlives its name");
	check(in_child(is_read_from_disk), "a deferred walk waits for one that is only on disk");
	return checks_done();
}
