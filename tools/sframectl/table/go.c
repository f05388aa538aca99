// SPDX-License-Identifier: GPL-3.0-or-later
/* The layout is that of Go 1.20 and later. */
#include "arch/pattern.h"
#include "table/cursor.h"
#include "table/go.h"

#define MAGIC 0xfffffff1

/* Offsets in the header. */
enum { QUANTUM = 6, POINTER_SIZE, NR_FUNCTIONS, NAMES = 32, VALUES = 56, INDEX = 64, HEADER_SIZE = 72 };

/* In a function's record. */
enum { NAME = 4, FRAME_SIZES = 16, FLAGS = 41, RECORD_SIZE = 44 };

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

/*
 * In the runtime's description of the module.  It begins with a pointer to the header, and then
 * has a slice for each part of the table, whose length and capacity are the same.
 */
enum { MODULE_NAMES = 8, MODULE_INDEX = 128, MODULE_END_OF_CODE = 168, MODULE_TEXT = 176, MODULE_SIZE = 184 };
enum { SLICE_LENGTH = 8, SLICE_CAPACITY = 16 };

#define INDEX_ENTRY_SIZE 8
#define LONGEST_NAME 4096

struct go_table {
	const struct object *object;
	struct cursor whole;
	u64 text, names, values, index, nr_functions;
	unsigned int quantum;
	struct sframe_anchor goroutine;		/* Empty until it is known. */
	s64 budget;		/* Functions can share their values, which then must not be read without end. */
};

static struct cursor cursor_at(const struct go_table *table, u64 offset)
{
	struct cursor cursor = table->whole;

	take_block(&cursor, offset);
	return cursor;
}

static u64 number_at(const struct go_table *table, u64 offset, unsigned int size)
{
	struct cursor cursor = cursor_at(table, offset);

	return take_unsigned(&cursor, size);
}

/* The length of the slice at BYTES if it is full, or 0.  That needs no relocation. */
static u64 full_length(const struct object *object, const u8 *bytes)
{
	u64 length = sframe_load(object->abi, bytes + SLICE_LENGTH, 8);

	return length == sframe_load(object->abi, bytes + SLICE_CAPACITY, 8) ? length : 0;
}

/* Does the data at MODULE describe a table, with NR_ENTRIES in its index? */
static bool open_module(struct go_table *table, const struct links *links, u64 module, u64 nr_entries)
{
	const struct object *object = links->object;
	const u64 header = pointer_at(links, module);
	const GElf_Phdr *load = find_load(object, header, HEADER_SIZE);
	const u8 *bytes = loaded_bytes(object, header, HEADER_SIZE);
	u64 size;

	if (!load)
		return false;
	size = load->p_vaddr + load->p_filesz - header;
	*table = (struct go_table){
		.object = object, .whole = { object->abi, bytes, bytes + size, header }, .quantum = bytes[QUANTUM],
		.text = pointer_at(links, module + MODULE_TEXT), .budget = object->size,
	};
	table->nr_functions = number_at(table, NR_FUNCTIONS, 8);
	table->names = number_at(table, NAMES, 8);
	table->values = number_at(table, VALUES, 8);
	table->index = number_at(table, INDEX, 8);

	/* A linker that has put stubs between the parts of a huge text has made the offsets wrong. */
	return number_at(table, 0, 4) == MAGIC && bytes[POINTER_SIZE] == SFRAME_WORD_SIZE && table->quantum &&
	       table->nr_functions + 1 == nr_entries && is_code(object, table->text, 1) && table->index < size &&
	       table->nr_functions < (size - table->index) / INDEX_ENTRY_SIZE &&
	       table->text + number_at(table, table->index + table->nr_functions * INDEX_ENTRY_SIZE, 4) ==
	       pointer_at(links, module + MODULE_END_OF_CODE);
}

