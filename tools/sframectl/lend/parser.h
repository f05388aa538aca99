/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Make tables for code that may be hostile, in a process that has no privileges. */
#ifndef LEND_PARSER_H
#define LEND_PARSER_H

#include "lend/sandbox.h"

enum parser_task {
	PARSE_WHOLE,
	PARSE_DRAFT_AND_WHOLE,
	PARSE_FOR_STORED,	/* A record without a table, if that from the store is the image's. */
	PARSE_MISSES,		/* The file is a pipe, for messages about a running process. */
};

struct parser_request {
	enum parser_task task;
	uint64_t start, size;	/* Of the image in the file.  Offsets in a record are from its start. */
	uint64_t stored_address;
	struct limits limits;
};

/* Send the messages for FILE to OUTPUT.  LIFELINE is as for enter_sandbox(). */
_Noreturn void run_parser(const struct parser_request *request, int file, int output, int lifeline);

#endif
