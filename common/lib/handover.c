// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "handover.h"

void *map_stored_table(const struct generated *code, size_t size, int *file)
{
	void *table;

	*file = memfd_create("table", 0);
	require(write(*file, code->table, code->table_size) > 0);
	table = mmap(NULL, size, PROT_READ, MAP_PRIVATE, *file, 0);
	require(table != MAP_FAILED);
	return table;
}

long submit_one(int op, struct stacktrace_sframe *entry)
{
	long result = setup(op, entry, 1, (void *)sizeof(*entry), 0);

	return result < 0 ? result : entry->result;
}

long register_stored(const struct generated *code, const void *table, size_t size, size_t offset,
		     size_t text_size)
{
	struct stacktrace_sframe entry = {
		(uintptr_t)table, size, (uintptr_t)code->text + offset, text_size,
		(uintptr_t)code->table - (uintptr_t)table, STACKTRACE_SFRAME_STORED
	};

	return submit_one(STACKTRACE_REGISTER_SFRAME_BATCH, &entry);
}
