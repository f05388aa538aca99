// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: library FILE, whose table has gaps, and entries that .eh_frame lacks
 * The table library by its one header, with each of its allocations failing in turn.
 */
#include "check.h"
#include "table/table.h"

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__real_reallocarray(void *items, size_t count, size_t size);
void *__wrap_reallocarray(void *items, size_t count, size_t size);

static long nr_allocations, doomed = -1;

void *__wrap_calloc(size_t count, size_t size)
{
	return nr_allocations++ == doomed ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *items, size_t count, size_t size)
{
	return nr_allocations++ == doomed ? NULL : __real_reallocarray(items, count, size);
}

static bool is_right(const struct new_table *table, const struct unwind_info *info)
{
	u8 *bytes = malloc(table_size(table));
	const struct sframe_memory placed = { .bytes = bytes, .addr = 1 << 30, .size = table_size(table) };
	struct audit audit;
	bool right;

	place_table(table, placed.addr, bytes);
	right = audit_table(&audit, info, &placed) && audit_is_clean(&audit) && audit.right && audit.unchecked;
	audit_free(&audit);
	free(bytes);
	return right;
}

static bool makes_better_table(const char *path, struct problem *problem)
{
	struct unwind_info info = { 0 };
	struct new_table table = { 0 }, paged = { 0 };
	struct audit own = { 0 };
	struct object object;
	bool ok = object_open(&object, path, problem) && unwind_info_read(&info, &object) &&
		  audit_table(&own, &info, NULL) && own.disagreements.count &&
		  encode_table(&table, &info, &own.table, TABLE_PLAIN) && is_right(&table, &info) &&
		  encode_table(&paged, &info, &own.table, TABLE_PAGED) && is_right(&paged, &info);

	free_table(&paged);
	free_table(&table);
	audit_free(&own);
	unwind_info_free(&info);
	object_close(&object);
	return ok;
}

int main(int argc, char **argv)
{
	struct problem problem = { 0 };
	long needed, reported = 0;

	require(argc == 2 && elf_version(EV_CURRENT) != EV_NONE);
	check(makes_better_table(argv[1], &problem), "it makes a table that its audit finds right");

	for (needed = nr_allocations, doomed = 0; doomed < needed; doomed++) {
		problem = (struct problem){ 0 };
		nr_allocations = 0;
		reported += !makes_better_table(argv[1], &problem) && !strcmp(problem.text, "out of memory");
	}
	check(needed >= 15, "that takes allocations");
	check_equal(reported, needed, "the failure of each is reported");
	return checks_done();
}
