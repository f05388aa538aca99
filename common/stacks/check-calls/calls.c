// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A call leads to a frame if its target is that frame's function, or can jump there.
 * Where the code does not tell, as with a pointer, it may lead anywhere.  Jumps are
 * looked for wherever an instruction could begin, which too can only find too many.
 */
#include <dwarf.h>
#include <stddef.h>

#include "allocate.h"
#include "calls.h"
#include "machine.h"
#include "symbols.h"

struct search {
	struct place callee;
	const struct function *goal;
	unsigned long visit;
};

struct known_link {
	struct place caller, callee;
	enum link link;
};

static bool leads_to_goal(const struct search *search, struct object *object, uint64_t address);

static Dwarf_Frame *cfi_at(const struct object *object, uint64_t address)
{
	Dwarf_Frame *frame;

	return dwarf_cfi_addrframe(object->cfi, address, &frame) ? NULL : frame;
}

/* No tail call is made while the function still has a frame. */
static bool has_frame(const struct object *object, uint64_t address)
{
	const struct machine *machine = machine_of(object);
	Dwarf_Frame *frame = cfi_at(object, address);
	Dwarf_Op *cfa;
	size_t count;
	bool found;

	found = frame && !dwarf_frame_cfa(frame, &cfa, &count) && count &&
		(cfa->atom != DW_OP_bregx || cfa->number != machine->sp_register ||
		 cfa->number2 != machine->entry_offset);
	free(frame);
	return found;
}

bool is_signal_trampoline(struct place place)
{
	Dwarf_Frame *frame = cfi_at(place.object, place.address - 1);
	bool is_signal = false;

	if (frame)
		dwarf_frame_info(frame, NULL, NULL, &is_signal);
	free(frame);
	return is_signal;
}

static bool goal_is_cold_part(const struct search *search)
{
	return search->goal && has_frame(search->callee.object, search->goal->start);
}

static bool slot_leads_to_goal(const struct search *search, const struct object *object,
			       uint64_t slot)
{
	const char *name = import_at(object, slot);
	const struct definition *definition = name ? definitions_of(name) : NULL;

	if (!definition || !search->goal)
		return true;
	/* Lazy binding goes through other entries, and a program's own can stand for a function. */
	if (is_in_plt(search->callee.object, search->callee.address))
		return true;
	for (; definition; definition = definition->next)
		if (definition->is_ifunc ||
		    leads_to_goal(search, definition->object, definition->address))
			return true;
	return false;
}

static bool stub_leads_to_goal(const struct search *search, struct object *object, uint64_t address)
{
	/* Until the entry is bound, it leads to the loader. */
	return search->callee.object->is_loader ||
	       slot_leads_to_goal(search, object, slot_of_stub(object, address));
}

static bool branch_leads_to_goal(const struct search *search, struct object *object,
				 const struct branch *branch)
{
	switch (branch->kind) {
	case DIRECT:
		return leads_to_goal(search, object, branch->target);
	case THROUGH_SLOT:
		return slot_leads_to_goal(search, object, branch->target);
	default:
		return true;
	}
}

static bool jump_leads_to_goal(const struct search *search, struct object *object,
			       const struct function *function, uint64_t address,
			       const struct branch *jump)
{
	if (jump->kind == DIRECT && jump->target >= function->start && jump->target < function[1].start)
		return false;
	if ((jump->kind == DIRECT && !jump->is_short) || !has_frame(object, address))
		return branch_leads_to_goal(search, object, jump);

	/* An interpreter whose CFI begins with its frame jumps to generated code that goes on in that. */
	if (jump->kind == INDIRECT && !search->callee.object->elf && has_frame(object, function->start))
		return true;

	/* A switch can have cases in the function's cold part. */
	return jump->kind == INDIRECT && search->callee.object == object && goal_is_cold_part(search);
}

static bool function_leads_to_goal(const struct search *search, struct object *object,
				   const struct function *function, uint64_t entry)
{
	unsigned int alignment = machine_of(object)->alignment;
	struct branch branch;
	uint64_t address;
	size_t size;

	/* What precedes the first entry of .eh_frame has no known start. */
	address = code_at(object, function->start, &size) ? function->start : entry;
	while (address < function[1].start && code_at(object, address, &size)) {
		bool found = decode_branch(object, address, &branch);

		if (found && !branch.is_call &&
		    jump_leads_to_goal(search, object, function, address, &branch))
			return true;
		address += found && branch.kind == DIRECT && !branch.is_short ? branch.size : alignment;
	}
	return false;
}

static bool leads_to_goal(const struct search *search, struct object *object, uint64_t address)
{
	struct function *function = function_at(object, address);

	if (function == search->goal)
		return true;
	if (is_in_plt(object, address))
		return stub_leads_to_goal(search, object, address);
	if (!function || function->visit == search->visit)
		return false;
	function->visit = search->visit;
	return function_leads_to_goal(search, object, function, address);
}

static enum link find_link(struct place caller, struct place callee)
{
	static unsigned long visits;
	const struct search search = {
		.callee	= callee,
		.goal	= callee.object->elf ? function_at(callee.object, callee.address) : NULL,
		.visit	= ++visits,
	};
	unsigned int alignment = machine_of(caller.object)->alignment;
	enum link link = NO_CALL;
	struct branch call;

	/* On aarch64, perf -g has a leaf's caller one byte short. */
	caller.address += -caller.address % alignment;

	for (unsigned int size = alignment; size <= MAX_BRANCH_SIZE; size += alignment) {
		if (!decode_branch(caller.object, caller.address - size, &call) || !call.is_call ||
		    call.size != size)
			continue;
		if (branch_leads_to_goal(&search, caller.object, &call))
			return CALL;
		link = CALL_TO_ANOTHER;
	}
	return is_signal_trampoline(caller) ? SIGNAL : link;
}

static int compare_links(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct known_link, link));
}

enum link link_between(struct place caller, struct place callee)
{
	static void *known_links;
	struct known_link *known = intern(&known_links, &(struct known_link){ caller, callee, 0 },
					  sizeof(*known), compare_links);

	if (!known->link)
		known->link = find_link(caller, callee);
	return known->link;
}
