/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tell which loaded sections only headers point to, so that they can have another address. */
#ifndef ELF_MOVABLE_H
#define ELF_MOVABLE_H

#include "elf/object.h"

/* No section that can move needs more. */
#define MOVABLE_ALIGNMENT 64

bool can_move(const struct object *object, const GElf_Shdr *section);

/* The dynamic tag that holds the address of SECTION, or DT_NULL. */
s64 dynamic_tag_of(const struct object *object, const GElf_Shdr *section);

/* The first entry of the dynamic segment with TAG and VALUE, within the file's bytes, or NULL. */
const u8 *find_dynamic_entry(const struct object *object, s64 tag, u64 value);

#endif
