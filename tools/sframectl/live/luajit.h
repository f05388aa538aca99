/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The frames of LuaJIT's traces on x86-64. */
#ifndef LIVE_LUAJIT_H
#define LIVE_LUAJIT_H

#include "live/solve.h"

/* If ADDR is in one of LuaJIT's areas of code, add the ways for all of that to TOLD, unless it has them. */
void tell_of_traces(const struct graph *graph, u64 addr, told_list *told);

#endif
