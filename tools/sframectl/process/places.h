/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the file behind a mapping says of the places where walks have ended. */
#ifndef PROCESS_PLACES_H
#define PROCESS_PLACES_H

#include "elf/object.h"
#include "process/process.h"

struct places {
	struct problem problem;
	struct object object;
	bool has_file;		/* False for generated code, and for a file that we cannot read. */
	const struct mapping *mapping;
	u64 bias;		/* Only for text that was mapped again. */
	VECTOR(struct range) go_starts;
};

/* All the functions below work without a file too, and then know of nothing. */
void places_open(struct places *places, const struct process *process, const struct mapping *mapping);
void places_close(struct places *places);

/* Is IP in Go's function that starts the program, or that each goroutine seems to be called from? */
bool is_go_start(const struct places *places, u64 ip);

/*
 * The frame at IP is said to have no caller.  Is that so because the program, a thread
 * or a goroutine began there?  Code that switches stacks says the same of itself.
 */
bool is_start(const struct places *places, u64 ip);

/* The same for an address as OBJECT has it, but without the goroutines. */
bool begins_thread(const struct object *object, u64 addr);

/* The printable name of the function, or NULL. */
char *name_place(const struct places *places, u64 ip);

enum description {
	HAS_RULE,		/* In a table that sframectl makes for the store, or lends. */
	HAS_INEXPRESSIBLE_CFI,
	HAS_GO_CODE,		/* Without a rule.  Go's compiler has no option that would give it one. */
	LACKS_CFI,		/* Though most of the file has that. */
	LACKS_UNWIND_TABLES,
};

/* This analyses the whole file. */
enum description describe_place(const struct places *places, u64 ip);

#endif
