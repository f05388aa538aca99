// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "lend/code-parser.h"
#include "lend/kernel.h"
#include "lend/message.h"
#include "lend/parser.h"
#include "store/key.h"
#include "table/table.h"

/* Where this process's messages go. */
static int messages;

/* Only the pages that are read take memory.  On tmpfs a hole would too, so none is mapped. */
static void *map_image(int file, const struct parser_request *request, struct problem *problem)
{
	const off_t end = request->start + request->size;
	char *image = mmap(NULL, request->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool ok = image != MAP_FAILED;

	for (off_t data, hole = request->start; ok && hole < end;) {
		data = lseek(file, hole, SEEK_DATA);
		if (data < 0 || data >= end) {
			ok = data >= 0 || errno == ENXIO;
			break;
		}
		hole = lseek(file, data, SEEK_HOLE);
		ok = hole > data;
		data -= data % getpagesize();
		ok = ok && mmap(image + (data - request->start), MIN(hole, end) - data, PROT_READ,
				MAP_PRIVATE | MAP_FIXED, file, data) != MAP_FAILED;
	}
	return ok || fail_errno(problem, "cannot read") ? image : NULL;
}

/* Return a record with SIZE bytes of room for the table that is to lie at ADDRESS, or NULL. */
static struct loan_record *make_record(const struct object *object, u64 address, size_t size)
{
	struct loan_record head = { 0 }, *record;

	vector_for_each(segment, &object->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !segment->p_filesz)
			continue;
		if (head.nr_segments == STACKTRACE_MAX_SEGMENTS) {
			fail(object->problem, "more than %d segments of code", STACKTRACE_MAX_SEGMENTS);
			return NULL;
		}
		head.segments[head.nr_segments++] = (struct stacktrace_segment){
			segment->p_offset, segment->p_filesz, address - segment->p_vaddr + segment->p_offset
		};
	}
	if (!head.nr_segments) {
		fail(object->problem, "no segment of code");
		return NULL;
	}
	record = malloc(sizeof(head) + size);
	if (record)
		*record = head;
	else
		fail_for_memory(object->problem);
	return record;
}

static bool send_record(enum message_kind kind, struct loan_record *record, size_t table_size)
{
	bool ok = record && send_message(messages, &(struct message){ kind, sizeof(*record) + table_size, record });

	free(record);
	return ok;
}

static bool send_new_table(enum message_kind kind, const struct unwind_info *info, const struct sframe_table *own)
{
	struct loan_record *record = NULL;
	struct new_table table;
	bool ok;

	if (encode_table(&table, info, own, TABLE_PAGED))
		record = make_record(info->object, 0, table_size(&table));
	if (record)
		place_table(&table, 0, record->table);
	ok = record && send_record(kind, record, table_size(&table));
	free_table(&table);
	return ok;
}

static bool send_own_table(const struct object *object, const struct sframe_memory *table)
{
	struct loan_record *record = make_record(object, table->addr, table->size);

	if (record)
		memcpy(record->table, table->bytes, table->size);
	return send_record(MESSAGE_MADE, record, table->size);
}

/* Whatever keeps a draft from being made is for the whole table to report. */
static void send_draft(const struct object *object)
{
	struct unwind_info info;

	if (!unwind_info_read_cfi(&info, object) || !send_new_table(MESSAGE_DRAFT, &info, NULL))
		send_message(messages, &(struct message){ .kind = MESSAGE_DRAFT });
	unwind_info_free(&info);
	*object->problem = (struct problem){ 0 };
}

/* The process ends with this, so nothing is freed. */
static bool send_whole_table(const struct object *object)
{
	struct unwind_info info;
	struct audit own;
	bool has_info = unwind_info_read(&info, object), has_own;

	if ((!has_info && !object->problem->not_for_us) || !audit_table(&own, &info, NULL))
		return false;
	has_own = own.has_table && !own.defect[0];
	if (has_info)
		return send_new_table(MESSAGE_MADE, &info, has_own ? &own.table : NULL);
	return has_own && send_own_table(object, &own.memory);
}

/* The key is what ld.so goes by. */
static bool send_stored_segments(const struct object *object, u64 address)
{
	struct sframe_key key;

	return store_key(&key, object) && sframe_key_address(&key) == address &&
	       send_record(MESSAGE_REUSED, make_record(object, address, 0), 0);
}

static bool parse(const struct parser_request *request, void *image, struct problem *problem)
{
	struct object object;

	if (!object_open_memory(&object, image, request->size, problem))
		return false;
	if (request->task == PARSE_FOR_STORED)
		return send_stored_segments(&object, request->stored_address);
	if (request->task == PARSE_DRAFT_AND_WHOLE)
		send_draft(&object);
	return send_whole_table(&object);
}

void run_parser(const struct parser_request *request, int file, int output, int lifeline)
{
	const bool is_live = request->task == PARSE_MISSES;
	struct problem problem = { 0 };
	void *image = is_live ? NULL : map_image(file, request, &problem);

	messages = output;
	volunteer_for_oom_killer();
	if ((!is_live && !image) || !enter_sandbox(is_live ? file : -1, output, lifeline, &request->limits, &problem) ||
	    !(is_live ? parse_misses(file, output, &problem) : parse(request, image, &problem)))
		send_problem(output, &problem);
	_exit(EXIT_SUCCESS);
}
