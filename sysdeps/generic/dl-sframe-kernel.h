/* The kernel's interface for SFrame tables.  Generic version.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

#ifndef _DL_SFRAME_KERNEL_H
#define _DL_SFRAME_KERNEL_H

/* A port whose kernel takes tables defines this to 1, and provides the
   type and the functions that the Linux version describes.  */
#define DL_SFRAME_REGISTRATION 0

#endif /* dl-sframe-kernel.h */
