/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The ABI of stacktrace_setup(2).
 * See Documentation/userspace-api/stacktrace_setup.rst.
 */
#ifndef _UAPI_LINUX_STACKTRACE_H
#define _UAPI_LINUX_STACKTRACE_H

#include <linux/types.h>

/*
 * Auxiliary-vector tag whose value is the number of the system call.  The
 * number is provisional: take it from there, and make no call without it.
 */
#define AT_STACKTRACE_SETUP			0x53465231

#define STACKTRACE_REGISTER_SFRAME		1
#define STACKTRACE_UNREGISTER_SFRAME		2
#define STACKTRACE_REGISTER_SFRAME_BATCH	3
#define STACKTRACE_UNREGISTER_SFRAME_BATCH	4
#define STACKTRACE_OPEN_LENDER			5
#define STACKTRACE_BEGIN_LOAN			6
#define STACKTRACE_LEND_SFRAME			7
#define STACKTRACE_AWAIT_WALK			8
#define STACKTRACE_HOLD_SFRAME_BATCH		9
#define STACKTRACE_BEGIN_MAPPED_LOAN		10
#define STACKTRACE_READ_MISSES			11
#define STACKTRACE_LEND_CODE			12
#define STACKTRACE_LEND_RUNTIME			13

/* For unregistering: the range is that of a stored table, and is named by its text. */
#define STACKTRACE_SFRAME_STORED		(1U << 0)

/* A JIT compiler's table: it is copied, and stays until another takes its place. */
#define STACKTRACE_SFRAME_GENERATED		(1U << 1)

/* Accepted with that flag, and makes no difference. */
#define STACKTRACE_SFRAME_EXTENDS		(1U << 2)

/**
 * struct stacktrace_sframe - one entry of a batch
 * @table_start:  address of the SFrame table
 * @table_length: its length in bytes, which may include padding
 * @text_start:   address of the code that it describes
 * @text_length:  its length in bytes
 * @bias:         added to each function address that the table yields where
 *                it lies; 0 for a table that was loaded with its code
 * @flags:        0, or STACKTRACE_SFRAME_* flags
 * @result:       set by the kernel to 0 or a negative errno
 *
 * The caller passes the size of the structure, so it can grow at the end.
 */
struct stacktrace_sframe {
	__u64	table_start;
	__u64	table_length;
	__u64	text_start;
	__u64	text_length;
	__s64	bias;
	__u32	flags;
	__s32	result;
};

#define STACKTRACE_SFRAME_SIZE_VER0		48

/* Where a stored table is said to start.  It is not in the process's memory. */
#define STACKTRACE_HELD_TABLE			0xff80000000000000ULL

/**
 * struct stacktrace_held - one entry of a batch of stored tables, which are files
 * @name:        address of the name of the file, which is nothing but an SFrame table
 * @text_start:  address of the code that it describes
 * @text_length: its length in bytes
 * @table_place: where the table would have to lie, for the function addresses that
 *               it yields to be right
 * @flags:       0
 * @result:      set by the kernel to 0 or a negative errno
 *
 * The caller passes the size of the structure, so it can grow at the end.
 */
struct stacktrace_held {
	__u64	name;
	__u64	text_start;
	__u64	text_length;
	__u64	table_place;
	__u32	flags;
	__s32	result;
};

#define STACKTRACE_HELD_SIZE_VER0		40

/**
 * struct stacktrace_segment - a part of a file that a lent table describes
 * @offset:       where in the file it starts
 * @length:       its length in bytes
 * @table_offset: where the table would have to lie, as an offset into the file,
 *                for the function addresses that it yields to be offsets too
 */
struct stacktrace_segment {
	__u64	offset;
	__u64	length;
	__s64	table_offset;
};

