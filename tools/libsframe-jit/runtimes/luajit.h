/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules for LuaJIT's traces, on x86-64. */
#ifndef JIT_LUAJIT_H
#define JIT_LUAJIT_H

#include "pieces.h"
#include "table/eh-frame.h"

/* Is the one FDE of FRAMES, which were read from EH_FRAME, what LuaJIT registers for an area of traces? */
bool is_luajit_area(const struct eh_frame *frames, const void *eh_frame);

void describe_traces(struct pieces *pieces, const struct code *code);

#endif
