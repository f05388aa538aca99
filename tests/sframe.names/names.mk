# SPDX-License-Identifier: GPL-3.0-or-later
# An interpreter of our own, and what CPython is given to run.

$(call programs,names/records,$(table) $(decoder_flags))
$(eval $(call program,names/extension.so,extension,-shared -fPIC -Wno-unused-parameter))

test-programs: $(t)/names/service.py
$(t)/names/service.py: $(tests)/sframe.names/service.py
	install -D -m 644 $< $@
