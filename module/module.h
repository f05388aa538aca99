/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the module's own files call of each other.
 */
#ifndef _DL_SFRAME_MODULE_H
#define _DL_SFRAME_MODULE_H

/* device.c */
extern struct miscdevice sframe_device;

/* hooks.c */
int sframe_find_hooks(void);
void sframe_free_hooks(void);

/* vdso.c */
int sframe_copy_vdso(void);
void sframe_free_vdso(void);

/* x86-nmi.c */
void sframe_find_entry_code(void);

#endif /* _DL_SFRAME_MODULE_H */
