// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * HotSpot 21 and 25, whose table gHotSpotVMStructs has the offsets.  An interpreted frame has its method in a slot.
 * A compiled method lists the scopes of its calls, and the size of its frame, which spares the search for a return.
 */
#include "arch/native.h"
#include "runtimes/kinds.h"
#include "util/allocate.h"

/* The value of each is an offset, or the address of a static field. */
enum field {
	VERSION, HEAPS, LOW_BOUND, HIGH_BOUND, INTERPRETER, QUEUE_START, QUEUE_SIZE, ARRAY_LENGTH, ARRAY_DATA,
	HEAP_SPACE, HEAP_MAP, SEGMENT_BITS, SPACE_LOW, SPACE_HIGH, BLOCK_IS_USED,
	BLOB_NAME, FRAME_WORDS, CONST_METHOD, CONSTANTS, NAME_INDEX, HOLDER, CLASS_NAME, SYMBOL_LENGTH, SYMBOL_TEXT,
	METHOD, COMPILE_ID, PCS, NR_COMMON_FIELDS,

	/* 21 has all in the code cache. */
	CODE_BEGIN = NR_COMMON_FIELDS, PCS_END, SCOPES_BEGIN, METADATA,

	/* 25 has moved what is no code. */
	CODE_OFFSET, IMMUTABLE_DATA, SCOPES, MUTABLE_DATA, RELOCATION_SIZE, NR_FIELDS,

	/* Not in that table.  The second is what VERSION points to. */
	POOL_SIZE = NR_FIELDS, RELEASE, NR_FACTS
};

static_assert(NR_FACTS <= ARRAY_SIZE(((struct runtime *)NULL)->layout), "the layout has no room");

static const struct {
	enum field field;
	const char *type, *name;
} wanted[] = {
	{ VERSION, "Abstract_VM_Version", "_vm_major_version" }, { HEAPS, "CodeCache", "_heaps" },
	{ LOW_BOUND, "CodeCache", "_low_bound" }, { HIGH_BOUND, "CodeCache", "_high_bound" },
	{ INTERPRETER, "AbstractInterpreter", "_code" }, { QUEUE_START, "StubQueue", "_stub_buffer" },
	{ QUEUE_SIZE, "StubQueue", "_buffer_limit" }, { ARRAY_LENGTH, "GrowableArrayBase", "_len" },
	{ ARRAY_DATA, "GrowableArray<int>", "_data" }, { HEAP_SPACE, "CodeHeap", "_memory" },
	{ HEAP_MAP, "CodeHeap", "_segmap" }, { SEGMENT_BITS, "CodeHeap", "_log2_segment_size" },
	{ SPACE_LOW, "VirtualSpace", "_low" }, { SPACE_HIGH, "VirtualSpace", "_high" },
	{ BLOCK_IS_USED, "HeapBlock::Header", "_used" }, { BLOB_NAME, "CodeBlob", "_name" },
	{ FRAME_WORDS, "CodeBlob", "_frame_size" }, { CONST_METHOD, "Method", "_constMethod" },
	{ CONSTANTS, "ConstMethod", "_constants" }, { NAME_INDEX, "ConstMethod", "_name_index" },
	{ HOLDER, "ConstantPool", "_pool_holder" }, { CLASS_NAME, "Klass", "_name" },
	{ SYMBOL_LENGTH, "Symbol", "_length" }, { SYMBOL_TEXT, "Symbol", "_body" },
	{ METHOD, "CompiledMethod", "_method" }, { METHOD, "nmethod", "_method" },
	{ COMPILE_ID, "nmethod", "_compile_id" }, { PCS, "nmethod", "_scopes_pcs_offset" },
	{ CODE_BEGIN, "CodeBlob", "_code_begin" }, { PCS_END, "nmethod", "_dependencies_offset" },
	{ SCOPES_BEGIN, "CompiledMethod", "_scopes_data_begin" }, { METADATA, "nmethod", "_metadata_offset" },
	{ CODE_OFFSET, "CodeBlob", "_code_offset" }, { IMMUTABLE_DATA, "nmethod", "_immutable_data" },
	{ SCOPES, "nmethod", "_scopes_data_offset" }, { MUTABLE_DATA, "CodeBlob", "_mutable_data" },
	{ RELOCATION_SIZE, "CodeBlob", "_relocation_size" },
};

