// SPDX-License-Identifier: GPL-3.0-or-later
/* Keep busy, under frame pointers. */
static __attribute__((noipa)) void spin(void)
{
	for (volatile int i = 0; i < 100000000; i++)
		;
}

int main(void)
{
	spin();
	return 0;
}
