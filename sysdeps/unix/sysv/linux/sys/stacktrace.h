/* Tell the kernel how to walk the stack through a range of code.
   Copyright The GNU Toolchain Authors.
   This file is part of the GNU C Library.

   The GNU C Library is free software; you can redistribute it and/or
   modify it under the terms of the GNU Lesser General Public
   License as published by the Free Software Foundation; either
   version 2.1 of the License, or (at your option) any later version.

   The GNU C Library is distributed in the hope that it will be useful,
   but WITHOUT ANY WARRANTY; without even the implied warranty of
   MERCHANTABILITY or FITNESS FOR A PARTICULAR PURPOSE.  See the GNU
   Lesser General Public License for more details.

   You should have received a copy of the GNU Lesser General Public
   License along with the GNU C Library; if not, see
   <https://www.gnu.org/licenses/>.  */

#ifndef _SYS_STACKTRACE_H
#define _SYS_STACKTRACE_H 1

#include <features.h>
#include <bits/types.h>
#include <errno.h>
#include <sys/auxv.h>

#ifdef __has_include
# if __has_include ("linux/stacktrace.h")
#  include "linux/stacktrace.h"
# endif
#endif

#ifndef AT_STACKTRACE_SETUP

/* The auxiliary-vector entry that holds the number of the system call.  */
# define AT_STACKTRACE_SETUP 0x53465231

/* The table at ADDR_START describes the code at TEXT_START.  */
# define STACKTRACE_REGISTER_SFRAME 1

/* Drop every range of the table at ADDR_START.  */
# define STACKTRACE_UNREGISTER_SFRAME 2

/* The same for each entry of an array.  ADDR_START is its address,
   ADDR_LENGTH the number of entries, TEXT_START the size of one, and
   TEXT_LENGTH is 0.  The call returns how many entries failed.  */
# define STACKTRACE_REGISTER_SFRAME_BATCH 3
# define STACKTRACE_UNREGISTER_SFRAME_BATCH 4

struct stacktrace_sframe
{
  __uint64_t table_start;
  __uint64_t table_length;
  __uint64_t text_start;
  __uint64_t text_length;
  __int64_t bias;		/* Added to the addresses in the table.  */
  __uint32_t flags;		/* 0, or STACKTRACE_SFRAME_* flags.  */
  __int32_t result;		/* Set to 0 or a negative errno.  */
};

# define STACKTRACE_SFRAME_SIZE_VER0 48

#endif /* !AT_STACKTRACE_SETUP */

/* Only for unregistering: drop the range at TEXT_START that
   STACKTRACE_HOLD_SFRAME_BATCH has registered.  */
#ifndef STACKTRACE_SFRAME_STORED
# define STACKTRACE_SFRAME_STORED (1U << 0)
#endif

#ifndef STACKTRACE_OPEN_LENDER

/* Return a descriptor through which tables can be lent for files, to
   every process that maps them.  The other arguments are 0.  */
# define STACKTRACE_OPEN_LENDER 5

/* Note the state of a file, before reading it.  The arguments are that
   descriptor, the file's, where to put a 64-bit ticket, and 0.  */
# define STACKTRACE_BEGIN_LOAN 6

/* Lend a table for the file, unless that has changed since.  The
   arguments are the first descriptor, a struct stacktrace_loan, the size
   of that, and 0 or STACKTRACE_LOAN_REPLACE.  */
# define STACKTRACE_LEND_SFRAME 7

struct stacktrace_segment
{
  __uint64_t offset;
  __uint64_t length;
  __int64_t table_offset;	/* Where in the file the table would lie.  */
};

struct stacktrace_loan
{
  __uint64_t ticket;
  __uint64_t table_start;
  __uint64_t table_length;
  __uint64_t segments;		/* The address of an array of the above.  */
  __uint32_t nr_segments;
  __int32_t fd;
};

# define STACKTRACE_LOAN_SIZE_VER0 40
# define STACKTRACE_MAX_SEGMENTS 16

#endif /* !STACKTRACE_OPEN_LENDER */

#ifndef STACKTRACE_AWAIT_WALK

