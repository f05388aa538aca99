/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Write a copy of an object that has a new table. */
#ifndef ELF_REWRITE_H
#define ELF_REWRITE_H

#include "elf/layout.h"

/*
 * FD is an empty file.  LAYOUT is the plan for TABLE, which has as many bytes as
 * that has room for.  Without them, the copy is exact.
 */
bool write_object(const struct object *object, const u8 *table, struct layout *layout, int fd);

#endif
