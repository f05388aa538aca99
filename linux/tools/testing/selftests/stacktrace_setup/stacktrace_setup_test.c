// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The errors of stacktrace_setup(2), and the lifetime of a registration.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/stacktrace.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../kselftest_harness.h"

/* Version 3, sorted, for this ABI, with no functions. */
#if defined(__s390x__)
static const unsigned char empty_table[28] = { 0xde, 0xe2, 3, 1, 4 };
#elif defined(__AARCH64EB__)
static const unsigned char empty_table[28] = { 0xde, 0xe2, 3, 1, 1 };
#elif defined(__aarch64__)
static const unsigned char empty_table[28] = { 0xe2, 0xde, 3, 1, 2 };
#else
static const unsigned char empty_table[28] = { 0xe2, 0xde, 3, 1, 3, 0, -8 };
#endif

static long call(int op, const void *addr, size_t length, const void *text, size_t text_length)
{
	long ret = syscall(getauxval(AT_STACKTRACE_SETUP), op, addr, length, text, text_length);

	return ret < 0 ? -errno : ret;
}

static long add(const void *table, const void *text, size_t length)
{
	return call(STACKTRACE_REGISTER_SFRAME, table, sizeof(empty_table), text, length);
}

static long drop(const void *table)
{
	return call(STACKTRACE_UNREGISTER_SFRAME, table, 0, NULL, 0);
}

static bool is_listed(const void *text)
{
	FILE *file = fopen("/proc/self/sframe", "r");
	unsigned long start = 0;

	while (start != (unsigned long)text && fscanf(file, "%lx%*[^\n]", &start) == 1)
		;
	fclose(file);
	return start == (unsigned long)text;
}

static char *map(void *addr, size_t size, int prot)
{
	return mmap(addr, size, prot, MAP_PRIVATE | MAP_ANONYMOUS | (addr ? MAP_FIXED : 0), -1, 0);
}

FIXTURE(sframe) {
	char *table, *text;
	size_t page;
};

FIXTURE_SETUP(sframe)
{
	if (!getauxval(AT_STACKTRACE_SETUP))
		SKIP(return, "stacktrace_setup() is not offered");

	self->page = getpagesize();
	self->table = map(NULL, self->page, PROT_READ | PROT_WRITE);
	self->text = map(NULL, self->page, PROT_READ | PROT_EXEC);
	ASSERT_NE(self->table, MAP_FAILED);
	ASSERT_NE(self->text, MAP_FAILED);
	memcpy(self->table, empty_table, sizeof(empty_table));
}

FIXTURE_TEARDOWN(sframe)
{
}

TEST_F(sframe, errors)
{
	EXPECT_EQ(call(0, NULL, 0, NULL, 0), -EINVAL);
	EXPECT_EQ(add(self->table, self->text, 0), -EINVAL);
	EXPECT_EQ(add(self->table, self->text, -1), -EINVAL);
	EXPECT_EQ(add(self->table, self->table, 1), -EINVAL);
	EXPECT_EQ(add(self->table + 1, self->text, 1), -EINVAL);
	EXPECT_EQ(add(NULL, self->text, 1), -EFAULT);
	EXPECT_EQ(add(self->table, NULL, 1), -EFAULT);
	EXPECT_EQ(drop(self->table), -ENOENT);
}

TEST_F(sframe, overlap)
{
	ASSERT_EQ(add(self->table, self->text + 10, 10), 0);
	EXPECT_EQ(add(self->table, self->text, 11), -EEXIST);
	EXPECT_EQ(add(self->table, self->text + 19, 10), -EEXIST);
	EXPECT_EQ(add(self->table, self->text, 10), 0);
	EXPECT_EQ(add(self->table, self->text + 20, 10), 0);
	EXPECT_EQ(drop(self->table), 0);
	EXPECT_EQ(add(self->table, self->text, 30), 0);
}

TEST_F(sframe, batch)
{
	struct stacktrace_sframe entry = {
		.table_start = (unsigned long)self->table, .table_length = self->page,
		.text_start = (unsigned long)self->text, .text_length = self->page,
	}, entries[] = { entry, entry };

	EXPECT_EQ(call(STACKTRACE_REGISTER_SFRAME_BATCH, entries, 2, (void *)sizeof(entry), 0), 1);
	EXPECT_EQ(entries[0].result, 0);
	EXPECT_EQ(entries[1].result, -EEXIST);
	EXPECT_TRUE(is_listed(self->text));
}

TEST_F(sframe, mappings)
{
	ASSERT_EQ(add(self->table, self->text, self->page), 0);
	ASSERT_EQ(map(self->text, self->page, PROT_EXEC), self->text);
	EXPECT_TRUE(is_listed(self->text));
	ASSERT_EQ(munmap(self->text, self->page), 0);
	EXPECT_FALSE(is_listed(self->text));

	ASSERT_EQ(map(self->text, self->page, PROT_EXEC), self->text);
	ASSERT_EQ(add(self->table, self->text, self->page), 0);
	ASSERT_EQ(munmap(self->table, self->page), 0);
	EXPECT_FALSE(is_listed(self->text));
}

/* A private mapping of this program's file; the batch ops read no table. */
static char *map_file(size_t size, int prot)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	char *addr = mmap(NULL, size, prot, MAP_PRIVATE, fd, 0);

	close(fd);
	return addr;
}

TEST_F(sframe, remapped_text)
{
	char *text = map_file(self->page, PROT_READ | PROT_EXEC);

	ASSERT_EQ(add(self->table, text, self->page), 0);
	ASSERT_EQ(munmap(text, self->page), 0);
	EXPECT_FALSE(is_listed(text));
	ASSERT_EQ(map(text, self->page, PROT_EXEC), text);
	EXPECT_TRUE(is_listed(text));
	EXPECT_EQ(add(self->table, text, self->page), 0);
}

TEST_F(sframe, stored)
{
	char path[] = "/tmp/sframe-XXXXXX";
	int fd = mkstemp(path), dirfd = open("/tmp", O_RDONLY);
	struct stacktrace_held entry = {
		.name = (unsigned long)(strrchr(path, '/') + 1),
		.text_start = (unsigned long)self->text, .text_length = self->page,
	};

	ASSERT_EQ(write(fd, empty_table, sizeof(empty_table)), sizeof(empty_table));
	ASSERT_EQ(add(self->table, self->text, self->page), 0);
	EXPECT_EQ(call(STACKTRACE_HOLD_SFRAME_BATCH, &entry, 1, (void *)sizeof(entry), dirfd), 0);
	EXPECT_EQ(unlink(path), 0);
	EXPECT_EQ(drop(self->table), 0);
	EXPECT_TRUE(is_listed(self->text));
}

TEST_F(sframe, fork)
{
	int status = -1;

	ASSERT_EQ(add(self->table, self->text, self->page), 0);
	if (!fork())
		_exit(!!drop(self->table));
	wait(&status);
	EXPECT_EQ(status, 0);
	EXPECT_TRUE(is_listed(self->text));
}

/* This assumes that kernel.stacktrace_setup_unfiltered is 0. */
TEST_F(sframe, seccomp)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, getauxval(AT_STACKTRACE_SETUP), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
	EXPECT_EQ(add(self->table, self->text, self->page), -ENOSYS);
	EXPECT_FALSE(is_listed(self->text));
}

TEST_HARNESS_MAIN
