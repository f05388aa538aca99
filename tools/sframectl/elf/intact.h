/* SPDX-License-Identifier: GPL-3.0-or-later */
/* An object's bytes are a mapping of its file, which can be overwritten, or fail to be read. */
#ifndef ELF_INTACT_H
#define ELF_INTACT_H

#include "elf/object.h"

/* From now on, a page that cannot be read is zeros, and does not end the program. */
void survive_lost_pages(void);

/*
 * Ask this of an object before anything that was made of it is kept.  It must have been
 * read in this thread.  A change is the cause of any other problem, and takes its place.
 */
bool object_is_intact(const struct object *object);

#endif