static bool search_for_module(struct go_table *table, const struct links *links, u64 addr, u64 size)
{
	const struct object *object = links->object;
	const u8 *bytes = loaded_bytes(object, addr, size);

	for (u64 at = -addr % SFRAME_WORD_SIZE; bytes && at + MODULE_SIZE <= size; at += SFRAME_WORD_SIZE) {
		u64 nr_entries = full_length(object, bytes + at + MODULE_INDEX);

		if (nr_entries && full_length(object, bytes + at + MODULE_NAMES) &&
		    open_module(table, links, addr + at, nr_entries))
			return true;
	}
	return false;
}

/*
 * Before Go 1.26, linkers can merge the table into another section, so it is found as the runtime
 * finds it.  The description of the module is among the variables that the collector ignores.
 */
static bool open_table(struct go_table *table, const struct links *links)
{
	const struct object *object = links->object;
	const GElf_Shdr *section = find_section(object, ".go.module") ?: find_section(object, ".noptrdata");
	u64 room = object->size;

	if (object->sections.count)
		return section && search_for_module(table, links, section->sh_addr, section->sh_size);

	/* Segments can overlap, so the file's size bounds the work. */
	vector_for_each(segment, &object->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) || segment->p_filesz > room)
			continue;
		room -= segment->p_filesz;
		if (search_for_module(table, links, segment->p_vaddr, segment->p_filesz))
			return true;
	}
	return false;
}

/* Functions can share a name, so the search for its end has a limit. */
static const char *name_of(const struct go_table *table, u64 record)
{
	const struct cursor cursor = cursor_at(table, table->names + number_at(table, record + NAME, 4));

	return !cursor.overrun && memchr(cursor.at, '\0', min((size_t)(cursor.end - cursor.at), (size_t)LONGEST_NAME)) ?
	       (const char *)cursor.at : NULL;
}

static bool is_named(const struct go_table *table, u64 record, const char *name)
{
	return !strcmp(name_of(table, record) ?: "", name);
}

/* Go has no callee-saved register but the frame pointer. */
static void add_rule(struct function *function, u64 start, u64 end, const struct sframe_rule *rule)
{
	append_span(function, &(struct span){ start, end, SPAN_RULE, SOURCE_GO, .rule = *rule, .saves = all_lost() });
}

/* The frame has SIZE bytes in RANGE, and had LAST_SIZE before. */
struct stage {
	struct range range;
	s32 size, last_size;
	bool is_injected;	/* A signal handler makes it look as if the function had been called. */
	bool opens_frame;	/* It is the first with a size. */
};

/* Return false if that is not enough to know: assembly can make a frame in other ways. */
static bool describe_x86_64(const struct object *object, const struct stage *stage, struct sframe_rule rule,
			    struct function *function)
{
	const u64 start = stage->range.start;
	const struct code code = loaded_code(object, start - 1, stage->range.end - start + 1);
	const u32 top = (u32)stage->size - SFRAME_WORD_SIZE;
	u64 saved = start;

	/* push %rbp has opened the frame; or, in Go 1.20, a mov is about to put %rbp at its top. */
	if (stage->opens_frame && (top || !SEARCH(&code, 0, 0, 0x55))) {
		u64 end = !top ? SEARCH(&code, 1, 1, 0x48, 0x89, 0x2c, 0x24) :
			  top <= INT8_MAX ? SEARCH(&code, 1, 1, 0x48, 0x89, 0x6c, 0x24, top) :
			  SEARCH(&code, 1, 1, 0x48, 0x89, 0xac, 0x24, (u8)top, (u8)(top >> 8), (u8)(top >> 16),
				 top >> 24);

		if (!end)
			return false;
		saved = code.addr + end;
	}
	add_rule(function, start, saved, &rule);
	if (stage->size)
		rule.fp = sframe_saved_at(-2 * SFRAME_WORD_SIZE);
	add_rule(function, saved, stage->range.end, &rule);
	return true;
}

