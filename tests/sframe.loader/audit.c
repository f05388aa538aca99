// SPDX-License-Identifier: GPL-3.0-or-later
/* An audit module that does nothing, or with DECLINE has itself unloaded. */
#include <link.h>

unsigned int la_version(unsigned int version)
{
#ifdef DECLINE
	version = 0;
#endif
	return version;
}