/**
 * struct stacktrace_loan - a table for a file
 * @ticket:       what %STACKTRACE_BEGIN_LOAN gave for the file
 * @table_start:  address of the SFrame table, which is copied
 * @table_length: its length in bytes
 * @segments:     address of an array of &struct stacktrace_segment
 * @nr_segments:  their number, from 1 to %STACKTRACE_MAX_SEGMENTS
 * @fd:           the file
 *
 * The caller passes the size of the structure, so it can grow at the end.
 */
struct stacktrace_loan {
	__u64	ticket;
	__u64	table_start;
	__u64	table_length;
	__u64	segments;
	__u32	nr_segments;
	__s32	fd;
};

#define STACKTRACE_LOAN_SIZE_VER0		40
#define STACKTRACE_MAX_SEGMENTS			16

/* For STACKTRACE_LEND_SFRAME: if the loan has a table, this one takes its place. */
#define STACKTRACE_LOAN_REPLACE			(1U << 0)

/* For struct stacktrace_mapping: only say whether it needs a loan, and whose that would be. */
#define STACKTRACE_MAPPING_DRY_RUN		(1U << 0)

/**
 * struct stacktrace_mapping - a mapping of code, for whose file a loan is to begin
 * @start:  its first address
 * @end:    its end, which is exclusive
 * @pid:    a thread that has it
 * @flags:  0, or %STACKTRACE_MAPPING_DRY_RUN
 * @ticket: set by the kernel to the loan's
 * @user:   set to the user whose share of the limits the loan takes
 * @fd:     set to an %O_PATH descriptor of the file, or to -1
 *
 * The caller passes the size of the structure, so it can grow at the end.
 */
struct stacktrace_mapping {
	__u64	start;
	__u64	end;
	__s32	pid;
	__u32	flags;
	__u64	ticket;
	__u32	user;
	__s32	fd;
};

#define STACKTRACE_MAPPING_SIZE_VER0		40

/* For STACKTRACE_READ_MISSES: have walks put the names of functions into their chains. */
#define STACKTRACE_MISSES_OF_NAMES		(1U << 0)

/* The address is that of a return, less one. */
#define STACKTRACE_MISS_RETURN			(1U << 0)

/* What is missing is not a rule, but the scope of the address. */
#define STACKTRACE_MISS_SCOPE			(1U << 1)

/* No runtime is lent for the process.  The address is 0, and the hint the thread pointer. */
#define STACKTRACE_MISS_RUNTIME			(1U << 2)

/* The address is a name that has not been seen lately, and the hint its function's address. */
#define STACKTRACE_MISS_NAME			(1U << 3)

/**
 * struct stacktrace_miss - an address in code for which a walk has had no table
 * @addr:   the address
 * @hint:   if the thread was stopped there, its link register or the top of its stack; or 0
 * @pid:    the process
 * @thread: the thread; once that has ended, the process
 * @user:   whose share of the limits a loan would take
 * @flags:  0, or STACKTRACE_MISS_* flags
 */
struct stacktrace_miss {
	__u64	addr;
	__u64	hint;
	__s32	pid;
	__s32	thread;
	__u32	user;
	__u32	flags;
};

#define STACKTRACE_MAX_MISSES			2048

/*
 * A name is a word in a chain that stands for an interpreted or inlined function.  It lies
 * between this and twice this, where no code can be.  Its low bits are a position.
 */
#define STACKTRACE_FIRST_NAME			0x4000000000000000ULL
#define STACKTRACE_POSITION_BITS		20

/* These do not depend on the processor's pages. */
#define STACKTRACE_CODE_PAGE			4096
#define STACKTRACE_CODE_BLOCK			16

/**
 * struct stacktrace_check - the bytes that the rules for some addresses of a block rest on
 * @block:     its number in the page
 * @addresses: a bit for each of those, from the lowest
 * @witness:   how far from the block there are as many more bytes that count
 * @digest:    of the block and the witness
 * @scope:     the number of the innermost function that runs there, or 0
 */
struct stacktrace_check {
	__u16	block;
	__u16	addresses;
	__s32	witness;
	__u32	digest;
	__u32	scope;
};

