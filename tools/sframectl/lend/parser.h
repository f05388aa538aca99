/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Make the loan_record of a file that may be hostile, in a process that has no privileges. */
#ifndef LEND_PARSER_H
#define LEND_PARSER_H

#include "elf/object.h"
#include "lend/sandbox.h"

struct parser_input {
	void *bytes;
	size_t size;
	struct sframe_memory table;	/* The file's table, if the store has it; else of no size. */
};

/* Write the record to OUTPUT, which is an empty file. */
bool run_parser(const struct parser_input *input, int output, const struct limits *limits, struct problem *problem);

/* A process that fails leaves the reason in its output, which these two write and read. */
void write_problem(int output, const struct problem *problem);
bool read_problem(int output, int wait_status, struct problem *problem);

#endif
