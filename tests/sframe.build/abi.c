// SPDX-License-Identifier: GPL-3.0-or-later
/* Print the ABI that the header given with -include defines. */
#include <stddef.h>
#include <stdio.h>

#define AT(member) offsetof(struct stacktrace_sframe, member)
#define IN_LOAN(member) offsetof(struct stacktrace_loan, member)
#define IN_MAPPING(member) offsetof(struct stacktrace_mapping, member)
#define IN_RUNTIME(member) offsetof(struct stacktrace_runtime, member)
#define IN_SEGMENT(member) offsetof(struct stacktrace_segment, member)

int main(void)
{
	printf("%#x %d %d %d %d %d %zu: %zu %zu %zu %zu %zu %zu %zu\n", AT_STACKTRACE_SETUP,
	       STACKTRACE_REGISTER_SFRAME, STACKTRACE_UNREGISTER_SFRAME,
	       STACKTRACE_REGISTER_SFRAME_BATCH, STACKTRACE_UNREGISTER_SFRAME_BATCH,
	       STACKTRACE_SFRAME_SIZE_VER0, sizeof(struct stacktrace_sframe), AT(table_start),
	       AT(table_length), AT(text_start), AT(text_length), AT(bias), AT(flags), AT(result));
	printf("%d %d %d %d %d %zu: %zu %zu %zu %zu %zu %zu; %zu: %zu %zu %zu\n", STACKTRACE_OPEN_LENDER,
	       STACKTRACE_BEGIN_LOAN, STACKTRACE_LEND_SFRAME, STACKTRACE_MAX_SEGMENTS, STACKTRACE_LOAN_SIZE_VER0,
	       sizeof(struct stacktrace_loan), IN_LOAN(ticket), IN_LOAN(table_start), IN_LOAN(table_length),
	       IN_LOAN(segments), IN_LOAN(nr_segments), IN_LOAN(fd), sizeof(struct stacktrace_segment),
	       IN_SEGMENT(offset), IN_SEGMENT(length), IN_SEGMENT(table_offset));
	printf("%d %u %d %zu: %zu %zu %zu %zu %zu\n", STACKTRACE_READ_MISSES, STACKTRACE_MISS_RETURN, STACKTRACE_MAX_MISSES,
	       sizeof(struct stacktrace_miss), offsetof(struct stacktrace_miss, hint), offsetof(struct stacktrace_miss, pid),
	       offsetof(struct stacktrace_miss, thread), offsetof(struct stacktrace_miss, user),
	       offsetof(struct stacktrace_miss, flags));
	printf("%d %d %zu: %zu %zu %zu\n", STACKTRACE_CODE_PAGE, STACKTRACE_CODE_BLOCK, sizeof(struct stacktrace_check),
	       offsetof(struct stacktrace_check, addresses), offsetof(struct stacktrace_check, witness),
	       offsetof(struct stacktrace_check, digest));
	printf("%d %d %zu: %zu %zu %zu %zu %zu\n", STACKTRACE_LEND_CODE, STACKTRACE_CODE_SIZE_VER0,
	       sizeof(struct stacktrace_code), offsetof(struct stacktrace_code, table_start),
	       offsetof(struct stacktrace_code, table_length), offsetof(struct stacktrace_code, checks),
	       offsetof(struct stacktrace_code, nr_checks), offsetof(struct stacktrace_code, pid));
	printf("%zu %zu %zu %zu %zu; %zu: %zu\n", offsetof(struct stacktrace_check, scope), offsetof(struct stacktrace_code, scopes),
	       offsetof(struct stacktrace_code, nr_scopes), offsetof(struct stacktrace_code, flags),
	       sizeof(struct stacktrace_range), sizeof(struct stacktrace_scope), offsetof(struct stacktrace_scope, caller));
	printf("%u %u %u %u %llx %d %d %d %u %u; %zu: %zu %zu\n", STACKTRACE_MISSES_OF_NAMES, STACKTRACE_MISS_SCOPE,
	       STACKTRACE_MISS_RUNTIME, STACKTRACE_MISS_NAME, STACKTRACE_FIRST_NAME, STACKTRACE_POSITION_BITS,
	       STACKTRACE_MAX_LOADS, STACKTRACE_MAX_MARKS, STACKTRACE_RECORD_IS_FRAME, STACKTRACE_ENTRY_IN_FRAME,
	       sizeof(struct stacktrace_path), offsetof(struct stacktrace_path, offsets), offsetof(struct stacktrace_path, mask));
	printf("%d %d %zu: %zu %zu %zu %zu %zu %zu %zu %zu %zu %zu %zu %zu %zu %zu %zu\n", STACKTRACE_LEND_RUNTIME,
	       STACKTRACE_RUNTIME_SIZE_VER0, sizeof(struct stacktrace_runtime), IN_RUNTIME(hosts), IN_RUNTIME(compiled),
	       IN_RUNTIME(origin), IN_RUNTIME(heads), IN_RUNTIME(marks), IN_RUNTIME(address_mask), IN_RUNTIME(state_mask),
	       IN_RUNTIME(entry_state), IN_RUNTIME(next), IN_RUNTIME(state), IN_RUNTIME(function), IN_RUNTIME(position),
	       IN_RUNTIME(nr_marks), IN_RUNTIME(flags), IN_RUNTIME(pid));
	printf("%d %u %u %d %zu: %zu %zu %zu %zu %zu %zu %zu\n", STACKTRACE_BEGIN_MAPPED_LOAN, STACKTRACE_LOAN_REPLACE,
	       STACKTRACE_MAPPING_DRY_RUN, STACKTRACE_MAPPING_SIZE_VER0, sizeof(struct stacktrace_mapping),
	       IN_MAPPING(start), IN_MAPPING(end), IN_MAPPING(pid), IN_MAPPING(flags), IN_MAPPING(ticket),
	       IN_MAPPING(user), IN_MAPPING(fd));
	return 0;
}
