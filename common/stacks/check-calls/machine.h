/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What differs between x86-64, aarch64 and s390x.  Each is known on every host. */
#ifndef MACHINE_H
#define MACHINE_H

#include "object.h"

#define MAX_BRANCH_SIZE 7

struct branch {
	enum { DIRECT = 1, THROUGH_SLOT, INDIRECT } kind;
	bool is_call;
	/* So short that parts of other instructions often look like it. */
	bool is_short;
	unsigned int size;
	/* Where it leads, or the address of the slot that says so. */
	uint64_t target;
};

struct machine {
	unsigned int alignment;
	/* The CFA when a function begins. */
	unsigned int sp_register, entry_offset;
	struct branch (*decode)(const struct object *object, uint64_t address, const uint8_t *code);
	uint64_t (*stub_slot)(const struct object *object, uint64_t address, const uint8_t *code);
};

const struct machine *machine_of(const struct object *object);

/* Is there a call or a jump, other than a return, if an instruction begins here? */
bool decode_branch(const struct object *object, uint64_t address, struct branch *branch);

/* The slot that a PLT entry jumps through, or 0. */
uint64_t slot_of_stub(const struct object *object, uint64_t address);

#endif
