/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Run the kernel's walker in user space, on this process's own stack. */
#ifndef SELF_H
#define SELF_H

#include <link.h>
#include <ucontext.h>

#include "walk/walk.h"

/* Take note of the tables of all that is loaded.  They must not change afterwards. */
void find_tables(void);

/* Instead, give one OBJECT the table at BYTES. */
void add_table(const struct dl_phdr_info *object, const void *bytes, size_t size);

/* From the point where getcontext() filled in CONTEXT, whose frame must still be there. */
struct sframe_arch_regs regs_of(const ucontext_t *context);

/* Memory is read unchecked, so ROOM must end the walk before it can go astray. */
size_t walk_self(const struct sframe_arch_regs *regs, uint64_t *frames, size_t room, struct sframe_walk *walk);

#endif
