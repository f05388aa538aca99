// SPDX-License-Identifier: GPL-3.0-or-later
/* A compiler in a module, whose libgcc is not in the global scope. */
void __register_frame(void *eh_frame);
void __deregister_frame(void *eh_frame);
int pass_on(void *eh_frame, int is_new);

int pass_on(void *eh_frame, int is_new)
{
	(is_new ? __register_frame : __deregister_frame)(eh_frame);
	return is_new;
}
