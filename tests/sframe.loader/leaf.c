// SPDX-License-Identifier: GPL-3.0-or-later
/* The body of most test libraries.  They differ in how they are linked. */
int leaf(int value);

int leaf(int value)
{
#ifdef UNRESOLVED
	extern int nowhere;

	value += nowhere;
#endif
	return value + 1;
}

#ifdef FAR_TEXT
int far_leaf(int value);

__attribute__((section("far_text"))) int far_leaf(int value)
{
	return value + 2;
}
#endif
