/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What a parser and its job say to each other, and a job to the lender. */
#ifndef LEND_MESSAGE_H
#define LEND_MESSAGE_H

#include <stddef.h>
#include <stdint.h>

#include "util/problem.h"

/* The first three are a loan_record.  Of those, all but a draft are the last word. */
enum message_kind {
	MESSAGE_DRAFT,		/* From CFI alone; empty if there is none. */
	MESSAGE_MADE,
	MESSAGE_REUSED,
	MESSAGE_MISSES,		/* To a parser: a struct question. */
	MESSAGE_IMAGES,		/* From a parser, nothing; to it, the address at which each mapped file begins. */
	MESSAGE_MEMORY,		/* From a parser, an address; to it, the memory_page. */
	MESSAGE_PAGE,		/* A page_record. */
	MESSAGE_RUNTIME,	/* A struct runtime that has just been sought. */
	MESSAGE_REFUSAL,	/* Why that has no names, as text. */
	MESSAGE_NAMES,		/* From a parser, a name_list; from its job, the keys of those that are written. */
	MESSAGE_WORK,		/* The last word after those: the processor time in seconds, as a double. */
	MESSAGE_PROBLEM,	/* Its text. */
	MESSAGE_NO_MEMORY,
};

struct message {
	enum message_kind kind;
	size_t size;
	void *bytes;
};

bool send_message(int fd, const struct message *message);
void send_problem(int fd, const struct problem *problem);

/*
 * Read a message of at most MOST bytes, from a sender that may be hostile.  Its bytes are to be
 * freed if this succeeds.  One that tells of a problem fails with that.
 */
bool receive_message(int fd, struct message *message, uint64_t most, struct problem *problem);

/* Has all of the next message been written to this file? */
bool has_whole_message(int fd);

#endif