/* The link register lies at the bottom of the frame.  The next instruction puts the frame pointer below it. */
static void describe_aarch64(const struct stage *stage, struct sframe_rule rule, struct function *function)
{
	const u64 saved = stage->range.start + (stage->opens_frame ? 4 : 0);

	/* The handler has saved the link register in 16 more bytes. */
	rule.cfa.offset += stage->is_injected ? 16 : 0;
	if (stage->size)
		rule.ra = sframe_saved_at(-rule.cfa.offset);
	add_rule(function, stage->range.start, saved, &rule);
	if (stage->size)
		rule.fp = sframe_saved_at(-rule.cfa.offset - SFRAME_WORD_SIZE);
	add_rule(function, saved, stage->range.end, &rule);
}

/* The same, without a frame pointer.  The compiler stores %r14 before it opens the frame, and again after. */
static bool describe_s390x(const struct object *object, const struct stage *stage, struct sframe_rule rule,
			   struct function *function)
{
	const struct code code = loaded_code(object, stage->range.start, stage->range.end - stage->range.start);

	if (stage->opens_frame && !stage->is_injected && !SEARCH(&code, 0, 0, 0xe3, 0xe0, 0xf0, 0x00, 0x00, 0x24))
		return false;
	rule.cfa.offset += stage->is_injected ? SFRAME_WORD_SIZE : 0;
	if (stage->size)
		rule.ra = sframe_saved_at(-rule.cfa.offset);
	add_rule(function, stage->range.start, stage->range.end, &rule);
	return true;
}

static bool describe_stage(const struct object *object, const struct stage *stage, struct function *function)
{
	struct sframe_rule rule = entry_rule(object->abi);

	rule.signal = stage->is_injected;
	rule.cfa.offset += stage->size;
	if (stage->size % SFRAME_WORD_SIZE || (stage->size && !function->spans.count))
		return false;
	if (object->abi_id == SFRAME_ABI_AMD64)
		return describe_x86_64(object, stage, rule, function);

	/* In a frame that changes its size, the link register is no longer at the bottom. */
	if (stage->size && stage->last_size && stage->size != stage->last_size)
		return false;
	if (object->abi_id == SFRAME_ABI_S390X)
		return describe_s390x(object, stage, rule, function);
	describe_aarch64(stage, rule, function);
	return true;
}

/*
 * The sizes are pairs of numbers: by how much the size changes, with its sign
 * lowest, and for how long it then holds.
 */
static bool describe_frames(struct go_table *table, u64 record, const struct range *range, struct function *function)
{
	u64 offset = number_at(table, record + FRAME_SIZES, 4);
	struct cursor sizes = cursor_at(table, table->values + offset);
	struct stage stage = {
		.range.end = range->start,
		.is_injected = is_named(table, record, "runtime.asyncPreempt") ||
			       is_named(table, record, "runtime.sigpanic") ||
			       is_named(table, record, "runtime.sigpanic0"),
	};
	s64 size = -1;

	for (u64 change; offset && (change = take_uleb128(&sizes)) && --table->budget > 0;) {
		u64 length = (u32)take_uleb128(&sizes) * (u64)table->quantum;

		size += change & 1 ? -(s64)((u32)change >> 1) - 1 : (u32)change >> 1;

		/* Its last instructions have also released what the handler pushed, and get no rule. */
		if (size < 0 && stage.is_injected)
			break;
		if (size < 0 || size > INT32_MAX / 2 || !length || length > range->end - stage.range.end)
			return false;
		stage.range = (struct range){ stage.range.end, stage.range.end + length };
		stage.last_size = stage.size;
		stage.size = size;
		stage.opens_frame = size && function->spans.count == 1;
		if (!describe_stage(table->object, &stage, function))
			return false;
	}
	return !sizes.overrun && table->budget > 0;
}

/* In a goroutine: its thread, and the stack pointer and the address at which it has stopped. */
enum { G_THREAD = 0x30, G_SP = 0x38, G_PC = 0x40 };

#define LONGEST_SWITCH 256