/* Sleep until a tracer walks a stack of this process.  The other
   arguments are 0.  */
# define STACKTRACE_AWAIT_WALK 8

/* The table is a JIT compiler's.  The kernel copies it, so its memory can
   change afterwards.  Its range gives way to any later one that overlaps
   it.  */
# define STACKTRACE_SFRAME_GENERATED (1U << 1)

/* Accepted with that flag, and makes no difference.  */
# define STACKTRACE_SFRAME_EXTENDS (1U << 2)

#endif /* !STACKTRACE_AWAIT_WALK */

#ifndef STACKTRACE_HOLD_SFRAME_BATCH

/* Register tables that are files in a directory.  None is mapped or kept
   open.  The arguments are as for the other batches, but the last is the
   directory's descriptor.  STACKTRACE_SFRAME_STORED unregisters them.  */
# define STACKTRACE_HOLD_SFRAME_BATCH 9

struct stacktrace_held
{
  __uint64_t name;		/* The address of the file's name.  */
  __uint64_t text_start;
  __uint64_t text_length;
  __uint64_t table_place;	/* Where the table would have to lie.  */
  __uint32_t flags;		/* 0.  */
  __int32_t result;		/* Set to 0 or a negative errno.  */
};

# define STACKTRACE_HELD_SIZE_VER0 40

/* Where /proc/PID/sframe says that such a table starts.  */
# define STACKTRACE_HELD_TABLE 0xff80000000000000ULL

#endif /* !STACKTRACE_HOLD_SFRAME_BATCH */

#ifndef STACKTRACE_BEGIN_MAPPED_LOAN

/* Begin a loan for the code that a process has mapped, and open the very
   file that it comes from.  The arguments are the lender's descriptor, a
   struct stacktrace_mapping, the size of that, and 0.  */
# define STACKTRACE_BEGIN_MAPPED_LOAN 10

struct stacktrace_mapping
{
  __uint64_t start;
  __uint64_t end;
  __int32_t pid;
  __uint32_t flags;		/* 0, or STACKTRACE_MAPPING_DRY_RUN.  */
  __uint64_t ticket;		/* This and the rest are set.  */
  __uint32_t user;		/* Whose share of the limits it takes.  */
  __int32_t fd;			/* With O_PATH, or -1.  */
};

# define STACKTRACE_MAPPING_SIZE_VER0 40

/* Only say whether the mapping needs a loan, and whose that would be.  */
# define STACKTRACE_MAPPING_DRY_RUN (1U << 0)

/* If the loan has a table, the new one takes its place.  */
# define STACKTRACE_LOAN_REPLACE (1U << 0)

#endif /* !STACKTRACE_BEGIN_MAPPED_LOAN */

#ifndef STACKTRACE_READ_MISSES
/* Learn where walks have met code without a table since the last call.
   The arguments are the lender's descriptor, an array of struct
   stacktrace_miss, its number of elements, and 0 or
   STACKTRACE_MISSES_OF_NAMES.  */
# define STACKTRACE_READ_MISSES 11

/* Lend a table for a page of one process.  The arguments are the lender's
   descriptor, a struct stacktrace_code, the size of that, and 0.  */
# define STACKTRACE_LEND_CODE 12

struct stacktrace_miss
{
  __uint64_t addr;
  __uint64_t hint;		/* Perhaps the return address, or 0.  */
  __int32_t pid;
  __int32_t thread;
  __uint32_t user;
  __uint32_t flags;		/* 0, or STACKTRACE_MISS_* flags.  */
};
# define STACKTRACE_MAX_MISSES 2048

/* The address is that of a return, less one.  */
# define STACKTRACE_MISS_RETURN (1U << 0)

# define STACKTRACE_CODE_PAGE 4096
# define STACKTRACE_CODE_BLOCK 16

/* A walk uses a rule only while the bytes that it rests on are the same.  */
struct stacktrace_check
{
  __uint16_t block;		/* Its number in the page.  */
  __uint16_t addresses;		/* A bit for each that this is for.  */
  __int32_t witness;		/* From the block to as many more bytes.  */
  __uint32_t digest;		/* Of the block and the witness.  */
  __uint32_t scope;		/* The innermost function there, or 0.  */
};

