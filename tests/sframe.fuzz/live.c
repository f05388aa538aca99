// SPDX-License-Identifier: GPL-3.0-or-later
/* A libFuzzer target: the input is a process's memory, across two pages, for each architecture. */
#include <assert.h>

#include "live/answer.h"

/* Small, so that mutation finds addresses in it. */
#define BASE 0xf80

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void read_input(u64 start, struct memory_page *page, void *context)
{
	const struct code *code = context;

	for (u64 addr = max(start, code->addr); addr < min(start + CODE_PAGE, code->addr + code->size); addr++) {
		page->bytes[addr - start] = code->bytes[addr - code->addr];
		page->mapping = (struct range){ 0, 2 * CODE_PAGE };
		page->is_executable = true;
	}
}

/* The kernel would take it. */
static void check_record(const struct page_record *record, size_t size, void *context)
{
	const u8 *bytes = (const u8 *)(record->checks + record->nr_checks);
	struct sframe_table table;
	unsigned int seen = 0;

	assert(sframe_open_bytes(&table, bytes, (const u8 *)record + size - bytes) == SFRAME_OK);
	for (const struct stacktrace_check *check = record->checks; check < record->checks + record->nr_checks; check++) {
		assert(check == record->checks || check->block >= check[-1].block);
		seen = check > record->checks && check->block == check[-1].block ? seen : 0;
		assert(check->addresses && !(check->addresses & seen));
		seen |= check->addresses;
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct object objects[] = {
		{ .arch = &arch_x86_64, .abi_id = SFRAME_ABI_AMD64, .abi = sframe_abi(SFRAME_ABI_AMD64) },
		{ .arch = &arch_aarch64, .abi_id = SFRAME_ABI_AARCH64_LE, .abi = sframe_abi(SFRAME_ABI_AARCH64_LE) },
	};
	const struct stacktrace_miss misses[] = {
		{ BASE + size / 8 * 4, .hint = BASE + 8 }, { BASE + size - 1, .flags = STACKTRACE_MISS_RETURN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		struct snapshot snapshot = { .read = read_input, .context = &(struct code){ data, BASE, size } };

		answer_misses(&objects[i], &snapshot, misses, ARRAY_SIZE(misses), &(struct page_client){ .take = check_record });
		free_snapshot(&snapshot);
	}
	return 0;
}
