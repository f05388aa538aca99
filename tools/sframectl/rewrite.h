/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Write a copy of an object that has a new table. */
#ifndef REWRITE_H
#define REWRITE_H

#include "encode.h"
#include "layout.h"

/* FD is an empty file.  LAYOUT is the plan for TABLE; without them, the copy is exact. */
bool write_object(const struct object *object, const struct new_table *table, struct layout *layout, int fd);

#endif
