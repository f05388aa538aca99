# SPDX-License-Identifier: GPL-3.0-or-later
# The programs of the suite for lending.

no_warnings := -Wl,--no-warnings
one_build_id := -Wl,--build-id=0x0123456789abcdef0123456789abcdef

$(call programs,$(addprefix lend/,calls mapped shares walks files stress),$(table))
$(call programs,lend/pages,$(table) $(decoder_flags))
$(call programs,$(if $(filter s390x,$(arch)),,lend/generator) lend/busy lend/holder lend/member)
$(eval $(call program,lend/busy-static,busy,-static $(no_warnings)))
$(eval $(call program,lend/libsmall.so,../sframe.walk/sized,-shared -fPIC -DFRAME_SIZE=24 $(one_build_id)))
$(eval $(call program,lend/liblarge.so,../sframe.walk/sized,-shared -fPIC -DFRAME_SIZE=88 $(one_build_id)))

test-programs: $(t)/lend/listing
$(t)/lend/listing: $(tests)/sframe.lend/listing
	install -D $< $@

sandbox_sources := $(sframectl_dir)/lend/sandbox.c $(sframectl_dir)/util/problem.c
$(call programs,lend/sandbox,$(CPPFLAGS) $(sframectl_flags) $(sandbox_sources) -lseccomp $(LDFLAGS),$(sandbox_sources))

$(foreach size,24 88,$(eval $(call program,lend/member$(size).so,../sframe.walk/sized,\
  -shared -fPIC -nostdlib -e relay -DFRAME_SIZE=$(size))))
