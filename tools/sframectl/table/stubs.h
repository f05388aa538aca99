/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules for the code that toolchains add without CFI, from its instructions. */
#ifndef TABLE_STUBS_H
#define TABLE_STUBS_H

#include "elf/object.h"

/* The PLT, .init or .fini. */
bool is_stub_section(const struct object *object, const GElf_Shdr *section);

/* Describe SECTION from its start, up to the first instruction that is not known. */
void scan_stubs(const struct object *object, const GElf_Shdr *section, struct function *function);

/* Describe GCC's start-up functions, if they lie from ADDR to at most LIMIT. */
void scan_crtstuff(const struct object *object, u64 addr, u64 limit, struct function *function);

bool is_sigreturn_stub(const struct object *object, u64 start, u64 end);

#endif