/* systemstack() loads the running goroutine, and compares that with the thread's own. */
static void find_goroutine(struct go_table *table, const struct code *code)
{
	const u64 running = SEARCH(code, 0, code->size, 0x64, 0x48, 0x8b, 0x04, 0x25, ANY4);
	const u64 running_in_pie = SEARCH(code, 0, code->size, 0x48, 0xc7, 0xc1, ANY4, 0x64, 0x48, 0x8b, 0x01);
	const u64 own = SEARCH(code, 0, code->size, 0x48, 0x3b, 0x83, ANY4);

	if ((running || running_in_pie) && own)
		table->goroutine = (struct sframe_anchor){ SFRAME_THREAD_REG, 3, {
			get_unaligned_le32(code->bytes + (running ? running - 4 : running_in_pie - 8)), G_THREAD,
			get_unaligned_le32(code->bytes + own - 4)
		} };
}

/*
 * Once morestack() has loaded the thread's stack pointer, it works for the goroutine that has called it.  mcall()
 * works for none, and the others that switch keep the chain of frame pointers whole.
 */
static void describe_switch(struct go_table *table, u64 record, const struct range *range, struct function *function)
{
	const struct code code = loaded_code(table->object, range->start, min(range->end - range->start, (u64)LONGEST_SWITCH));
	const u64 start = code.addr + SEARCH(&code, 0, code.size, 0x48, 0x8b, 0x63, G_SP);
	const struct sframe_rule rule = {
		.cfa = { SFRAME_FROM_REG, SFRAME_ANCHOR_REG, G_SP, true }, .ra = { SFRAME_FROM_REG, SFRAME_ANCHOR_REG, G_PC, true },
		.anchor = table->goroutine,
	};

	if (is_named(table, record, "runtime.systemstack"))
		find_goroutine(table, &code);
	else if (start > code.addr && is_named(table, record, "runtime.morestack") && rule.anchor.nr_loads)
		add_rule(function, start, range->end, &rule);
}

static void describe_function(struct go_table *table, u64 record, const struct range *range, struct function *function)
{
	u64 flags = number_at(table, record + FLAGS, 1);

	function->spans.count = 0;

	/* Go's own tracebacks also end at the start of a thread and at a signal handler, which have callers. */
	if (flags & FLAG_TOP_FRAME && !is_named(table, record, "runtime.mstart") &&
	    !is_named(table, record, "runtime.sigtramp"))
		append_span(function, &(struct span){ range->start, range->end, SPAN_OUTERMOST, .source = SOURCE_GO });
	else if (flags & FLAG_WRITES_SP && table->object->abi_id == SFRAME_ABI_AMD64)
		describe_switch(table, record, range, function);
	else if (flags & FLAG_WRITES_SP || !describe_frames(table, record, range, function))
		function->spans.count = 0;
}

bool visit_go_functions(const struct links *links, go_visitor *visit, void *context)
{
	struct go_function go = { 0 };
	struct go_table table;

	if (!open_table(&table, links))
		return true;
	for (u64 nr = 0, reached = 0; nr < table.nr_functions; nr++) {
		u64 entry = table.index + nr * INDEX_ENTRY_SIZE, record = table.index + number_at(&table, entry + 4, 4);
		const struct range range = {
			table.text + number_at(&table, entry, 4),
			table.text + number_at(&table, entry + INDEX_ENTRY_SIZE, 4),
		};

		/* The linker lists the C functions of a program that it links itself, with no frame sizes. */
		if (range.start < reached || range.start >= range.end ||
		    cursor_at(&table, record + RECORD_SIZE).overrun ||
		    !is_code(table.object, range.start, range.end - range.start))
			continue;
		go.range = range;
		go.name = name_of(&table, record);
		describe_function(&table, record, &range, &go.function);
		visit(&go, context);
		reached = range.end;
	}
	free(go.function.spans.items);
	return !go.function.spans.failed;
}