struct stacktrace_scope
{
  __uint64_t name;
  __uint64_t caller;		/* The one it is inlined into, or 0.  */
};

struct stacktrace_code
{
  __uint64_t page;		/* Also where the table would have to lie.  */
  __uint64_t table_start;
  __uint64_t table_length;
  __uint64_t checks;		/* The addresses of arrays of the above.  */
  __uint64_t scopes;
  __uint32_t nr_checks;
  __uint32_t nr_scopes;
  __int32_t pid;
  __uint32_t flags;		/* 0.  */
};
# define STACKTRACE_CODE_SIZE_VER0 56

/* Say where a process keeps a record for each interpreted frame.  The
   arguments are the lender's descriptor, a struct stacktrace_runtime, the
   size of that, and 0.  */
# define STACKTRACE_LEND_RUNTIME 13

/* Have walks put the names of functions into their chains.  They then
   also miss an address's scope, a process's runtime, and a new name.  */
# define STACKTRACE_MISSES_OF_NAMES (1U << 0)
# define STACKTRACE_MISS_SCOPE (1U << 1)
# define STACKTRACE_MISS_RUNTIME (1U << 2)
# define STACKTRACE_MISS_NAME (1U << 3)

/* A name lies between this and twice this.  Its low bits are a position.  */
# define STACKTRACE_FIRST_NAME 0x4000000000000000ULL
# define STACKTRACE_POSITION_BITS 20

# define STACKTRACE_MAX_LOADS 5
# define STACKTRACE_MAX_MARKS 5

struct stacktrace_path
{
  __uint32_t nr_loads;
  __int32_t offsets[STACKTRACE_MAX_LOADS];	/* Added before each load.  */
  __uint64_t mask;		/* For the last word.  */
};

struct stacktrace_range
{
  __uint64_t start;
  __uint64_t end;
};

struct stacktrace_runtime
{
  __uint64_t salt;
  struct stacktrace_range hosts[2];	/* Code that runs such frames.  */
  struct stacktrace_range compiled;	/* Code that has scopes.  */
  __uint64_t origin;		/* Of the heads; 0 for the thread pointer.  */
  struct stacktrace_path heads[2];	/* To the innermost record.  */
  struct stacktrace_path marks[STACKTRACE_MAX_MARKS];	/* Of a function.  */
  __uint64_t address_mask;
  __uint64_t state_mask;
  __uint64_t entry_state;
  __int32_t next;		/* These four are offsets in a record.  */
  __int32_t state;
  __int32_t function;
  __int32_t position;
  __uint32_t nr_marks;
  __uint32_t flags;		/* 0, or one of the two below.  */
  __int32_t pid;
  __uint32_t reserved;
};
# define STACKTRACE_RUNTIME_SIZE_VER0 344

/* A host's frame pointer is its only record.  */
# define STACKTRACE_RECORD_IS_FRAME (1U << 0)

/* A host's outermost record lies in its frame, and has no function.  */
# define STACKTRACE_ENTRY_IN_FRAME (1U << 1)
#endif /* !STACKTRACE_READ_MISSES */

__BEGIN_DECLS

/* <unistd.h> hides syscall from strictly conforming programs.  */
extern long int __REDIRECT_NTH (__stacktrace_syscall, (long int __nr, ...),
				syscall);

/* Perform OP.  On failure return -1 and set errno, to ENOSYS if the
   kernel does not offer the call.  This is inline so that a program which
   uses it also runs on a C library that has never heard of it.  */
static __inline long int
stacktrace_setup (int __op, unsigned long int __addr_start,
		  unsigned long int __addr_length,
		  unsigned long int __text_start,
		  unsigned long int __text_length)
{
  unsigned long int __nr = getauxval (AT_STACKTRACE_SETUP);
  if (__nr == 0)
    {
      errno = ENOSYS;
      return -1;
    }
  return __stacktrace_syscall ((long int) __nr, (long int) __op, __addr_start,
			       __addr_length, __text_start, __text_length);
}

__END_DECLS

#endif /* sys/stacktrace.h */
