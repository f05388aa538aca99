/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What "sframectl record" says at its end. */
#ifndef COMMANDS_VERDICT_H
#define COMMANDS_VERDICT_H

#include "profile/profile.h"
#include "profile/session.h"

/* How good the profile in PATH is, and the one command that would do most to improve it. */
void give_verdict(const struct profile *profile, const struct session *session, const char *path);

/* This returns false. */
bool fail_for_no_samples(const struct session *session, struct problem *problem);

#endif
