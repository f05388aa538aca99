// SPDX-License-Identifier: GPL-3.0-or-later
/* Something for lli to interpret. */
static int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(void)
{
	return fibonacci(22) != 17711;
}