struct published_field {
	u64 type, name, declared_type, is_static, offset, address;
};

struct published_type {
	u64 name, superclass, kinds[2], size;
};

/* Where a compiled method has a scope.  That is the one before the place, too. */
struct pc_entry {
	s32 offset, scope, objects, flags;
};

#define MOST_ENTRIES 4096
#define LONGEST_FIELD 32
#define MOST_HEAPS 8
#define FREE_SEGMENT 0xff
#define MOST_HOPS 4096
#define DEEPEST_INLINING 64

/* From an interpreted frame's frame pointer. */
#define CALLERS_SP_SLOT (-SFRAME_WORD_SIZE)
#define METHOD_SLOT (-3 * SFRAME_WORD_SIZE)

/* In a symbol's first word; the rest is its hash, its length and two letters. */
#define SYMBOL_REFERENCES 0xffffULL

/* Return a bit for each that is there. */
static u64 read_fields(u64 *at, const struct image *image)
{
	u64 addr = read_word(image->memory, find_symbol(image, "gHotSpotVMStructs").start), found = 0;
	char type[LONGEST_FIELD], name[LONGEST_FIELD];
	struct published_field entry;
	struct published_type described;

	for (int left = MOST_ENTRIES; left && read_bytes(image->memory, addr, &entry, sizeof(entry)) == sizeof(entry) &&
	     entry.type; left--, addr += sizeof(entry)) {
		read_text(image->memory, entry.type, type, sizeof(type));
		*name = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
			if (strcmp(type, wanted[i].type))
				continue;
			if (!*name)
				read_text(image->memory, entry.name, name, sizeof(name));
			if (strcmp(name, wanted[i].name))
				continue;
			at[wanted[i].field] = (u32)entry.is_static ? entry.address : entry.offset;
			found |= 1ULL << wanted[i].field;
		}
	}

	addr = read_word(image->memory, find_symbol(image, "gHotSpotVMTypes").start);
	for (int left = MOST_ENTRIES; left && !at[POOL_SIZE] &&
	     read_bytes(image->memory, addr, &described, sizeof(described)) == sizeof(described) && described.name;
	     left--, addr += sizeof(described)) {
		read_text(image->memory, described.name, type, sizeof(type));
		at[POOL_SIZE] = strcmp(type, "ConstantPool") ? 0 : described.size;
	}
	return at[POOL_SIZE] ? found : 0;
}

static u64 fields_between(enum field first, enum field end)
{
	return (1ULL << end) - (1ULL << first);
}

static enum runtime_state describe(struct runtime *runtime, const struct image *image,
				   u64 thread_pointer __attribute__((unused)), struct problem *problem)
{
	struct snapshot *memory = image->memory;
	u64 *at = runtime->layout, found = read_fields(at, image), needed = fields_between(0, NR_COMMON_FIELDS);
	const u64 queue = read_word(memory, at[INTERPRETER]), start = read_word(memory, queue + at[QUEUE_START]);

	if (!found || (found >> INTERPRETER & 1 && !start))
		return RUNTIME_STARTING;
	at[RELEASE] = read_number(memory, at[VERSION], 4);
	needed |= at[RELEASE] == 21 ? fields_between(CODE_BEGIN, CODE_OFFSET) : fields_between(CODE_OFFSET, NR_FIELDS);
	if ((at[RELEASE] != 21 && at[RELEASE] != 25) || needed & ~found)
		return not_known(problem, "HotSpot %u", (u32)at[RELEASE]);

	/* Once a class has been unloaded, another's method can be at the same address, or a changed one's. */
	runtime->lent = (struct stacktrace_runtime){
		.hosts = { { start, start + read_number(memory, queue + at[QUEUE_SIZE], 4) } },
		.compiled = { read_word(memory, at[LOW_BOUND]), read_word(memory, at[HIGH_BOUND]) },
		.flags = STACKTRACE_RECORD_IS_FRAME, .function = METHOD_SLOT, .position = METHOD_SLOT,
		.nr_marks = 2, .address_mask = WHOLE_WORD, .marks = {
			PATH(~SYMBOL_REFERENCES, at[CONST_METHOD], at[CONSTANTS], at[HOLDER], at[CLASS_NAME], 0),
			PATH(UINT32_MAX, at[CONST_METHOD], at[NAME_INDEX]),
		},
	};
	return RUNTIME_FOUND;
}

