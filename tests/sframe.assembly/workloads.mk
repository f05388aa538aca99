# SPDX-License-Identifier: GPL-3.0-or-later
# Programs that spend their time in other people's assembly, in musl and in Go.

assembly := $(tests)/sframe.assembly
a := $(t)/assembly
.PHONY: assembly-programs

# $(call workload,NAME,LIBRARIES)
define workload
assembly-programs: $(a)/$(1)
$(a)/$(1): $(assembly)/$(1).c $(assembly)/main.c $(t)/libsupport.a $(test_inputs)
	@mkdir -p $$(@D)
	$(test_cc) $(CPPFLAGS) -o $$@ $$(filter %.c %.a,$$^) $(2) $(LDFLAGS)
endef
$(eval $(call workload,openssl,-lcrypto))
$(eval $(call workload,gmp,-lgmp))
$(eval $(call workload,jpeg,-ljpeg))
$(eval $(call workload,dav1d,-ldav1d))

assembly-programs: $(addprefix $(a)/,small.obu large.obu go)

film_small := -v side=16 -v frames=2
film_large := -v side=192 -v frames=8
$(a)/%.obu: $(assembly)/film.awk
	@mkdir -p $(@D)
	LC_ALL=C gawk $(film_$*) -f $< | aomenc --quiet --obu --passes=1 --cpu-used=4 --sb-size=64 -o $@ -

go_build = GOCACHE=$(builddir)/$(t)/go-cache GOTOOLCHAIN=local go build -o $@
$(a)/go: $(assembly)/work.go
	CGO_ENABLED=0 GOARCH=$(if $(filter x86_64,$(arch)),amd64,$(linux_arch)) $(go_build) $^

ifeq ($(arch),x86_64)
assembly-programs: $(addprefix $(a)/,cgo musl musl-static)

$(a)/cgo: $(assembly)/work.go $(assembly)/cgo.go
	CGO_ENABLED=1 $(go_build) -buildmode=pie $^

$(a)/musl $(a)/musl-static: $(assembly)/musl.c $(assembly)/main.c $(test_inputs)
	@mkdir -p $(@D)
	musl-gcc $(test_flags) $(if $(filter %-static,$@),-static) -o $@ $(filter %.c,$^)
endif
