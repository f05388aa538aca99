/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Make up the events that perf has not given.  The stream's visitor gets them at once, as if they had come with SAMPLE. */
#ifndef PROFILE_MADE_UP_H
#define PROFILE_MADE_UP_H

#include "profile/spaces.h"

/*
 * Take from /proc what SPACE lacks.  Its events can have been lost, it can have been born while
 * perf began, or it can have moved its text to anonymous memory.
 */
void make_up_process(const struct stream *stream, const struct event *sample, const struct space *space);

/* perf looks a word up in the perf map only if it lies in an anonymous mapping of code, and the module cannot record one. */
void make_up_names_mapping(const struct stream *stream, const struct event *sample);

#endif
