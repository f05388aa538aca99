/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Keep rules for code of which a compiler publishes nothing, by looking at what has changed.  See hooks.h. */
#ifndef JIT_WATCH_H
#define JIT_WATCH_H

#include "arch/arch.h"

void look_at_code(const void *start, size_t size);
void forget_code(const void *start, size_t size);
void add_arena(const void *start, size_t size);
void look_at_arenas(void);

/* LuaJIT is going to put traces into AREA. */
void watch_traces(struct range area);

#endif
