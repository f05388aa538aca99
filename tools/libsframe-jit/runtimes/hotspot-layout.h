/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The little of HotSpot's insides that JVMTI does not tell, mostly from the tables that it exports for debuggers. */
#ifndef JIT_HOTSPOT_LAYOUT_H
#define JIT_HOTSPOT_LAYOUT_H

#include "arch/arch.h"

/* Call this first.  Return the JDK's major version, or 0 if it is no HotSpot. */
int read_hotspot_layout(void *libjvm);

/* Return a flag that is true until the method with CODE is freed; or NULL if this version has none that we know. */
const volatile bool *find_use_flag(const struct code *code);

/* These two make a copy of some code readable as instructions.  The first is for the interpreter, and can fail. */
bool blank_codelet_headers(u8 *bytes, size_t size);
void restore_prologue(u8 *bytes, size_t size);

#endif