static bool read_symbol(struct snapshot *memory, const u64 *at, u64 symbol, char text[LONGEST_NAME])
{
	const size_t length = min(read_number(memory, symbol + at[SYMBOL_LENGTH], 2), (u64)LONGEST_NAME - 1);

	text[read_bytes(memory, symbol + at[SYMBOL_TEXT], text, length)] = '\0';
	return *text;
}

static void name(const struct runtime *runtime, struct snapshot *memory, u64 method, u64 name, name_list *names)
{
	const u64 *at = runtime->layout;
	const u64 constant = read_word(memory, method + at[CONST_METHOD]), pool = read_word(memory, constant + at[CONSTANTS]);
	const u64 entry = pool + at[POOL_SIZE] + SFRAME_WORD_SIZE * read_number(memory, constant + at[NAME_INDEX], 2);
	char class[LONGEST_NAME], own[LONGEST_NAME];

	if (!read_symbol(memory, at, read_word(memory, read_word(memory, pool + at[HOLDER]) + at[CLASS_NAME]), class) ||
	    !read_symbol(memory, at, read_word(memory, entry), own))
		return;
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';
	add_name(names, name, 1, "%s.%s", class, own);
}

/* A method that has a scope in the page. */
struct known_scope {
	u64 method, name;
};

struct survey {
	const struct runtime *runtime;
	const u64 *at;
	struct snapshot *memory;
	struct page_guide *guide;
	name_list *names;
	VECTOR(struct known_scope) scopes;	/* In step with the guide's. */
};

struct compiled {
	u64 method, code, pcs, pcs_end, scopes, metadata;
};

static u64 word_at(const struct survey *survey, u64 object, enum field field)
{
	return read_word(survey->memory, object + survey->at[field]);
}

static s32 int_at(const struct survey *survey, u64 object, enum field field)
{
	return read_number(survey->memory, object + survey->at[field], 4);
}

/* Return the number of the scope for METHOD within CALLER. */
static u32 add_scope(struct survey *survey, u64 method, u32 caller)
{
	struct page_guide *guide = survey->guide;
	u64 word = 0;

	for (size_t nr = 1; nr < survey->scopes.count; nr++) {
		if (survey->scopes.items[nr].method != method)
			continue;
		if (guide->scopes.items[nr].caller == caller)
			return nr;
		word = survey->scopes.items[nr].name;
	}
	if (!word && (word = name_of_function(survey->runtime, survey->memory, method)))
		name(survey->runtime, survey->memory, method, word, survey->names);
	if (!word || guide->scopes.count == CODE_PAGE)
		return caller;
	*vector_add(&survey->scopes) = (struct known_scope){ method, word };
	*vector_add(&guide->scopes) = (struct stacktrace_scope){ word, caller };
	return guide->scopes.count - 1;
}

