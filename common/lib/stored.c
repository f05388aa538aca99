// SPDX-License-Identifier: GPL-3.0-or-later
#include <fcntl.h>
#include <unistd.h>

#include "check.h"
#include "stored.h"

long submit_one(int op, struct stacktrace_sframe *entry)
{
	long result = setup(op, entry, 1, (void *)sizeof(*entry), 0);

	return result < 0 ? result : entry->result;
}

long unregister_stored(const void *text)
{
	struct stacktrace_sframe entry = { .text_start = (uintptr_t)text, .flags = STACKTRACE_SFRAME_STORED };

	return submit_one(STACKTRACE_UNREGISTER_SFRAME_BATCH, &entry);
}

void write_stored_table(const struct generated *code, int directory, const char *name)
{
	int file = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	require(write(file, code->table, code->table_size) == (ssize_t)code->table_size && !close(file));
}

long register_stored(const struct generated *code, int directory, const char *name, size_t offset, size_t text_size)
{
	struct stacktrace_held entry = {
		(uintptr_t)name, (uintptr_t)code->text + offset, text_size, (uintptr_t)code->table
	};
	long result = setup(STACKTRACE_HOLD_SFRAME_BATCH, &entry, 1, (void *)sizeof(entry), directory);

	return result < 0 ? result : entry.result;
}