/**
 * struct stacktrace_scope - a function in compiled code
 * @name:   what stands for it in a chain
 * @caller: the number of the one that it is inlined into, which is lower than its own; or 0
 */
struct stacktrace_scope {
	__u64	name;
	__u64	caller;
};

/**
 * struct stacktrace_code - a table for a page of one process
 * @page:         its address, which is also where the table would have to lie
 * @table_start:  address of the SFrame table, which is copied
 * @table_length: its length in bytes
 * @checks:       address of an array of &struct stacktrace_check, in the order of the blocks
 * @scopes:       address of an array of &struct stacktrace_scope, whose first is not used
 * @nr_checks:    how many checks there are
 * @nr_scopes:    how many scopes; 0 if the lender does not know of any
 * @pid:          a thread of the process
 * @flags:        0
 *
 * The caller passes the size of the structure, so it can grow at the end.
 */
struct stacktrace_code {
	__u64	page;
	__u64	table_start;
	__u64	table_length;
	__u64	checks;
	__u64	scopes;
	__u32	nr_checks;
	__u32	nr_scopes;
	__s32	pid;
	__u32	flags;
};

#define STACKTRACE_CODE_SIZE_VER0		56

#define STACKTRACE_MAX_LOADS			5
#define STACKTRACE_MAX_MARKS			5

/**
 * struct stacktrace_path - how to follow pointers.  One that is NULL makes the result 0.
 * @nr_loads: how many
 * @offsets:  what to add to the value so far, before each load of 64 bits
 * @mask:     the bits of the last word that count
 */
struct stacktrace_path {
	__u32	nr_loads;
	__s32	offsets[STACKTRACE_MAX_LOADS];
	__u64	mask;
};

/* The end is exclusive. */
struct stacktrace_range {
	__u64	start;
	__u64	end;
};

/* There is no list: a host's frame pointer is its only record, whose name takes its place. */
#define STACKTRACE_RECORD_IS_FRAME		(1U << 0)

/* An entry record stands for no function, and lies in the frame of the host. */
#define STACKTRACE_ENTRY_IN_FRAME		(1U << 1)

/**
 * struct stacktrace_runtime - where a process keeps a record for each interpreted frame
 * @salt:         with which the hash for a name begins
 * @hosts:        the code whose frames run interpreted ones
 * @compiled:     the code whose pages have scopes
 * @origin:       where @heads start; 0 for the thread pointer
 * @heads:        to the innermost record; the second counts if the first gives 0
 * @marks:        from a function to what tells it from others; if the first gives 0, it has no name
 * @address_mask: the bits of a function's address that also do so
 * @state_mask:   the bits of a record's state that count
 * @entry_state:  their value in the outermost record of a host, which is called its entry
 * @next:         the offset in a record of the pointer to the next
 * @state:        of its state
 * @function:     of the pointer to its function, whose three lowest bits do not count
 * @position:     of a pointer into the function; the same as @function if there is none
 * @nr_marks:     from 1 to %STACKTRACE_MAX_MARKS
 * @flags:        0, %STACKTRACE_RECORD_IS_FRAME or %STACKTRACE_ENTRY_IN_FRAME
 * @pid:          a thread of the process
 * @reserved:     0
 *
 * The caller passes the size of the structure, so it can grow at the end.
 */
struct stacktrace_runtime {
	__u64			salt;
	struct stacktrace_range	hosts[2];
	struct stacktrace_range	compiled;
	__u64			origin;
	struct stacktrace_path	heads[2];
	struct stacktrace_path	marks[STACKTRACE_MAX_MARKS];
	__u64			address_mask;
	__u64			state_mask;
	__u64			entry_state;
	__s32			next;
	__s32			state;
	__s32			function;
	__s32			position;
	__u32			nr_marks;
	__u32			flags;
	__s32			pid;
	__u32			reserved;
};

#define STACKTRACE_RUNTIME_SIZE_VER0		344

#endif /* _UAPI_LINUX_STACKTRACE_H */
