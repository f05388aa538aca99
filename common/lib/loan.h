/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Put generated.h's function in a file, and lend a table for that. */
#ifndef LOAN_H
#define LOAN_H

#include <sys/stacktrace.h>

#include "generated.h"

/* Write the text to FD, which is empty, and return FD. */
int write_text(int fd);

/* The result has no table. */
struct generated map_text(int fd);

/* What lend() passes.  It points to static memory, which a test may change until the next call. */
struct stacktrace_loan describe_loan(int fd, uint64_t ticket);

/* These return what the system call does, or a negative errno. */
long open_lender(void);
long begin_loan(int lender, int fd, void *ticket);	/* The headers differ in its type. */
long fill_loan(int lender, const struct stacktrace_loan *loan);

/* Both of the last two. */
long lend(int lender, int fd);

/* For text from map_text(), in this process. */
struct stacktrace_mapping describe_mapping(const struct generated *code);
long begin_mapped_loan(int lender, struct stacktrace_mapping *mapping);
long replace_table(int lender, const struct stacktrace_loan *loan);

/* As lend(), by way of the mapping. */
long lend_mapped(int lender, const struct generated *code);

/* Is it the module that takes loans?  A test then has its own tables from another lender, which has $LENT_BYTES. */
#define BY_MODULE (!getauxval(AT_STACKTRACE_SETUP))

/* A number from the lender's fdinfo. */
long lender_figure(int lender, const char *name);

#endif
