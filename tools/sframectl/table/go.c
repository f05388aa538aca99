// SPDX-License-Identifier: GPL-3.0-or-later
/* The layout is that of Go 1.20 and later. */
#include "table/cursor.h"
#include "table/go.h"

#define MAGIC 0xfffffff1

/* Offsets in the header. */
enum { QUANTUM = 6, POINTER_SIZE, NR_FUNCTIONS, TEXT_START = 24, NAMES = 32, VALUES = 56, INDEX = 64,
       HEADER_SIZE = 72 };

/* In a function's record. */
enum { NAME = 4, FRAME_SIZES = 16, FLAGS = 41, RECORD_SIZE = 44 };

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

/* In the runtime's description of the module. */
#define MODULE_TEXT (22 * 8)

#define INDEX_ENTRY_SIZE 8
#define PUSH_RBP 0x55

struct go_table {
	const struct object *object;
	struct cursor whole;
	u64 text, names, values, index, nr_functions;
	unsigned int quantum;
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

static bool open_table(struct go_table *table, const struct links *links)
{
	const struct object *object = links->object;
	const GElf_Shdr *section = find_section(object, ".gopclntab") ?: find_section(object, ".data.rel.ro.gopclntab");
	const GElf_Shdr *module = find_section(object, ".go.module");
	const u8 *bytes = section ? loaded_bytes(object, section->sh_addr, section->sh_size) : NULL;

	if (!bytes || section->sh_size < HEADER_SIZE)
		return false;
	*table = (struct go_table){
		.object = object, .whole = { object->abi, bytes, bytes + section->sh_size, section->sh_addr },
		.quantum = bytes[QUANTUM], .budget = object->size,
	};
	table->nr_functions = number_at(table, NR_FUNCTIONS, 8);
	table->names = number_at(table, NAMES, 8);
	table->values = number_at(table, VALUES, 8);
	table->index = number_at(table, INDEX, 8);

	/* Since Go 1.26 the header has no pointer in it. */
	table->text = pointer_at(links, module ? module->sh_addr + MODULE_TEXT : section->sh_addr + TEXT_START);
	return number_at(table, 0, 4) == MAGIC && bytes[POINTER_SIZE] == SFRAME_WORD_SIZE && table->quantum &&
	       is_code(object, table->text, 1) && table->index < section->sh_size &&
	       table->nr_functions < (section->sh_size - table->index) / INDEX_ENTRY_SIZE;
}

static bool is_named(const struct go_table *table, u64 record, const char *name)
{
	struct cursor cursor = cursor_at(table, table->names + number_at(table, record + NAME, 4));
	struct cursor found = take_block(&cursor, strlen(name) + 1);

	return !cursor.overrun && !memcmp(found.at, name, strlen(name) + 1);
}

/* Go has no callee-saved register but the frame pointer. */
static void add_rule(struct function *function, u64 start, u64 end, const struct sframe_rule *rule)
{
	append_span(function, &(struct span){ start, end, SPAN_RULE, SOURCE_GO, .rule = *rule, .saves = all_lost() });
}

/*
 * From START to END, the frame has SIZE bytes, and before that it had LAST_SIZE.
 * Return false if that is not enough to know.
 */
static bool describe_frame(const struct go_table *table, struct function *function, struct range range, s32 size,
			   s32 last_size, bool is_injected)
{
	const struct sframe_abi *abi = table->object->abi;
	struct sframe_rule rule = entry_rule(abi);
	u32 first_instruction;

	rule.signal = is_injected;
	rule.cfa.offset += size;
	if (size && abi->ra_reg == SFRAME_NO_REG) {
		/* Assembly can make a frame in other ways.  A jump can lead into a frame too. */
		if (!function->spans.count ||
		    (function->spans.count == 1 && *loaded_bytes(table->object, range.start - 1, 1) != PUSH_RBP))
			return false;
		rule.fp = sframe_saved_at(-2 * SFRAME_WORD_SIZE);
	} else if (size) {
		/*
		 * The link register lies at the bottom of the frame.  The next
		 * instruction puts the frame pointer below it.
		 */
		if (is_injected || (last_size && last_size != size))
			return false;
		rule.ra = sframe_saved_at(-size);
		first_instruction = function->spans.count == 1 ? table->quantum : 0;
		add_rule(function, range.start, range.start + first_instruction, &rule);
		range.start += first_instruction;
		rule.fp = sframe_saved_at(-size - SFRAME_WORD_SIZE);
	}
	add_rule(function, range.start, range.end, &rule);
	return true;
}

/*
 * The sizes are pairs of numbers: by how much the size changes, with its sign
 * lowest, and for how long it then holds.
 */
static bool describe_frames(struct go_table *table, u64 record, const struct range *range, struct function *function)
{
	u64 offset = number_at(table, record + FRAME_SIZES, 4), pc = range->start;
	struct cursor sizes = cursor_at(table, table->values + offset);
	s64 size = -1;

	/* A signal handler makes it look as if these had been called. */
	bool is_injected = is_named(table, record, "runtime.asyncPreempt") ||
			   is_named(table, record, "runtime.sigpanic0");

	for (u64 change; offset && (change = take_uleb128(&sizes)) && --table->budget > 0;) {
		u64 length = (u32)take_uleb128(&sizes) * (u64)table->quantum;
		s32 last_size = size < 0 ? 0 : size;

		size += change & 1 ? -(s64)((u32)change >> 1) - 1 : (u32)change >> 1;
		if (size < 0 || size > INT32_MAX / 2 || !length || length > range->end - pc ||
		    !describe_frame(table, function, (struct range){ pc, pc + length }, size, last_size, is_injected))
			return false;
		pc += length;
	}
	return !sizes.overrun && table->budget > 0;
}

static void describe_function(struct go_table *table, u64 record, const struct range *range, struct function *function)
{
	u64 flags = number_at(table, record + FLAGS, 1);

	function->spans.count = 0;

	/* Go's own tracebacks also end at the start of a thread and at a signal handler, which have callers. */
	if (flags & FLAG_TOP_FRAME && !is_named(table, record, "runtime.mstart") &&
	    !is_named(table, record, "runtime.sigtramp"))
		append_span(function, &(struct span){ range->start, range->end, SPAN_OUTERMOST, .source = SOURCE_GO });
	else if (flags & FLAG_WRITES_SP || !describe_frames(table, record, range, function))
		function->spans.count = 0;
}

bool visit_go_functions(const struct links *links, go_visitor *visit, void *context)
{
	struct function function = { 0 };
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
		describe_function(&table, record, &range, &function);
		visit(&range, &function, context);
		reached = range.end;
	}
	free(function.spans.items);
	return !function.spans.failed;
}
