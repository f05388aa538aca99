// SPDX-License-Identifier: GPL-3.0-or-later
/* Each errno of the two single ops, and which comes first. */
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "table.h"

#define REGISTER STACKTRACE_REGISTER_SFRAME
#define KERNEL_ADDRESS ((void *)0xffffffff81000000)

static struct generated code;
static const uint8_t *hole;

static void expect(long error, const char *what, int op, const void *table, size_t table_size,
		   const void *text, size_t text_size)
{
	check_equal(setup(op, table, table_size, text, text_size), -error, "%s: %s",
		    strerrorname_np(error), what);
}

static void expect_bad_header(const char *what, size_t offset, uint8_t value)
{
	uint8_t saved = code.table[offset];

	code.table[offset] = value;
	expect(EINVAL, what, REGISTER, code.table, code.table_size, code.text, PAGE);
	code.table[offset] = saved;
}

static void test_malformed(void)
{
	static const int bad_ops[] = { 0, 11, -1, REGISTER | 0x100, REGISTER | 1 << 30 };
	size_t size = code.table_size;

	for (size_t i = 0; i < ARRAY_SIZE(bad_ops); i++)
		check_equal(setup(bad_ops[i], code.table, size, code.text, PAGE), -EINVAL,
			    "EINVAL: op %#x", bad_ops[i]);
	expect(EINVAL, "empty table", REGISTER, code.table, 0, code.text, PAGE);
	expect(EINVAL, "empty text", REGISTER, code.table, size, code.text, 0);
	expect(EINVAL, "table wraps around", REGISTER, code.table, -1, code.text, PAGE);
	expect(EINVAL, "text wraps around", REGISTER, code.table, size, code.text, -1);
	expect(EINVAL, "text not executable", REGISTER, code.table, size, code.table, PAGE);
	expect(EINVAL, "no room for a header", REGISTER, code.table, 27, code.text, PAGE);
	expect(EINVAL, "table cut short", REGISTER, code.table, size - 1, code.text, PAGE);
	expect_bad_header("bad magic", 0, 0);
	expect_bad_header("version 1", AT_VERSION, 1);
	expect_bad_header("version 4", AT_VERSION, 4);
	expect_bad_header("unknown header flag", AT_TABLE_FLAGS, 0x81);

	for (int abi = ABI_AARCH64_BE; abi <= ABI_S390X; abi++) {
		build_table(code.table + 1024, &(struct table_spec){ 3, .abi = abi });
		if (abi != NATIVE_ABI)
			check_equal(setup(REGISTER, code.table + 1024, 1024, code.text, PAGE), -EINVAL,
				    "EINVAL: table for ABI %d", abi);
	}

	require(!mprotect(code.text + 3 * PAGE, PAGE, PROT_READ));
	expect(EINVAL, "end of text not executable", REGISTER, code.table, size, code.text,
	       TEXT_SIZE);
	require(!mprotect(code.text + 3 * PAGE, PAGE, PROT_READ | PROT_EXEC));
}

static void test_unmapped(void)
{
	struct generated other = generate();
	size_t size = code.table_size;

	hole = code.text + TEXT_SIZE;
	expect(EFAULT, "table not mapped", REGISTER, hole, size, code.text, PAGE);
	expect(EFAULT, "text not mapped", REGISTER, code.table, size, hole, PAGE);
	expect(EFAULT, "table's last byte not mapped", REGISTER, code.table, PAGE + 1, code.text, 1);
	expect(EFAULT, "text's last byte not mapped", REGISTER, code.table, size, code.text,
	       TEXT_SIZE + 1);
	expect(EFAULT, "table in the kernel", REGISTER, KERNEL_ADDRESS, size, code.text, PAGE);
	expect(EFAULT, "text in the kernel", REGISTER, code.table, size, KERNEL_ADDRESS, PAGE);

	require(!munmap(other.text + PAGE, PAGE) && !mprotect(other.table, PAGE, PROT_NONE));
	expect(EFAULT, "hole in the text", REGISTER, code.table, size, other.text, TEXT_SIZE);
	expect(EFAULT, "table not readable", REGISTER, other.table, size, code.text, PAGE);
}

static void test_order(void)
{
	size_t size = code.table_size;

	require(!register_text(&code, 0, TEXT_SIZE));
	expect(EINVAL, "before EFAULT", REGISTER, hole, size, code.text, 0);
	expect(EINVAL, "before EEXIST", REGISTER, code.table + 1, size, code.text, PAGE);
	expect(EFAULT, "before EEXIST", REGISTER, code.table, size, code.text, TEXT_SIZE + 1);
}

static void test_unregister(void)
{
	check_equal(unregister(hole), -ENOENT, "ENOENT: an unknown table");
	check_equal(unregister(code.table + 1), -ENOENT, "ENOENT: an address inside a table");
	check_equal(setup(STACKTRACE_UNREGISTER_SFRAME, code.table, -1, hole, 12345), 0,
		    "unregistering ignores the other arguments");
	check_equal(unregister(code.table), -ENOENT, "ENOENT: the second time");
}

int main(void)
{
	code = generate();
	test_malformed();
	test_unmapped();
	check(registry_matches_maps(), "refused calls register nothing");
	test_order();
	test_unregister();
	return checks_done();
}
