// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/kernel.h"
#include "lend/parser.h"
#include "store/store.h"
#include "table/table.h"
#include "util/replace.h"

/* At the end, and of a fixed size, since there may be half a record before it. */
void write_problem(int output, const struct problem *problem)
{
	write_all(output, problem->text, sizeof(problem->text));
}

bool read_problem(int output, int wait_status, struct problem *problem)
{
	const off_t size = sizeof(problem->text);

	if (WIFSIGNALED(wait_status))
		return fail(problem, "the work on it ended with the signal '%s'", strsignal(WTERMSIG(wait_status)));
	if (pread(output, problem->text, size, lseek(output, 0, SEEK_END) - size) != size)
		return fail(problem, "the work on it failed");
	problem->text[size - 1] = '\0';
	return false;
}

static bool write_record(int output, const struct object *object, const struct sframe_memory *table)
{
	struct loan_record record = { 0 };

	vector_for_each(segment, &object->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !segment->p_filesz)
			continue;
		if (record.nr_segments == STACKTRACE_MAX_SEGMENTS)
			return fail(object->problem, "more than %d segments of code", STACKTRACE_MAX_SEGMENTS);
		record.segments[record.nr_segments++] = (struct stacktrace_segment){
			segment->p_offset, segment->p_filesz, table->addr - segment->p_vaddr + segment->p_offset
		};
	}
	if (!record.nr_segments)
		return fail(object->problem, "no segment of code");
	return (write_all(output, &record, sizeof(record)) && write_all(output, table->bytes, table->size)) ||
	       fail_errno(object->problem, "cannot hand over its table");
}

static bool write_new_table(int output, const struct unwind_info *info, const struct sframe_table *own)
{
	struct new_table table;
	u8 *bytes;

	if (!encode_table(&table, info, own, TABLE_PAGED))
		return false;
	bytes = malloc(table_size(&table));
	if (!bytes)
		return fail_for_memory(info->object->problem);
	place_table(&table, 0, bytes);
	return write_record(output, info->object, &(struct sframe_memory){ .bytes = bytes, .size = table_size(&table) });
}

/* This is what ld.so goes by. */
static bool is_stored_for(const struct object *object, const struct sframe_memory *table)
{
	struct sframe_key key;

	return store_key(&key, object) && sframe_key_address(&key) == table->addr;
}

/* The process ends with this, so nothing is freed. */
static bool parse(const struct parser_input *input, int output, struct problem *problem)
{
	struct unwind_info info;
	struct object object;
	struct audit own;
	bool has_info, has_own;

	if (!object_open_memory(&object, input->bytes, input->size, problem))
		return false;
	if (input->table.size)
		return is_stored_for(&object, &input->table) && write_record(output, &object, &input->table);

	has_info = unwind_info_read(&info, &object);
	if ((!has_info && !problem->not_for_us) || !audit_table(&own, &info, NULL))
		return false;
	has_own = own.has_table && !own.defect[0];
	if (has_info)
		return write_new_table(output, &info, has_own ? &own.table : NULL);
	return has_own && write_record(output, &object, &own.memory);
}

bool run_parser(const struct parser_input *input, int output, const struct limits *limits, struct problem *problem)
{
	pid_t parser = fork();
	int status;

	if (!parser) {
		if (enter_sandbox(output, limits, problem) && parse(input, output, problem))
			_exit(EXIT_SUCCESS);
		write_problem(output, problem);
		_exit(EXIT_FAILURE);
	}
	if (parser < 0 || waitpid(parser, &status, 0) < 0)
		return fail_errno(problem, "cannot run its parser");
	return !status || read_problem(output, status, problem);
}