/* Each byte is a digit to the base of 64, plus one.  The first that is small ends the number. */
static u32 take_number(struct snapshot *memory, u64 *addr)
{
	enum { FIRST_LARGE = 192, LONGEST = 5 };
	u32 number = 0, byte = FIRST_LARGE;

	for (unsigned int nr = 0; nr < LONGEST && byte >= FIRST_LARGE; nr++) {
		byte = read_number(memory, (*addr)++, 1);
		number += (byte ? byte - 1 : 0) << 6 * nr;
	}
	return number;
}

/* A scope begins with the offset of its caller's, and the number of its method. */
static u32 scope_at(struct survey *survey, const struct compiled *compiled, u32 offset)
{
	u64 methods[DEEPEST_INLINING] = { compiled->method };
	size_t depth = !offset;
	u32 scope = 0;

	while (offset && depth < ARRAY_SIZE(methods)) {
		u64 addr = compiled->scopes + offset;

		offset = take_number(survey->memory, &addr);
		methods[depth++] = read_word(survey->memory,
					     compiled->metadata + SFRAME_WORD_SIZE * (take_number(survey->memory, &addr) - 1ULL));
	}
	while (depth--)
		scope = add_scope(survey, methods[depth], scope);
	return scope;
}

static struct compiled open_compiled(const struct survey *survey, u64 blob)
{
	const u64 method = word_at(survey, blob, METHOD), data = word_at(survey, blob, IMMUTABLE_DATA);

	if (survey->at[RELEASE] == 21)
		return (struct compiled){
			method, word_at(survey, blob, CODE_BEGIN), blob + int_at(survey, blob, PCS),
			blob + int_at(survey, blob, PCS_END), word_at(survey, blob, SCOPES_BEGIN),
			blob + int_at(survey, blob, METADATA),
		};
	return (struct compiled){
		method, blob + int_at(survey, blob, CODE_OFFSET), data + int_at(survey, blob, PCS),
		data + int_at(survey, blob, SCOPES), data + int_at(survey, blob, SCOPES),
		word_at(survey, blob, MUTABLE_DATA) + int_at(survey, blob, RELOCATION_SIZE),
	};
}

