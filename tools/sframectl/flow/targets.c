// SPDX-License-Identifier: GPL-3.0-or-later
#include <fnmatch.h>

#include "flow/targets.h"

#define LONGEST_STUB 6
#define LONGEST_DEAD_END 8

/* An index need not begin at 0, so a table's address can lie this many elements before it. */
#define MOST_UNUSED_ELEMENTS 4

/* The analysis finds out about other functions from the code that follows their calls. */
static const char *const never_return[] = {
	"_Exit", "_Unwind_Resume", "_ZSt9terminatev", "__assert_fail", "__chk_fail", "__cxa_bad_cast",
	"__cxa_bad_typeid", "__cxa_call_terminate", "__cxa_call_unexpected", "__cxa_rethrow", "__cxa_throw",
	"__cxa_throw_bad_array_new_length", "__longjmp_chk", "__stack_chk_fail", "_exit", "_longjmp", "abort", "err",
	"errx", "exit", "longjmp", "pthread_exit", "quick_exit", "siglongjmp", "thrd_exit", "verr", "verrx",
};

static int compare_name(const void *key, const void *item)
{
	return strcmp(key, *(const char *const *)item);
}

static bool is_known_not_to_return(const char *name)
{
	return bsearch(name, never_return, ARRAY_SIZE(never_return), sizeof(*never_return), compare_name) ||
	       !fnmatch("_ZSt[0-9][0-9]__throw_*", name, 0) || !fnmatch("_ZSt21__glibcxx_assert_fail*", name, 0);
}

struct summary summary_by_abi(const struct machine *machine)
{
	return (struct summary){ .preserved = preserved_by_abi(machine), .may_return = true };
}

struct summary summary_through(const struct survey *survey, struct value target)
{
	struct summary summary = summary_by_abi(&survey->workshop->machine);
	const char *name = target.kind == VALUE_FROM_ADDRESS ? imported_name(&survey->workshop->links, target.name) :
			   NULL;

	summary.may_return = !name || !is_known_not_to_return(name);
	return summary;
}

bool is_in_plt(const struct survey *survey, u64 addr)
{
	return addr - survey->workshop->plt.start < survey->workshop->plt.end - survey->workshop->plt.start;
}

/* Where the stub at ADDR jumps. */
static struct value follow_stub(struct workshop *workshop, u64 addr)
{
	struct state state;

	state_at_entry(&workshop->machine, &state);
	for (int i = 0; i < LONGEST_STUB && addr < workshop->plt.end; i++) {
		const struct code code = loaded_code(workshop->object, addr, workshop->plt.end - addr);
		struct instruction instruction;
		struct value target;

		if (!code.size || !workshop->machine.set->decode(workshop->decoder, &code, &instruction))
			break;
		target = execute(&workshop->machine, &state, &instruction, 0);
		if (instruction.flow != FLOW_NEXT)
			return target;
		addr += instruction.size;
	}
	return UNKNOWN;
}

struct summary summary_at(const struct survey *survey, u64 addr)
{
	const struct claim *claim = claim_at(survey, addr);
	struct summary summary = summary_by_abi(&survey->workshop->machine);

	if (is_in_plt(survey, addr))
		return summary_through(survey, follow_stub(survey->workshop, addr));
	if (claim) {
		const struct traced_function *function = &survey->functions.items[claim->function];

		/* The part of another function that it shares may not be all of it. */
		summary = function->summary;
		summary.may_return |= function->start != addr;
	}
	summary.may_return &= summary.does_return || !(marks_at(survey, addr) & MARK_CALLED_LAST);
	return summary;
}

bool is_dead_end(const struct survey *survey, u64 addr)
{
	const struct workshop *workshop = survey->workshop;
	struct outline outline = { 0 };

	for (int i = 0; i < LONGEST_DEAD_END && outline.flow == FLOW_NEXT; i++, addr += outline.size) {
		const struct code code = code_from(survey, addr);

		if (!marks_at(survey, addr) || !workshop->machine.set->skim(workshop->decoder, &code, &outline))
			return false;
	}
	return outline.flow == FLOW_TRAP ||
	       (outline.flow == FLOW_CALL && outline.is_direct && !summary_at(survey, outline.target).may_return);
}

struct jump_table open_jump_table(const struct survey *survey, struct value element)
{
	u64 start = element.name;

	return (struct jump_table){ survey, element, start, next_data_address(survey, start) };
}

static u64 read_case(const struct jump_table *table)
{
	const struct workshop *workshop = table->survey->workshop;
	unsigned int width = table->element.width, unused_bits = 64 - 8 * width;
	const u8 *bytes = loaded_bytes(workshop->object, table->at, width);
	u64 element;

	if (!bytes)
		return 0;
	if (width == SFRAME_WORD_SIZE && !table->element.offset)
		return pointer_at(&workshop->links, table->at);
	element = sframe_load(workshop->machine.abi, bytes, width);
	if (table->element.is_signed)
		element = (s64)(element << unused_bits) >> unused_bits;
	return (element << table->element.shift) + table->element.offset;
}

bool next_case(struct jump_table *table, u64 *target)
{
	unsigned int width = table->element.width;

	while (table->at + width <= table->end && --table->survey->workshop->budget > 0) {
		u16 marks;

		*target = read_case(table);
		table->at += width;
		marks = marks_at(table->survey, *target);
		if (!(marks & MARK_INSTRUCTION) && table->at - table->element.name > MOST_UNUSED_ELEMENTS * width)
			break;

		/* A case that the one before falls into is reached that way. */
		if (marks & (MARK_AFTER_END | MARK_AFTER_CALL | MARK_JUMPED_TO) && !(marks & MARK_ENTRY))
			return true;
	}
	return false;
}
