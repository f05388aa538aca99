/* SPDX-License-Identifier: GPL-3.0-or-later */
/* An object's dynamic segment, and its interpreter. */
#ifndef ELF_DYNAMIC_H
#define ELF_DYNAMIC_H

#include "elf/object.h"

/* Return false at the end of the entries. */
bool dynamic_entry(const struct object *object, size_t index, GElf_Dyn *entry);

/* The value of the first entry with TAG, or 0. */
u64 dynamic_value(const struct object *object, s64 tag);

/* These return NULL unless the file has a whole string there.  STRINGS is the value of DT_STRTAB. */
const char *dynamic_string(const struct object *object, u64 strings, u64 offset);
const char *interpreter_of(const struct object *object);

#endif
