// SPDX-License-Identifier: GPL-3.0-or-later
// An exception that passes frames of every shape and a destructor on its way.
extern "C" {
#include "cases.h"
}

struct Guard {
	~Guard() { KEEP(leaf(0)); }
};

static void thrower()
{
	Guard guard;

	throw leaf(1);
}

int main()
{
	try {
		through_frames(thrower);
	} catch (int value) {
		return value != 2;
	}
	return 1;
}
