/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Generated code of this process, in the form of an object that the table library can work on. */
#ifndef JIT_EXCERPT_H
#define JIT_EXCERPT_H

#include "arch/native.h"
#include "elf/object.h"

static const struct object native_object = NATIVE_OBJECT;

/* It points into itself, so it cannot be moved. */
struct excerpt {
	struct object object;
	GElf_Phdr segment;
	struct problem problem;
};

static inline void make_excerpt(struct excerpt *excerpt, const struct code *code)
{
	struct object *object = &excerpt->object;

	excerpt->segment = (GElf_Phdr){
		.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = code->addr, .p_filesz = code->size,
	};
	*object = native_object;
	object->bytes = code->bytes;
	object->size = code->size;
	object->segments.items = &excerpt->segment;
	object->segments.count = 1;
	object->problem = &excerpt->problem;
}

static inline struct code code_in_place(const void *start, size_t size)
{
	return (struct code){ start, (uintptr_t)start, size };
}

static inline struct range range_of(const struct code *code)
{
	return (struct range){ code->addr, code->addr + code->size };
}

#endif
