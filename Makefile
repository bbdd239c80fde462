# A thin front for CMake. `make BUILD=DIR CMAKE_FLAGS=...` makes another build.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FOREIGN ?= arm64 armhf mipsel mips64el amd64 ppc64-build
FUZZ_SECONDS ?= 300
LANGUAGE_TESTS ?= test-python_versions test-java_versions test-node_versions
# One replaces the allocator, and one links programs that have no sanitizer.
ASAN_TESTS ?= $(filter-out allocations installed,$(basename $(notdir $(wildcard tests/*.c))))
TSAN_TESTS ?= 'stacks:several_threads*' 'record:*whole_recording' 'planted:*shrinks*' names \
	'top:keys*' 'top:it_follows*' 'live:each_sample*' 'live:cuts*' 'live:dead_jit*' images \
	'sampler:*thread*' 'sampler:an_overflow*' 'long_runs:no_sample*' 'forms:*large*' agent
MAKEFLAGS += --no-print-directory

configure = cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
	-DCMAKE_TARGET_MESSAGES=OFF $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) -j $(JOBS)
run_cases = $(BUILD)/tests/run-cases $(BUILD)/tests

.PHONY: all install package small demo test test-languages test-stall test-fleet test-compatible test-sanitized test-foreign test-arm64-languages fuzz bench lint format clean

all:
	$(configure) -DPERFLET_TESTS=OFF
	$(compile)

demo:
	scripts/packages install build demo
	$(MAKE) all
	scripts/demo $(BUILD)

install:
	$(configure) -DCMAKE_INSTALL_PREFIX=$(PREFIX)
	$(compile)
	cmake --install $(BUILD)

package: BUILD = build/package
package:
	$(configure) -DCMAKE_INSTALL_PREFIX=/usr -DPERFLET_STATIC_DEPENDENCIES=OFF
	$(compile) --target package

small: BUILD = build/small
small:
	$(configure) -DPERFLET_SMALL=ON -DPERFLET_PROFILE=OFF -DCMAKE_BUILD_TYPE=MinSizeRel
	$(compile) --target perflet-small

test:
	scripts/packages install build demo test
	$(configure) -DPERFLET_TESTS=ON
	$(compile)
	scripts/node-tools
	scripts/conda $(BUILD)/python 'python>=3.12'
	scripts/test $(BUILD) $(TESTS)

# The oldest and the newest version of each runtime.
test-languages:
	scripts/packages install build test
	$(configure) -DPERFLET_TESTS=ON
	scripts/node-tools
	scripts/conda $(BUILD)/python-3.9 python=3.9
	scripts/conda $(BUILD)/python-3.14t 'python=3.14.*=*_cp314t'
	scripts/conda $(BUILD)/python-3.15 'python=3.15.*=*_cp315'
	scripts/conda $(BUILD)/java-11 openjdk=11
	scripts/conda $(BUILD)/java-25 openjdk=25
	scripts/conda $(BUILD)/node-20 nodejs=20
	scripts/conda $(BUILD)/node-24 nodejs=24
	$(compile) --target $(LANGUAGE_TESTS)
	for test in $(LANGUAGE_TESTS); do $(run_cases)/$$test || exit; done

# A minute under the flight recorder.
test-stall:
	scripts/packages install build test
	$(configure) -DPERFLET_TESTS=ON
	$(compile) --target test-stall
	$(run_cases)/test-stall

test-fleet:
	scripts/packages install build test
	$(configure) -DPERFLET_TESTS=ON
	scripts/fleet-tools $(BUILD)/fleet-tools
	$(compile) --target test-fleet
	$(run_cases)/test-fleet

test-compatible:
	scripts/packages install build test
	$(configure) -DPERFLET_TESTS=ON
	$(compile)
	scripts/compatible $(BUILD)

test-sanitized:
	scripts/packages install build demo test
	$(configure) -DPERFLET_TESTS=ON
	scripts/sanitize $(BUILD) address $(ASAN_TESTS)
	scripts/fuzz $(BUILD)/sanitized-address 0
	$(if $(TSAN_TESTS),scripts/sanitize $(BUILD) thread $(TSAN_TESTS))

fuzz:
	scripts/packages install build demo test
	$(configure) -DPERFLET_TESTS=ON
	scripts/sanitize $(BUILD) fuzz
	scripts/fuzz $(BUILD)/sanitized-fuzz $(FUZZ_SECONDS) $(TARGETS)

test-foreign:
	scripts/packages install build test $(addprefix foreign-,$(FOREIGN:-build=))
	$(configure) -DPERFLET_TESTS=ON
	scripts/test-foreign $(BUILD) $(FOREIGN)

test-arm64-languages:
	scripts/packages install build test foreign-arm64
	$(configure) -DPERFLET_TESTS=ON
	scripts/test-arm64-languages $(BUILD)

bench:
	scripts/packages install build demo test bench
	$(configure) -DPERFLET_TESTS=ON
	$(compile)
	scripts/conda $(BUILD)/samply samply
	scripts/conda $(BUILD)/py-spy py-spy
	scripts/conda $(BUILD)/austin austin
	scripts/node-tools
	scripts/fleet-tools $(BUILD)/fleet-tools
	$(BUILD)/bench/bench $(PARTS)
lint:
	scripts/packages install build test lint
	scripts/node-tools
	scripts/lint $(BUILD)/lint

format:
	clang-format -i $$(scripts/sources)

clean:
	rm -rf $(BUILD)
