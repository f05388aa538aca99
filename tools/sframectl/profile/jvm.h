/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names for a JVM that the lender does not know, or that has no lender. */
#ifndef PROFILE_JVM_H
#define PROFILE_JVM_H

#include "profile/recording.h"

/* Have each such JVM that is still running write its perf map.  That takes jcmd, and JDK 16 or later. */
void ask_jvms_for_maps(const struct recording *recording);

#endif