/* The first that is for a place beyond ADDR. */
static u64 first_entry_beyond(const struct survey *survey, const struct compiled *compiled, u64 addr)
{
	u64 low = 0, high = compiled->pcs < compiled->pcs_end ? (compiled->pcs_end - compiled->pcs) / sizeof(struct pc_entry) : 0;

	while (low < high) {
		const u64 middle = low + (high - low) / 2;

		if (compiled->code + (s32)read_number(survey->memory, compiled->pcs + middle * sizeof(struct pc_entry), 4) <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return compiled->pcs + low * sizeof(struct pc_entry);
}

/* No other method that is compiled into this place has the same bytes up to its id. */
static void survey_compiled(struct survey *survey, u64 blob, struct range part)
{
	const struct compiled compiled = open_compiled(survey, blob);
	const s32 size = (u16)int_at(survey, blob, FRAME_WORDS) * SFRAME_WORD_SIZE;
	const u8 sp = sframe_abi(NATIVE_ABI)->sp_reg;
	struct stretch stretch = {
		.range.end = max(part.start, compiled.code),
		.witness = blob + survey->at[COMPILE_ID] + 4 - STACKTRACE_CODE_BLOCK,
		.way = { { sp, false, size }, { sp, true, size - SFRAME_WORD_SIZE }, { sp, true, size - 2 * SFRAME_WORD_SIZE } },
	};

	for (u64 addr = first_entry_beyond(survey, &compiled, stretch.range.end); stretch.range.end < part.end;
	     addr += sizeof(struct pc_entry)) {
		struct pc_entry entry = { 0 };
		u64 end;

		if (addr < compiled.pcs_end)
			read_bytes(survey->memory, addr, &entry, sizeof(entry));
		end = entry.scope ? compiled.code + entry.offset : UINT64_MAX;
		if (end <= stretch.range.end)
			end = UINT64_MAX;
		stretch.range = (struct range){ stretch.range.end, min(end, part.end) };
		stretch.way_holds = end <= part.end && size ? AT_LAST_CALL : NOWHERE;
		stretch.scope = survey->names ? scope_at(survey, &compiled, entry.scope) : 0;
		*vector_add(&survey->guide->stretches) = stretch;
	}
}

static void survey_stubs(struct survey *survey, const char *kind, struct range part)
{
	const struct machine machine = { .abi = sframe_abi(NATIVE_ABI) };
	struct stretch stretch = { .range = part };
	const u8 fp = machine.abi->fp_reg;

	if (!strcmp(kind, "Interpreter")) {
		stretch.way_holds = AT_DISPATCHES;
		stretch.way = (struct way_back){ { fp, true, CALLERS_SP_SLOT }, { fp, true, SFRAME_WORD_SIZE }, { fp, true, 0 } };
	} else if (!strcmp(kind, "vtable chunks")) {
		stretch.way_holds = EVERYWHERE;
		stretch.way = way_at_entry(&machine);
	}
	*vector_add(&survey->guide->stretches) = stretch;
}

/* Any other blob stays, so its own addresses can have its name. */
static void survey_block(struct survey *survey, struct range block, struct range part)
{
	const u64 blob = block.start + 2 * survey->at[BLOCK_IS_USED];
	char kind[LONGEST_NAME];

	if (!read_number(survey->memory, block.start + survey->at[BLOCK_IS_USED], 1))
		return;
	read_text(survey->memory, word_at(survey, blob, BLOB_NAME), kind, sizeof(kind));
	if (!strcmp(kind, "nmethod") || !strcmp(kind, "native nmethod")) {
		survey_compiled(survey, blob, part);
		return;
	}
	survey_stubs(survey, kind, part);
	if (survey->names && *kind)
		add_name(survey->names, block.start, block.end - block.start, "%s", kind);
}

/* The map has a byte for each segment, which says how many to go back toward the start of its block. */
static void survey_heap(struct survey *survey, u64 heap)
{
	const u64 space = heap + survey->at[HEAP_SPACE], low = word_at(survey, space, SPACE_LOW);
	const u64 map = word_at(survey, heap + survey->at[HEAP_MAP], SPACE_LOW);
	const u64 end = min(survey->guide->page + CODE_PAGE, word_at(survey, space, SPACE_HIGH));
	const unsigned int bits = max(int_at(survey, heap, SEGMENT_BITS) & 15, 4);

	for (u64 addr = max(survey->guide->page, low), next; addr < end; addr = next) {
		u64 segment = (addr - low) >> bits, back = 0;
		struct range block;

		for (int left = MOST_HOPS; left && (back = read_number(survey->memory, map + segment, 1)) && back != FREE_SEGMENT;
		     left--)
			segment -= back;
		block.start = low + (segment << bits);
		block.end = back ? 0 : block.start + (read_number(survey->memory, block.start, 4) << bits);
		next = min(max(block.end, addr + (1 << bits)), end);
		if (block.end > addr)
			survey_block(survey, block, (struct range){ addr, next });
	}
}

static void guide(const struct runtime *runtime, struct snapshot *memory, struct page_guide *guide, name_list *names)
{
	struct survey survey = { .runtime = runtime, .at = runtime->layout, .memory = memory, .guide = guide, .names = names };
	const u64 heaps = word_at(&survey, 0, HEAPS), list = word_at(&survey, heaps, ARRAY_DATA);

	if (names) {
		*vector_add(&survey.scopes) = (struct known_scope){ 0 };
		*vector_add(&guide->scopes) = (struct stacktrace_scope){ 0 };
	}
	for (int nr = 0; nr < min(int_at(&survey, heaps, ARRAY_LENGTH), MOST_HEAPS); nr++)
		survey_heap(&survey, read_word(memory, list + nr * SFRAME_WORD_SIZE));
	free(survey.scopes.items);
}

const struct runtime_kind hotspot = { "gHotSpotVMStructs", describe, name, guide };
