/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules for the code that toolchains add without CFI, from its instructions. */
#ifndef STUBS_H
#define STUBS_H

#include "rules.h"

/* The PLT, .init or .fini. */
bool is_stub_section(const struct object *object, const GElf_Shdr *section);

/* Describe SECTION from its start, up to the first instruction that is not known. */
void scan_stubs(const struct object *object, const GElf_Shdr *section, struct function *function);

/* Describe GCC's start-up functions, if they lie from ADDR to at most LIMIT. */
void scan_crtstuff(const struct object *object, u64 addr, u64 limit, struct function *function);

/* For start-up code, which saves registers, takes 160 bytes of stack and undoes both, in a straight line. */
void scan_s390x(const u8 *code, u64 addr, u64 size, struct function *function);

#endif
