# The kernels under a fuzzer and under ThreadSanitizer, without Python. Run from the project's root.
CXX := clang++
OUT ?= build/native
SECONDS ?= 30
SOURCES := $(wildcard csrc/kernels/*.cpp csrc/kernels/scatter/*.cpp) tests/native/fuzz_kernels.cpp \
           $(addprefix csrc/native/,buffer_pool.cpp native_host.cpp openmp.cpp thread_pool.cpp)
HEADERS := $(shell find csrc tests/native -name '*.h')
FLAGS := -std=c++20 -O1 -gline-tables-only -ffp-contract=off -fno-strict-aliasing \
         -Wall -Wextra -Werror -Wno-pass-failed
baseline :=
avx2 := -mavx2 -mpopcnt
avx512 := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mpopcnt
X86 := $(filter x86_64,$(shell uname -m))

fuzz_FLAGS := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(if $(X86),-DSTREW_X86)
fuzz_LOOPS := baseline $(if $(X86),avx2 avx512)
races_FLAGS := -fsanitize=thread -DSTREW_RANDOM_CALLS=6000
races_LOOPS := baseline

.PHONY: fuzz races
fuzz: $(OUT)/fuzz/run
	mkdir -p $(OUT)/corpus
	$< -max_total_time=$(SECONDS) -max_len=256 -seed=1 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	   -artifact_prefix=$(OUT)/ $(OUT)/corpus

# Without address randomisation, which older ThreadSanitizers cannot cope with on newer kernels.
races: $(OUT)/races/run
	TSAN_OPTIONS=halt_on_error=1 setarch -R $<

define build
$(OUT)/$1/run: $(SOURCES:%=$(OUT)/$1/%.o) $($1_LOOPS:%=$(OUT)/$1/loops-%.o) \
               $($1_LOOPS:%=$(OUT)/$1/folding-%.o)
	$(CXX) $($1_FLAGS) -pthread $$^ -o $$@
$(OUT)/$1/%.cpp.o: %.cpp $(HEADERS)
	@mkdir -p $$(@D)
	$(CXX) $(FLAGS) $($1_FLAGS) -c $$< -o $$@
$(OUT)/$1/loops-%.o: csrc/kernels/loops/loops.cpp $(HEADERS)
	@mkdir -p $$(@D)
	$(CXX) $(FLAGS) $($1_FLAGS) -DSTREW_TARGET=$$* $$($$*) -c $$< -o $$@
$(OUT)/$1/folding-%.o: csrc/kernels/loops/folding.cpp $(HEADERS)
	@mkdir -p $$(@D)
	$(CXX) $(FLAGS) $($1_FLAGS) -DSTREW_TARGET=$$* $$($$*) -c $$< -o $$@
endef
$(foreach kind,fuzz races,$(eval $(call build,$(kind))))
