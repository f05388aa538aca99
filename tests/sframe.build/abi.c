// SPDX-License-Identifier: GPL-3.0-or-later
/* Print the ABI that the header given with -include defines. */
#include <stddef.h>
#include <stdio.h>

#define AT(member) offsetof(struct stacktrace_sframe, member)

int main(void)
{
	printf("%#x %d %d %d %d %d %zu: %zu %zu %zu %zu %zu %zu %zu\n", AT_STACKTRACE_SETUP,
	       STACKTRACE_REGISTER_SFRAME, STACKTRACE_UNREGISTER_SFRAME,
	       STACKTRACE_REGISTER_SFRAME_BATCH, STACKTRACE_UNREGISTER_SFRAME_BATCH,
	       STACKTRACE_SFRAME_SIZE_VER0, sizeof(struct stacktrace_sframe), AT(table_start),
	       AT(table_length), AT(text_start), AT(text_length), AT(bias), AT(flags), AT(result));
	return 0;
}
