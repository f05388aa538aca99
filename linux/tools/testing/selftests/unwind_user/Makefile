# SPDX-License-Identifier: GPL-2.0-or-later
CFLAGS += -O2 -Wall -fno-omit-frame-pointer $(KHDR_INCLUDES)
ifeq ($(ARCH),s390)
CFLAGS += -mbackchain
endif

TEST_GEN_PROGS := deferred_test
LOCAL_HDRS := sampler.h

include ../lib.mk
