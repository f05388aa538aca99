/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules for HotSpot's interpreter, compiled methods and stubs, on x86-64.  See hooks.h. */
#ifndef JIT_HOTSPOT_H
#define JIT_HOTSPOT_H

void follow_hotspot(void *libjvm);

#endif
