/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The perf map of a JVM, which is written only if the environment asks for one. */
#ifndef JIT_HOTSPOT_NAMES_H
#define JIT_HOTSPOT_NAMES_H

#include <jvmti.h>

#include "arch/arch.h"

void open_perf_map(void);
void name_stub(const struct code *code, const char *name);
void name_method(const struct code *code, jvmtiEnv *jvmti, jmethodID method);

#endif
