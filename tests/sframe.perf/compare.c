// SPDX-License-Identifier: GPL-3.0-or-later
/* The second library. */
int compare_weights(const void *a, const void *b);

__attribute__((noipa)) static int weigh(unsigned int value)
{
	for (int i = 0; i < 200; i++)
		value = value * 33 ^ value >> 7;
	return value & 0xffff;
}

int compare_weights(const void *a, const void *b)
{
	return weigh(*(const unsigned int *)a) - weigh(*(const unsigned int *)b);
}
