/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tell text that was mapped again in place, as for huge pages, from code that was made at run time. */
#ifndef PROCESS_REMAPPED_H
#define PROCESS_REMAPPED_H

#include "elf/object.h"
#include "process/process.h"

/* Set TEXT_OF in each executable mapping that lies where another file was loaded to have its text. */
void find_remapped_text(struct process *process);

/* What was added to OBJECT's addresses when it was loaded.  FILE is one of its mappings. */
bool find_bias(const struct process *process, const struct mapping *file, const struct object *object, u64 *bias);

#endif
